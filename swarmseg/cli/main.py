"""The `swarmseg` command. Each subcommand imports what it needs when it is called."""

import sys
from pathlib import Path
from typing import Any

import click

from swarmseg import __version__
from swarmseg.core.errors import SwarmsegError, explain
from swarmseg.core.limits import MAX_QUESTIONS

_PATH = click.Path(path_type=Path, readable=False)
_configfile = click.option("--configfile", type=_PATH, help="A YAML file of settings.")


def main() -> None:
    try:
        swarmseg()
    except (SwarmsegError, OSError) as error:
        sys.exit(explain(error))


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrderOfUse, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def swarmseg() -> None:
    """Turn images into class maps, teach them your classes, and check their areas."""


@swarmseg.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[DATASET] [KEY=VALUE]...")
@click.option("--out", "-o", type=_PATH, help="The results folder.  [default: results]")
@click.option("--cores", "-c", help="How many cores to use.  [default: all]")
@click.option(
    "--target",
    default="all",
    type=click.Choice(["all", "maps", "papers"]),
    show_default=True,
    help="`maps` leaves out the metrics and the report; `papers` tests the papers' claims.",
)
@click.option("--profile", help="`slurm`, or the folder of a Snakemake profile.")
@click.option("--verbose", "-v", is_flag=True, help="Show Snakemake's own log.")
@_configfile
def run(
    words: tuple[str, ...],
    out: Path | None,
    cores: str | None,
    target: str,
    profile: str | None,
    verbose: bool,
    configfile: Path | None,
) -> None:
    """Map DATASET, which is a folder, an image or a URL.

    \b
    Map a scene      swarmseg run scene.zip area=district.gpkg clusters=8
    Teach it         swarmseg run scene.zip points=labels.csv
    Change           swarmseg run two_dates change=true
    Aerial pictures  swarmseg run survey.tif embedding=dinov2-small
    Scans            swarmseg run scans clusters=4 bias_field=true
    On a cluster     swarmseg run scenes --profile slurm
    Compare methods  swarmseg run photos method=hmrfo,pso seeds=20

    Without DATASET, it maps the example. `swarmseg settings` lists every KEY. Any other option,
    such as --dry-run, goes to Snakemake.
    """
    from swarmseg.cli.run import run, split_words

    pairs, options = split_words(words)
    given = _given(configfile, pairs) | ({"results": str(out)} if out else {})
    sys.exit(0 if run(given, target, cores, profile, verbose, options) else 1)


@swarmseg.command()
@click.argument("results", type=_PATH, default="results")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def view(results: Path, port: int, no_browser: bool) -> None:
    """Open the maps in RESULTS, to name, teach and check them."""
    from swarmseg.cli.view import view

    view(results, port, not no_browser)


@swarmseg.command()
@click.argument("results", type=_PATH, default="results")
@click.option("--size", "-n", default=10, type=click.IntRange(1, MAX_QUESTIONS), show_default=True)
def ask(results: Path, size: int) -> None:
    """Choose the places in RESULTS where a label is worth most."""
    from swarmseg.cli.ask import ask

    for line in ask(results, size):
        click.echo(line)


@swarmseg.command()
@click.argument("results", type=_PATH, default="results")
@click.option(
    "--size", "-n", type=click.IntRange(2, 100_000), help="How many points.  [default: 500]"
)
@click.option("--margin", type=float, help="The margin of error to reach, as 0.03 for 3 %.")
@click.option("--seed", default=0, type=click.IntRange(0), show_default=True)
def sample(results: Path, size: int | None, margin: float | None, seed: int) -> None:
    """Draw a random sample for checking each map in RESULTS."""
    from swarmseg.cli.sample import sample

    for line in sample(results, size, margin, seed):
        click.echo(line)


@swarmseg.command()
@click.argument("dataset")
@click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
@_configfile
def inspect(dataset: str, pairs: tuple[str, ...], configfile: Path | None) -> None:
    """Show how DATASET would be read, without mapping it."""
    from swarmseg.cli.inspect import inspect

    sys.exit(0 if inspect(_given(configfile, [f"dataset={dataset}", *pairs])) else 1)


@swarmseg.command()
@click.argument("results", type=_PATH, default="results")
def clean(results: Path) -> None:
    """Free the cache in RESULTS, and keep the maps, tables and report."""
    from swarmseg.cli.clean import clean

    click.echo(clean(results))


@swarmseg.command()
def settings() -> None:
    """List the settings: those of the jobs come first."""
    from swarmseg.cli.settings import describe_settings

    click.echo(describe_settings())


def _given(configfile: Path | None, pairs: list[str]) -> dict[str, Any]:
    from swarmseg.settings import sources

    return (sources.from_file(configfile) if configfile else {}) | sources.from_pairs(pairs)
