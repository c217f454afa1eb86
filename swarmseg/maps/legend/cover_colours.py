"""The colours in which readers of a map expect common covers."""

import re
from collections.abc import Sequence
from itertools import cycle

from swarmseg.maps.legend.table import Row, Table
from swarmseg.model.colours import distinct_colour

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
# Neither green nor blue, which would pass for plants or water.
_FOR_OTHERS = "#ee8833 #884499 #eedd88 #aa3333 #ee99cc #664422 #bbbbbb #cc3399 #bb9933 #443355"
_COLOURS = {word: colour for colour, words in _WORDS.items() for word in words.split()}


def cover_colour(name: str) -> str:
    """Empty unless the name says one cover. So "non-forest" and "flooded forest" have none."""
    words = re.findall(r"[^\W\d_]+", name.casefold())
    found = {_COLOURS.get(word) or _COLOURS.get(word.removesuffix("s")) for word in words} - {None}
    return str(found.pop()) if len(found) == 1 and not {"no", "non", "not"} & {*words} else ""


def colours_for_names(names: Sequence[str]) -> list[str]:
    """Colour classes by their names alone, so that they look the same on every image."""
    colours, others = [""] * len(names), cycle(_FOR_OTHERS.split())
    for index in sorted(range(len(names)), key=lambda index: not cover_colour(names[index])):
        name, taken = names[index], [*filter(None, colours)]
        wish = name if re.fullmatch("#[0-9a-f]{6}", name) else cover_colour(name) or next(others)
        is_usual = wish in _WORDS and wish not in taken
        colours[index] = wish if is_usual else distinct_colour(wish, taken)
    return colours


def with_cover_colours(table: Table, colours: Sequence[str]) -> Table:
    """Give typed names their usual colours, and move other classes' colours away from those.

    `colours` are the model's. A colour that the user chose stays.
    """
    rows = [table.rows.get(number, Row(number)) for number in range(1, len(colours) + 1)]
    free = [x for x in rows if x.number in table.rows and not x.typed_colour and not x.merge_into]
    usual: list[str] = []
    for row in free:
        if row.is_typed and (colour := cover_colour(row.name)):
            usual.append(distinct_colour(colour, usual) if colour in usual else colour)
            rows[row.number - 1] = row.coloured(usual[-1])
        elif row.colour in _WORDS and not cover_colour(row.name):  # as "forest" to "non-forest"
            rows[row.number - 1] = row.coloured("")
    for index in (row.number - 1 for row in free if usual and not cover_colour(row.name)):
        own = rows[index].colour or colours[index]
        if distinct_colour(own, usual) != own:
            taken = [row.colour or each for row, each in zip(rows, colours, strict=True)]
            rows[index] = rows[index].coloured(distinct_colour(own, taken))
    return table.with_rows(row for row in rows if row.number in table.rows)
