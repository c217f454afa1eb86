"""From centres to maps: labels, colours, the legend, areas, memberships and polygons."""
