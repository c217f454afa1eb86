"""The one loop that runs every optimiser. A killed search resumes to the same result."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from swarmseg.core import progress
from swarmseg.core.errors import InputError
from swarmseg.core.files import replacing
from swarmseg.optimisers.base import Optimiser, Progress
from swarmseg.optimisers.tracked import WORST_COST, Finished, Problem, Tracked

_LONGEST_TRACE = 200

SECONDS_BETWEEN_SAVES = 10.0


@dataclass(frozen=True)
class Result:
    point: np.ndarray
    """The best point ever scored, (n_dims,)."""
    cost: float
    evaluations: int
    trace: list[tuple[int, float]] = field(repr=False)
    """(evaluations, best cost) after each batch that improved, and at the end."""
    details: dict[str, Any]
    """`iterations` completed, and `stopped_by`: "iterations", "budget" or the method's own rule."""
    state: Any = field(repr=False)
    """The optimiser's state after its last whole iteration; None if not even the start was."""


def minimise(
    optimiser: Optimiser,
    problem: Problem,
    rng: Generator | int = 0,
    budget: int | None = None,
    checkpoint: Path | None = None,
    title: str | None = None,
) -> Result:
    """Run the optimiser for its iterations, or until its own rule stops it.

    A budget replaces both: exactly that many evaluations are spent. With `checkpoint`, a long
    search saves itself there now and then, resumes from there, and removes the file at its end.
    With a title, it shows its progress.
    """
    rng = np.random.default_rng(rng)
    tracked = Tracked(problem, budget)
    state, iteration, saves = None, 0, None
    try:
        state = optimiser.start(tracked, rng)
        if checkpoint is not None and hasattr(state, "_make"):  # only named tuples can be saved
            saves = Checkpoint(checkpoint, optimiser, tracked, rng)
            state, iteration = saves.resume(state)
        with progress.Progress(title, 1) as shown:
            while not (stopped_by := _reason_to_stop(optimiser, state, iteration, tracked)):
                share = _progress(optimiser, iteration, tracked)
                shown.advance(share.before - shown.done)
                state = optimiser.step(state, tracked, share, rng)
                iteration += 1
                if saves:
                    saves.save_if_due(state, iteration)
    except Finished as finished:
        stopped_by = str(finished)
    if checkpoint is not None:
        checkpoint.unlink(missing_ok=True)
    return _result(tracked, {"iterations": iteration, "stopped_by": stopped_by}, state)


def thinned(trace: list) -> list:
    """Few enough of a trace's steps to keep."""
    if len(trace) <= _LONGEST_TRACE:
        return trace
    return [trace[round(place)] for place in np.linspace(0, len(trace) - 1, _LONGEST_TRACE)]


def end_to_end(results: list[Result]) -> list[tuple[int, float]]:
    """Return one trace of several searches, as if they had run one after another."""
    trace: list[tuple[int, float]] = []
    spent = 0
    for part in results:
        for evaluations, cost in part.trace:
            if not trace or cost < trace[-1][1]:
                trace.append((spent + evaluations, cost))
        spent += part.evaluations
    return trace if trace[-1][0] == spent else [*trace, (spent, trace[-1][1])]


def _reason_to_stop(optimiser: Optimiser, state: Any, done: int, tracked: Tracked) -> str | None:
    if tracked.budget is not None:
        # Counting iterations too ends a search whose steps score nothing.
        return "budget" if max(tracked.evaluations, done) >= tracked.budget else None
    return "iterations" if done >= optimiser.iterations else optimiser.reason_to_stop(state)


def _progress(optimiser: Optimiser, done: int, tracked: Tracked) -> Progress:
    if tracked.budget is not None:
        spent = tracked.evaluations / tracked.budget
        return Progress(spent, spent)
    return Progress(done / optimiser.iterations, (done + 1) / optimiser.iterations)


def _result(tracked: Tracked, details: dict[str, Any], state: Any) -> Result:
    if tracked.best_cost >= WORST_COST:
        raise InputError(
            f"The cost was NaN or infinite at all {tracked.evaluations} points that were tried. "
            "Check the function and its bounds."
        )
    last = (tracked.evaluations, tracked.best_cost)
    trace = tracked.trace if tracked.trace[-1] == last else [*tracked.trace, last]
    return Result(tracked.best, tracked.best_cost, tracked.evaluations, trace, details, state)


class Checkpoint:
    """One search's file of plain arrays; reading it never runs code.

    Make it just after the optimiser's start. The first scores and the generator's state then tell
    this search from one with another problem or seed, whose file is ignored.
    """

    def __init__(self, path: Path, optimiser: object, problem: Tracked, rng: Generator) -> None:
        self.path, self.problem, self.rng = path, problem, rng
        start = [problem.best_cost, problem.best, problem.low, problem.high]
        self.identity = _as_json([repr(optimiser), problem.budget, start, rng.bit_generator.state])
        self.saved_at = time.monotonic()

    def save_if_due(self, state: Any, iteration: int) -> None:
        if time.monotonic() - self.saved_at < SECONDS_BETWEEN_SAVES:
            return
        problem = self.problem
        counts = [iteration, problem.evaluations, problem.best_cost, problem.trace]
        notes = _as_json([self.identity, self.rng.bit_generator.state, *counts])
        with replacing(self.path) as partial, partial.open("wb") as file:
            np.savez(file, np.frombuffer(notes.encode(), np.uint8), problem.best, *state)
        self.saved_at = time.monotonic()

    def resume(self, first_state: Any) -> tuple[Any, int]:
        """The saved state and its iteration; without a usable file, `first_state` and 0."""
        try:
            with self.path.open("rb") as file, np.load(file) as saved:
                notes, best, *parts = (saved[name] for name in saved.files)
            identity, rng_state, iteration, spent, best_cost, trace = json.loads(notes.tobytes())
            state = first_state._make(part if part.ndim else part.item() for part in parts)
        except Exception:  # a damaged archive fails in many ways, and all mean: start afresh
            return first_state, 0
        if identity != self.identity:
            return first_state, 0
        self.rng.bit_generator.state = rng_state
        self.problem.evaluations, self.problem.trace = spent, [tuple(pair) for pair in trace]
        self.problem.best, self.problem.best_cost = best, best_cost
        return state, iteration


def _as_json(content: Any) -> str:
    return json.dumps(content, default=lambda array: array.tolist())
