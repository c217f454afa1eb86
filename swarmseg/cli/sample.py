"""`swarmseg sample`: points to check each map by."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from swarmseg.core.errors import InputError
from swarmseg.workflow.results.samples import MAP_FILES, write_sample


def sample(results: Path, size: int | None, margin: float | None, seed: int) -> Iterator[str]:
    """Write a table beside each map in a results folder, or in a folder inside one."""
    folder = results / "maps" if (results / "maps").is_dir() else results
    found = (path for name in MAP_FILES for path in folder.rglob(name))
    maps = [results] if results.is_file() else sorted(found)
    if not maps:
        raise InputError(f"{results} holds no map. Give the results folder of `swarmseg run`.")
    tables = []
    for path in maps:
        try:
            table, rows = write_sample(path, size, margin, seed)
        except InputError as error:
            yield f"{path} is passed over. {error}"
            continue
        tables.append(table)
        sizes = Counter(row["stratum"] for row in rows).values()
        spread = f"in {len(sizes)} classes, at least {min(sizes)} in each"
        yield f"{table}: {len(rows):,} points {spread}"
    if not tables:
        raise InputError("No map could be sampled.")
    yield "Fill in `class` with what is really at each point. Then run again with truth=THAT_FILE."
