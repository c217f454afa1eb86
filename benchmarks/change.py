"""A change map of two large dates, beside the default map of one. Prints a Markdown table.

The later date is the scene in other light, with squares whose bands are reversed, and once
also shifted by a pixel and a half. SOURCE is a georeferenced integer raster, as for compare.py.
"""

import tempfile
from pathlib import Path

import click
from inputs import Inputs
from measuring import megabytes, print_table, seconds, time_workflow


@click.command(help=__doc__)
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--side", default=10_980, show_default=True, help="Of the scene, in pixels.")
@click.option("--repeats", default=3, show_default=True, help="Times are medians of this many.")
def main(source, side, repeats):
    inputs = Inputs(source)
    cases = {
        "default map of one date": (inputs.scene(side), {}),
        "change": (inputs.two_dates(side, 0), {"change": True}),
        "change, with a shift to correct": (inputs.two_dates(side, 1.5), {"change": True}),
    }
    with tempfile.TemporaryDirectory() as scratch:
        results, rows = Path(scratch, "results"), []
        time_workflow("maps", inputs.two_dates(1280, 1.5), results, 1, change=True)  # compiles
        time_workflow("maps", inputs.scene(512), results, 1)
        for name, (dataset, settings) in cases.items():
            taken = time_workflow("maps", dataset, results, repeats, **settings)
            rows.append((name, seconds(taken.seconds), megabytes(taken.peak_mb)))
        print_table(["map", "time", "peak MB"], rows)


if __name__ == "__main__":
    main()
