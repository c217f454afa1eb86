"""From pixels to polygons: `sweep` goes down a map and drives `outlines`, then `rings`."""
