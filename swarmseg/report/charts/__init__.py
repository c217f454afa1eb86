"""Charts, each laid out once as a `Drawing`, which becomes SVG in the page and PDF in a study."""
