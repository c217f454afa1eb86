"""The tables, figures and report that describe a map which has been written anew.

They stay until the run ends, so that a run that is stopped loses none. By then new ones have
replaced them, or they are discarded.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from swarmseg.core.files import read_json, write_json
from swarmseg.core.layout import METRICS, REPORT, TRACES, VOLUMES, Layout
from swarmseg.core.ownership import discard, discard_others
from swarmseg.workflow.results.receipts import digest


def note_outdated(layout: Layout, folder: Path, new: Sequence[Path]) -> None:
    """Note that all outputs in a map's folder but the `new` ones are outdated."""
    name = str(folder.relative_to(layout.root))
    write_json(layout.outdated / digest(name), [name, [path.name for path in new]])


def discard_noted(layout: Layout, renewed: Iterable[str]) -> None:
    """Discard what was noted, by this run or by a stopped one, unless this run has renewed it."""
    current = defaultdict(list)
    for path in (layout.root / name for name in renewed):
        current[path.parent].append(path)
    for note in layout.outdated.glob("[!.]*"):
        name, new = read_json(note)
        folder = layout.root / name
        keep = [*(folder / each for each in new), *current[folder]]
        keep += [inner for inner in folder.glob("*.zarr") if inner in current]
        discard_outdated(layout, folder, keep, layout.root / REPORT not in current[layout.root])
        note.unlink()


def discard_outdated(
    layout: Layout, folder: Path, keep: Sequence[Path], with_report: bool = True
) -> None:
    if discard_others(folder, keep) and with_report:
        discard_others(layout.root / "study")
        for name in (REPORT, METRICS, TRACES, VOLUMES):
            with suppress(FileNotFoundError):  # another job was quicker
                discard(layout.root / name)
