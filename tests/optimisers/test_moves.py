"""The methods' own moves, on cases worked by hand or written out agent by agent."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from swarmseg.optimisers import abc, fish, iabc, minimise, operators, scga
from swarmseg.optimisers.base import Progress
from swarmseg.optimisers.dnaf import NicheFishSwarm
from swarmseg.optimisers.functions import BENCHMARKS, sphere
from swarmseg.optimisers.gwo import GreyWolves
from swarmseg.optimisers.hmrfo import halton
from swarmseg.optimisers.niches import find_niches
from swarmseg.optimisers.operators import Swarm
from swarmseg.optimisers.standalone import FunctionProblem
from swarmseg.optimisers.tracked import Tracked


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def tracked(function=sphere, bounds=((-100, 100),)):
    return Tracked(FunctionProblem(function, bounds))


def on_a_line(places, function=sphere):
    positions = np.array(places, float)[:, None]
    return Swarm(positions, function(positions))


def test_greedy_selection_keeps_the_parent_on_a_tie():
    kept = operators.keep_better(on_a_line([2, 2, 2]), np.array([[1.0], [-2], [3]]), tracked())
    assert kept.positions.ravel().tolist() == [1, 2, 2]
    assert kept.costs.tolist() == [1, 4, 4]


def test_opposites_lie_across_the_centre_at_half_to_twice_the_distance(rng):
    images = operators.opposites(np.full((2000, 1), 16.0), tracked(bounds=[(10, 20)]), rng)
    assert (images.min(), images.max()) == pytest.approx((13, 14.5), abs=0.01)


def test_a_partner_is_any_other_agent(rng):
    assert set(operators.partners(np.full(200, 2), 5, rng)) == {0, 1, 3, 4}


@given(st.integers(0, 1000))
def test_neighbours_are_scipys_even_far_from_the_origin(seed):
    rng = np.random.default_rng(seed)
    positions, radii = 1e6 + rng.random((30, 5)), rng.random(30)
    expected = cdist(positions, positions) <= radii[:, None]
    np.testing.assert_array_equal(operators.within(positions, radii), expected)
    on_the_boundary = cdist(positions, positions)[:, 7]
    assert operators.within(positions, on_the_boundary)[:, 7].all()


def test_halton_points_fill_each_axis_evenly_in_its_prime_base(rng):
    points = halton(2 * 4 * 9 * 5 * 7, 4, rng)
    for axis, cells in enumerate([8, 9, 5, 7]):
        assert set(np.bincount((points[:, axis] * cells).astype(int))) == {len(points) // cells}


def test_halton_points_are_as_even_as_scipys_and_spread_in_high_dimensions(rng):
    ours = np.mean([qmc.discrepancy(halton(100, 5, rng)) for _ in range(20)])
    theirs = np.mean([qmc.discrepancy(qmc.Halton(5, rng=rng).random(100)) for _ in range(20)])
    assert ours == pytest.approx(theirs, rel=0.2)
    assert np.ptp(halton(30, 400, rng), axis=0).min() > 0.5


def test_onlookers_favour_the_better_sources(rng):
    costs = np.repeat([1.0, 3.0], 10_000)  # the odds are 1/(1 + 1/2) to 1/(1 + 3/2)
    assert (abc.onlookers_choice(costs, rng) < 10_000).mean() == pytest.approx(5 / 8, abs=0.01)


def test_bees_at_one_source_are_accepted_in_order():
    colony = abc.Colony(*on_a_line([10, 5]), np.array([3, 3]))
    sources, steps = np.array([0, 0, 0, 1]), np.array([-2.0, -6, -4, 1])
    visits = abc.Visits(sources, np.zeros(4, int), colony.sources[sources, 0], steps)
    after = abc.visit(colony, visits, steps, tracked())
    assert [part.ravel().tolist() for part in after] == [[4, 5], [16, 25], [1, 4]]


def test_a_scout_replaces_only_the_most_worn_source_beyond_the_limit(rng):
    colony = abc.Colony(*on_a_line([1, 2, 3]), np.array([5, 6, 0]))
    assert abc.scout(colony, 6, tracked(), rng) is colony
    after = abc.scout(colony, 4, tracked(), rng)
    assert (after.sources != colony.sources).ravel().tolist() == [False, True, False]
    assert after.failures.tolist() == [5, 0, 0]


def test_nearness_is_the_ratio_of_the_best_cost_to_each():
    assert iabc.nearness(np.array([2.0, 8.0]), 2).tolist() == [1, 0.25]
    assert iabc.nearness(np.array([0.0, 8.0]), 0).tolist() == [1, 0]
    assert iabc.nearness(np.array([-2.0, 4.0]), -2).tolist() == [1, 0.25]


def test_the_improved_colony_names_the_rule_that_stopped_it():
    box = [(-5, 5)] * 3
    assert minimise(lambda x: 1 + sphere(x), box, "iabc").details["stopped_by"] == "spread"
    shallow = minimise(lambda x: 1e6 + sphere(x), box, "iabc", spread=0)
    assert shallow.details == {"iterations": 50, "stopped_by": "patience"}


def test_wolves_move_as_the_formula_says_wolf_by_wolf(rng):
    problem, wolves = tracked(bounds=[(-9, 9)] * 3), GreyWolves(population=5)
    pack = wolves.start(problem, rng)
    moved = wolves.step(pack, problem, Progress(0.25, 0.5), np.random.default_rng(1))
    r1, r2 = np.random.default_rng(1).random((2, 3, 5, 3))
    best_three = sorted(pack.positions, key=np.linalg.norm)[:3]
    for i, x in enumerate(pack.positions):
        pulls = [
            p - 1.5 * (2 * r1[j, i] - 1) * abs(2 * r2[j, i] * p - x)
            for j, p in enumerate(best_three)
        ]
        np.testing.assert_allclose(moved.positions[i], np.mean(pulls, axis=0).clip(-9, 9))


@pytest.mark.parametrize("name", ["mrfo", "hmrfo", "gwo", "woa", "ssa", "mssa"])
def test_the_shifted_sphere_exposes_a_pull_towards_the_origin(name):
    benchmark = BENCHMARKS["sphere"]
    assert minimise(benchmark.function, benchmark.bounds(), name).cost < 0.1
    assert minimise(benchmark.shifted, benchmark.bounds(), name).cost > 1


def reach(n_fish, visual, step, tries):
    return fish.Reach(np.full(n_fish, float(visual)), np.full(n_fish, float(step)), tries)


def test_a_fish_sees_the_mean_and_the_best_of_the_others_nearby():
    sight = fish.look_around(on_a_line([5, 4, 8, 50]), np.full(4, 3.0), tracked())
    assert sight.counts.tolist() == [2, 1, 1, 0]
    assert sight.means[:3, 0].tolist() == [6, 5, 5]
    assert sight.leaders[:3].tolist() == [1, 0, 0]


def test_a_fish_joins_a_better_neighbour_without_overshooting_unless_it_is_crowded(rng):
    school = on_a_line([10, 11, 60, 90])

    def places(crowding):
        moves = [
            fish.forage(school, reach(4, 2, 5, 0), crowding, tracked(), rng) for _ in range(50)
        ]
        return np.array([moved.positions[1, 0] for moved in moves])

    assert ((places(0.3) >= 10) & (places(0.3) <= 11)).all()
    assert np.ptp(places(0.25)) > 5  # one neighbour is a quarter of the school, so it wanders


def test_a_fish_hunts_until_its_first_success_and_then_swims_there(rng):
    slope, flat = tracked(), tracked(lambda x: np.zeros(len(x)))
    school = on_a_line([20, 40, 60, 80])
    moved = fish.forage(school, reach(4, 1, 0.5, 35), 0.618, slope, rng)
    assert ((moved.positions < school.positions) & (moved.positions > school.positions - 0.5)).all()
    assert slope.evaluations < 35
    fish.forage(school._replace(costs=np.zeros(4)), reach(4, 1, 0.5, 35), 0.618, flat, rng)
    assert flat.evaluations == 4 * (35 + 1)


def test_niches_form_around_the_best_free_agents():
    swarm = Swarm(np.array([[0.0], [1.5], [3], [4], [9]]), np.array([1.0, 2, 3, 4, 0]))
    seeds, sizes = find_niches(swarm, radius=2)
    assert (seeds.tolist(), sizes.tolist()) == ([4, 0, 2], [1, 2, 2])
    assert NicheFishSwarm().peaks(swarm).tolist() == [0, 2]
    assert scga.SpeciesConservingGA().peaks(swarm).tolist() == [4, 0, 2]


def test_a_seed_that_finds_no_prey_stays_while_others_wander(rng):
    def plateau(points):
        return -np.ones(len(points))

    school = on_a_line([0, 1.5, 50], plateau)
    moved = NicheFishSwarm().step(school, tracked(plateau), Progress(0, 1), rng)
    assert (moved.positions == school.positions).ravel().tolist() == [True, False, True]


def test_seeds_are_conserved_in_their_own_species_or_else_in_the_worst_place():
    seeds = Swarm(np.array([[0.0], [10], [20]]), np.array([-9.0, -5, -1]))
    offspring = Swarm(np.array([[0.5], [1], [10.5], [40], [50]]), np.array([-8.0, -7, -6, -2, -3]))
    kept = scga.conserve(seeds, offspring, radius=2)
    assert kept.positions.ravel().tolist() == [0.5, 0, 10.5, 20, 50]
    assert kept.costs.tolist() == [-8, -9, -6, -1, -3]
