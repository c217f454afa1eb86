"""The last lines of `swarmseg run`: what was assumed, the classes, what failed, and where it is."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from swarmseg.core.errors import RunError
from swarmseg.core.run import Run
from swarmseg.core.units import area_unit, volume_unit
from swarmseg.metrics.estimates import AreaEstimate, area_estimates, percent
from swarmseg.workflow.planning.launch import Launch
from swarmseg.workflow.results.outcome import TARGETS, Outcome, Target
from swarmseg.workflow.stages.work import StepFailed, Work

_MOST_NOTES, _MOST_PROBLEMS, _MOST_MAPS, _LEAST_CLASSES = 6, 5, 8, 4
# By whether the image is a scene, and the preset that it got.
_WHY = {
    True: {
        "landcover": "The preset is landcover, as for any scene; `preset=none` gives K-means.",
        "none": "The preset is none, as you chose a method; `preset=landcover` maps land cover.",
    },
    False: {"none": "The preset is none, as for any picture; `preset=photo` looks for objects."},
}
Facts = dict[tuple[str, Run], dict[str, Any]]


def summarise(launch: Launch, name: str, most: int) -> list[str]:
    work, target = Work(launch.plan, launch.layout), TARGETS[name]
    outcome = Outcome.of(work.layout, work.plan, target.fallible)
    problems = outcome.lines(work.plan, _MOST_PROBLEMS)
    maps = {} if name == "papers" else dict(_maps(work, target))
    place = work.layout.root / target.place
    ending = [f"{'Report' if name == 'all' else 'Results'}: {_short(place)}"]
    if maps:
        folder = work.layout.map(*next(iter(maps))) if len(maps) == 1 else work.layout.root / "maps"
        ending = [f"{counted(len(maps), 'map')}: {_short(folder)}", *ending[: name == "all"]]
    if maps and name == "maps":
        ending.insert(0, "For the classes' areas and the report, leave out `--target maps`.")
    if outcome.has_errors(work.plan):
        problems.append("The run failed for these images. The next one tries them again.")
    notes = _notes(work, maps, outcome.warnings)
    ending = [*_accuracies(maps), *ending]
    room = max(most - len(notes) - len(problems) - len(ending), _LEAST_CLASSES)
    return [*notes, *_classes(work, maps, room), *ending, *problems]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _maps(work: Work, target: Target) -> Iterator[tuple[tuple[str, Run], dict[str, Any]]]:
    failed = Outcome.of(work.layout, work.plan, target.fallible[-1:]).failed
    for image, run in product(work.plan.images, work.plan.runs):
        if (image, run.name) in failed:
            continue
        with suppress(StepFailed, RunError):  # such as after `--until`
            if "evaluate" in target.fallible:
                yield (image, run), work.result("score", image, run)["record"]
            else:
                yield (image, run), {"notes": work.result("label", image, run)}


def _notes(work: Work, maps: Facts, warnings: list[str]) -> list[str]:
    """Return what was assumed, without the warnings, which come last and in full."""
    plan, images_of = work.plan, dict[str, dict[str, None]]()
    for (image, run), facts in maps.items():
        preset = plan.recipe(image, run).recorded.get("preset", "")
        is_chosen = plan.settings["preset"] == "auto" and not plan.settings["points"]
        why = is_chosen and _WHY[plan.images[image].is_scene].get(preset)
        for note in filter(None, [why or (preset and f"The preset is {preset}."), *facts["notes"]]):
            if note not in warnings and f"{image}: {note}" not in warnings:
                images_of.setdefault(note, {})[image] = None
    lines, n_mapped = [], len({image for image, _ in maps})
    for note, (first, *others) in images_of.items():
        whose = f"{first} and {len(others):,} more" if others else first
        lines.append(note if len(others) + 1 == n_mapped else f"{whose}: {note}")
    # Twice as many for one image, as a product alone has up to ten.
    return _shortened(lines, _MOST_NOTES * (2 if n_mapped == 1 else 1), "notes")


def _classes(work: Work, maps: Facts, room: int) -> list[str]:
    """A table if one model made all maps, or else a line for each map. Estimates come first."""
    scored = {key: facts["classes"] for key, facts in maps.items() if "classes" in facts}
    estimates = {key: area_estimates(maps[key]["truth"], scored[key]) for key in scored}
    if any(estimates.values()):
        lines = []
        for (image, run), areas in estimates.items():
            whose = f" of {image}/{run.name}" * (len(maps) > 1)
            lines += [f"Estimated areas{whose}, with 95% intervals:"] * bool(areas)
            lines += _estimates(areas)
        return _shortened(lines, room, "lines, which are in accuracy.csv")
    if len({(work.plan.owner(image), run) for image, run in scored}) == 1:
        return _shortened(_table(list(scored.values())), room, "smaller classes")
    lines = []
    for (image, run), classes in scored.items() if len(scored) <= _MOST_MAPS else ():
        shares = sorted((row["share"] for row in classes if row["pixels"]), reverse=True)
        listed = ", ".join(f"{share:.0%}" for share in shares[:8]) + ", ..." * (len(shares) > 8)
        lines.append(f"  {image}/{run.name}: {len(shares)} classes of {listed}")
    return _shortened(lines, room, "maps")


def _estimates(areas: list[AreaEstimate]) -> list[str]:
    width = max((len(area.name) for area in areas), default=0)
    return [
        f"{area.numbers[0] if area.numbers else '':>4}  {area.name:<{width}} "
        f"{area.estimated:>18} {area.unit}  (mapped: {area.mapped})"
        for area in areas
    ]


def _accuracies(maps: Facts) -> list[str]:
    """Return a line for each map that was graded, unless there are many."""
    lines = []
    for (image, run), facts in maps.items() if len(maps) <= _MOST_MAPS else ():
        if (truth := facts.get("truth")) and truth["labels"]:
            accuracy = percent(truth["overall"], truth["overall_interval"])
            if len(maps) == 1:
                return [f"Accuracy: {accuracy}. {truth['assessment']}"]
            lines.append(f"Accuracy of {image}/{run.name}: {accuracy}")
    return lines


def _table(maps: list[list[dict[str, Any]]]) -> list[str]:
    rows = [row for classes in maps for row in classes if row["pixels"]]
    sizes = (("volume_ml", "ml", 1), ("area_m2", "ha", 1e-4), ("pixels", "pixels", 1))
    key, unit, factor = next(size for size in sizes if all(row.get(size[0]) for row in rows))
    if choose_unit := {"volume_ml": volume_unit, "area_m2": area_unit}.get(key):
        unit, factor = choose_unit(sum(row[key] for row in rows))
    amounts = Counter[tuple[int, str]]()
    for row in rows:
        amounts[row["number"], row["name"]] += row[key] * factor
    width, total = max(len(name) for _, name in amounts), amounts.total()
    digits = 0 if key == "pixels" or min(amounts.values()) >= 100 else 2
    return [
        f"{number:>4}  {name:<{width}} {amount / total:>7.1%} {amount:>14,.{digits}f} {unit}"
        for (number, name), amount in amounts.most_common()
    ]


def _shortened(lines: list[str], most: int, what: str) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], f"  ... and {len(lines) - most + 1} more {what}"]


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
