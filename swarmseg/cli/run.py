"""`swarmseg run`: the workflow, started from wherever the package is installed."""

import gc
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

import swarmseg
from swarmseg.cli.console import Console
from swarmseg.core.files import Scratch
from swarmseg.settings import Settings
from swarmseg.workflow.planning.launch import Launch

_TAKE_PAIRS = ("--set-", "--default-resources", "--resources")  # Snakemake's options that do


def workflow_folder() -> Path:
    """A wheel carries a copy of the workflow; a checkout has it beside the package."""
    package = Path(swarmseg.__file__).parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def run(
    given: dict[str, Any],
    target: str,
    cores: str | None,
    profile: str | None,
    verbose: bool,
    options: Sequence[str],
) -> bool:
    """`options` are for Snakemake itself. Returns whether all went well."""
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    launch, home = Launch(given), workflow_folder()
    console, root = Console(launch, target), launch.layout.root
    if launch.settings.dataset:
        launch.plan  # noqa: B018 - a mistake is found before Snakemake makes the results folder

    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import print_exception

    from swarmseg.workflow.planning.session import Session, alias_of

    arguments = [target, *options, "--snakefile", home / "Snakefile"]
    arguments += ["--workflow-profile", home / "profiles" / "default"]
    if cores or not profile:  # a cluster's profile has its own limit
        arguments += ["--cores", cores or "all"]
    if profile:
        bundled = home / "profiles" / profile
        arguments += ["--profile", bundled if bundled.is_dir() else profile]
    with _silent_unless_it_fails():  # it would name the profile
        parser, asked = parse_args([*map(str, arguments), "--config", f"results={root}"])
    asked.directory = root
    if asked.dryrun:  # Snakemake writes files of its own wherever it starts
        elsewhere = Scratch()
        asked.directory = elsewhere.path
        (elsewhere.path / alias_of(root)).parent.mkdir()
        (elsewhere.path / alias_of(root)).symlink_to(root)
    Session.launched = launch
    with nullcontext() if asked.dryrun else console.following(verbose):
        try:
            has_succeeded = args_to_api(asked, parser)
        except Exception as error:
            print_exception(error)
            has_succeeded = False
    console.close_run(has_succeeded)
    return has_succeeded


@contextmanager
def _silent_unless_it_fails() -> Iterator[None]:
    try:
        with redirect_stderr(StringIO()) as said:
            yield
    except SystemExit:
        sys.stderr.write(said.getvalue())
        raise


def split_words(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The settings, the dataset among them, and what is left for Snakemake."""
    pairs: list[str] = []
    options: list[str] = []
    for index, word in enumerate(words):
        is_option, is_pair = word.startswith("-"), re.match(r"\w+=", word)
        last_option = next((option for option in reversed(options) if option[0] == "-"), "")
        if index == 0 and (Path(word).exists() or not (is_pair or is_option)):
            pairs.append(f"dataset={word}")
        elif word.partition("=")[0] in Settings.model_fields and is_pair:
            pairs.append(word)
        elif is_option or last_option.startswith(_TAKE_PAIRS) or (options and not is_pair):
            options.append(word)
        else:
            pairs.append(word)
    return pairs, options
