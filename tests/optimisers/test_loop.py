from dataclasses import dataclass, field

import numpy as np
import pytest

from swarmseg.core.errors import InputError
from swarmseg.optimisers import loop, minimise
from swarmseg.optimisers.base import Optimiser
from swarmseg.optimisers.functions import BENCHMARKS, sphere
from swarmseg.optimisers.operators import scatter
from swarmseg.optimisers.registry import OPTIMISERS

BOX = [(-5, 5)] * 4
RUGGED = BENCHMARKS["rastrigin"].shifted


@dataclass(frozen=True, kw_only=True)
class Sampler(Optimiser):
    """Scores ten random points, then `batch` more at each step, and notes the progress."""

    batch: int = 10
    seen: list = field(default_factory=list)

    def start(self, problem, rng):
        return scatter(10, problem, rng)

    def step(self, state, problem, progress, rng):
        self.seen.append(tuple(progress))
        return scatter(self.batch, problem, rng)


def test_progress_follows_the_iterations():
    sampler = Sampler(iterations=4)
    result = minimise(sphere, BOX, sampler)
    assert sampler.seen == [(0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1)]
    assert result.details == {"iterations": 4, "stopped_by": "iterations"}


def test_under_a_budget_progress_follows_the_share_spent():
    sampler = Sampler(iterations=1)
    result = minimise(sphere, BOX, sampler, budget=40)
    assert sampler.seen == [(0.25, 0.25), (0.5, 0.5), (0.75, 0.75)]
    assert result.details == {"iterations": 3, "stopped_by": "budget"}


def test_steps_that_score_nothing_do_not_run_for_ever():
    assert minimise(sphere, BOX, Sampler(batch=0), budget=50).evaluations == 10


@pytest.mark.parametrize("name", ["iabc", "itlbo-afsa"])
def test_a_budget_turns_early_stopping_off(name):
    def flat(points):
        return np.ones(len(points))

    assert minimise(flat, BOX, name).evaluations < 2000
    assert minimise(flat, BOX, name, budget=4000).evaluations == 4000


def test_a_function_without_a_finite_cost_is_an_error():
    with pytest.raises(InputError, match="NaN or infinite at all 50 points"):
        minimise(lambda x: np.full(len(x), np.nan), BOX, budget=50)


def test_minus_infinity_ends_the_search():
    result = minimise(lambda x: np.where(x[:, 0] > 4.9, -np.inf, -x[:, 0]), BOX, "iabc")
    assert (result.cost, result.details["stopped_by"]) == (-np.inf, "unbounded")
    assert result.point[0] > 4.9


class Killed(BaseException):
    pass


class Mortal:
    """A function that counts its points, and is killed after `life` of them."""

    def __init__(self, life=np.inf):
        self.life, self.scored = life, 0

    def __call__(self, points):
        self.scored += len(points)
        if self.scored > self.life:
            raise Killed
        return RUGGED(points)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Kills a search halfway, and gives the checkpoint that it left."""
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)

    def kill(name, life, **options):
        with pytest.raises(Killed):
            minimise(Mortal(life), BOX, name, checkpoint=tmp_path / "search", **options)
        return tmp_path / "search"

    return kill


def outcome(result):
    return result.point.tolist(), result.cost, result.evaluations, result.trace, result.details


@pytest.mark.parametrize("name", OPTIMISERS)
@pytest.mark.parametrize("length", [{"iterations": 12}, {"budget": 777}])
def test_a_killed_search_resumes_to_the_uninterrupted_result(name, length, saved):
    whole = minimise(RUGGED, BOX, name, **length)
    path, counted = saved(name, 0.7 * whole.evaluations, **length), Mortal()
    assert outcome(minimise(counted, BOX, name, checkpoint=path, **length)) == outcome(whole)
    assert counted.scored < 0.8 * whole.evaluations
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"not an archive",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-900] + bytes(b ^ 1 for b in content[-900:-890]) + content[-890:],
    ],
    ids=["empty", "text", "cut off", "flipped bits"],
)
def test_a_damaged_checkpoint_is_ignored(damage, saved):
    path, counted = saved("pso", 200, budget=300), Mortal()
    path.write_bytes(damage(path.read_bytes()))
    result = minimise(counted, BOX, "pso", budget=300, checkpoint=path)
    assert outcome(result) == outcome(minimise(RUGGED, BOX, "pso", budget=300))
    assert counted.scored == 300


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"budget": 301}, {"social": 1}, {"function": sphere}, {"method": "woa"}],
)
def test_another_searchs_checkpoint_is_ignored(change, saved):
    path = saved("pso", 200, budget=300)
    other = {"function": RUGGED, "bounds": BOX, "method": "pso", "budget": 300} | change
    assert outcome(minimise(**other, checkpoint=path)) == outcome(minimise(**other))


def test_a_short_search_writes_no_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop.time, "monotonic", lambda: 0.0)
    with pytest.raises(Killed):
        minimise(Mortal(200), BOX, "pso", checkpoint=tmp_path / "search")
    assert not list(tmp_path.iterdir())
