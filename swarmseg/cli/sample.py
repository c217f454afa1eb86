"""`swarmseg sample`: points to check each map by."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from swarmseg.core.errors import InputError
from swarmseg.core.files import Scratch, write_csv
from swarmseg.io import readers
from swarmseg.metrics.accuracy_sample import COLUMNS, draw_sample
from swarmseg.metrics.reference import category_names


def sample(results: Path, size: int, seed: int) -> Iterator[str]:
    """Write a table beside each map in a results folder, or in a folder inside one."""
    folder = results / "maps" if (results / "maps").is_dir() else results
    maps = [results] if results.is_file() else sorted(folder.rglob("labels.tif"))
    if not maps:
        raise InputError(
            f"{results} holds no map named labels.tif. Give the results folder of `swarmseg run`. "
            "Volumes are not sampled."
        )
    tables = []
    for path in maps:
        try:
            rows = draw_sample(readers.open_labels(path, ""), category_names(path), size, seed)
        except InputError as error:
            yield f"{path} is passed over. {error}"
            continue
        tables.append(_write(path.parent, rows))
        n_strata = len({row["stratum"] for row in rows})
        yield f"{tables[-1]}: {len(rows):,} points in {n_strata} classes"
    if not tables:
        raise InputError("No map could be sampled.")
    yield "Fill in `class` with what is really at each point. Then run again with truth=THAT_FILE."


def _write(folder: Path, rows: list[dict[str, Any]]) -> Path:
    """Never over an earlier sample, which may hold days of work."""
    scratch = Scratch()
    write_csv(scratch.path / "sample.csv", COLUMNS, rows)
    content = (scratch.path / "sample.csv").read_bytes()
    paths = (folder / f"sample{number if number > 1 else ''}.csv" for number in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    write_csv(path, COLUMNS, rows)
    return path
