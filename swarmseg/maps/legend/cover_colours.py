"""The colours in which readers of a map expect common covers."""

import re

_WORDS = {
    "#3377cc": "water waters sea ocean lake river reservoir pond flood flooded",
    "#55aaaa": "wetland marsh swamp bog",
    "#226633": "forest wood woodland tree conifer coniferous deciduous mangrove",
    "#889944": "shrub shrubland scrub bush heath",
    "#aadd77": "grass grassland meadow pasture herbaceous vegetation",
    "#eecc55": "crop cropland field farmland agriculture arable",
    "#cc4444": "urban built building developed town city settlement residential",
    "#777777": "road rock impervious",
    "#ddbb99": "bare barren soil sand beach desert sediment",
    "#bbdddd": "snow ice glacier",
}
_COLOURS = {word: colour for colour, words in _WORDS.items() for word in words.split()}


def cover_colour(name: str) -> str:
    """Empty unless the name says one cover. So "non-forest" and "flooded forest" have none."""
    words = re.findall(r"[^\W\d_]+", name.casefold())
    found = {_COLOURS.get(word) or _COLOURS.get(word.removesuffix("s")) for word in words} - {None}
    return str(found.pop()) if len(found) == 1 and not {"no", "non", "not"} & {*words} else ""
