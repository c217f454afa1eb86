"""Verdicts on rows that were made up, so that the right verdict is plain."""

import pytest

from swarmseg.papers.experiments import EXPERIMENTS
from swarmseg.papers.judging import checks
from swarmseg.papers.judging.checks import Evidence, Finding
from swarmseg.papers.judging.claims import CLAIMS
from swarmseg.papers.judging.page import judge


def run(method, seed=0, image="a", k=3, asked=3, true_k=None, seconds=1.0, **scores):
    return {
        "image": image,
        "run": f"{method}{seed}",
        "method": method,
        "seed": seed,
        "variant": "",
        "details": {},
        "fuzzy": False,
        "clusters_asked": asked,
        "clusters": k,
        "true_clusters": true_k,
        "seconds": seconds,
        "scores": scores,
    }


def duel(score, own, other, seeds=8):
    values = {"own": own, "other": other}
    rows = [
        run(method, seed, **{score: value * (1 + seed / 100)})
        for method, value in values.items()
        for seed in range(seeds)
    ]
    return Evidence(rows)


@pytest.mark.parametrize(
    ("score", "own", "other", "verdict"),
    [
        ("objective", 90, 100, "holds"),
        ("objective", 100, 90, "fails"),
        ("objective", 100, 100, "fails"),
        ("objective", 99.99, 100, "fails"),  # wins every time, but by nothing that matters
        ("psnr", 30, 29, "holds"),
        ("psnr", 29, 30, "fails"),
    ],
)
def test_beating_takes_a_win_that_matters_in_the_better_direction(score, own, other, verdict):
    assert checks.beats(duel(score, own, other), score, "own", "other").verdict == verdict


def test_runs_too_few_for_any_test_to_pass_are_no_failure():
    # Five wins of five have p = 2 / 32.
    evidence = duel("objective", 50, 100, seeds=5)
    assert checks.beats(evidence, "objective", "own", "other").verdict == "inconclusive"


@pytest.mark.parametrize(("own", "other"), [("own", "other"), ("other", "own")])
def test_a_difference_that_is_not_significant_is_inconclusive(own, other):
    gains = (-1, 2, 3, -4, 5, -6, 7, 8, 9, 10)  # ranks that sum to 11 against 44
    rows = [run("own", seed, objective=100 - gain) for seed, gain in enumerate(gains)]
    rows += [run("other", seed, objective=100) for seed in range(10)]
    finding = checks.beats(Evidence(rows), "objective", own, other)
    assert (finding.verdict, finding.measured[-9:]) == ("inconclusive", "p = 0.11.")
    assert checks.overall([finding, Finding("fails", "")]) == "inconclusive"
    assert checks.overall([finding, Finding("fails", ""), Finding("holds", "")]) == "mixed"


@pytest.mark.parametrize(
    ("seeds", "images", "verdict"),
    [(2, "abcdef", "inconclusive"), (3, "a", "inconclusive"), (3, "abcd", "holds")],
)
def test_two_seeds_or_a_handful_of_runs_decide_nothing(seeds, images, verdict):
    rows = [
        run(method, seed, image, objective=100 + 20 * seed * (method == "kmeans"))
        for method in ("afsa", "kmeans")
        for seed in range(seeds)
        for image in images
    ]
    accuracy, stability = judge("chu-2013", Evidence(rows))
    assert (accuracy.verdict, stability.verdict) == ("not testable", verdict)


def test_accuracy_cannot_be_tested_without_truth():
    evidence = duel("objective", 50, 100)
    assert checks.beats(evidence, "accuracy", "own", "other").verdict == "not testable"
    assert checks.changes(evidence, "accuracy", "own", "other", 1.05).verdict == "not testable"


def test_runs_at_another_k_do_not_count_in_a_contest():
    rows = duel("q", 110, 100).rows + [run("own", 9 + n, k=2, asked="auto", q=1) for n in range(9)]
    finding = checks.beats(Evidence(rows), "q", "own", "other")
    assert finding.verdict == "fails"
    assert "10.00% higher; won 0, tied 0, lost 8" in finding.measured


def test_images_with_their_own_k_are_judged_together():
    rows = [
        run(method, image=f"image{k}", k=k, asked=k, accuracy=accuracy + k / 100)
        for method, accuracy in (("own", 0.8), ("other", 0.6))
        for k in range(2, 9)
    ]
    assert checks.beats(Evidence(rows), "accuracy", "own", "other").verdict == "holds"


def test_a_ratio_is_the_geometric_mean_over_images():
    times = {("own", "a"): 1, ("other", "a"): 8, ("own", "b"): 200, ("other", "b"): 100}
    evidence = Evidence([run(m, image=image, seconds=s) for (m, image), s in times.items()])
    assert checks.changes(evidence, "seconds", "own", "other", 0.51).verdict == "holds"
    assert checks.changes(evidence, "seconds", "own", "other", 0.49).verdict == "fails"


def test_a_score_must_rise_to_its_limit_where_more_is_better():
    evidence = duel("vpc", 0.84, 0.8)
    assert checks.changes(evidence, "vpc", "own", "other", 1.04).verdict == "holds"
    assert checks.changes(evidence, "vpc", "own", "other", 1.06).verdict == "fails"


def test_stability_is_the_deviation_over_seeds_on_each_image():
    values = {"own": (100, 100, 100), "other": (90, 100, 110)}
    evidence = Evidence(
        [
            run(method, seed, image, objective=value * scale)
            for method, each in values.items()
            for seed, value in enumerate(each)
            for image, scale in (("a", 1), ("b", 50))
        ]
    )
    finding = checks.steadier(evidence, "own", "other")
    assert finding.verdict == "holds"
    assert "0.000%, against 10.000%" in finding.measured
    assert checks.steadier(evidence, "other", "own").verdict == "fails"
    assert checks.ends_near_best(evidence, "own").verdict == "fails"  # steadily 11% too high


def test_a_shared_best_score_is_no_lead():
    tied, ahead = duel("psnr", 30.001, 30), duel("psnr", 31, 30)
    assert checks.has_most_best_scores(tied, ["psnr"], "own", ["other"]).verdict == "fails"
    assert checks.has_most_best_scores(ahead, ["psnr"], "own", ["other"]).verdict == "holds"


@pytest.mark.parametrize(("right", "verdict"), [(9, "holds"), (5, "mixed"), (4, "fails")])
def test_finding_k_is_judged_by_how_often(right, verdict):
    rows = [run("own", seed, k=4 if seed < right else 7, true_k=4) for seed in range(10)]
    assert checks.finds_true_k(Evidence(rows), "own").verdict == verdict


def test_agreement_on_k_counts_pairs_within_an_image():
    found = {"a": (3, 3, 3), "b": (5, 5, 6)}
    rows = [run("own", n, image, k) for image, ks in found.items() for n, k in enumerate(ks)]
    assert checks.agrees_on_k(Evidence(rows), "own").measured.startswith("4 of 6 ")


@pytest.mark.parametrize(
    ("own", "other", "verdict"), [(1, 2, "holds"), (2, 1, "fails"), (1e-200, 1e-20, "fails")]
)
def test_a_lead_on_functions_does_not_come_from_digits_below_solved(own, other, verdict):
    rows = [
        {"function": "sphere", "method": method, "seed": seed, "cost": cost * (1 + seed / 10)}
        for method, cost in {"own": own, **dict.fromkeys("abcd", other)}.items()
        for seed in range(5)
    ]
    findings = checks.leads_on_functions(list(Evidence(rows).costs("cost").values()), "own", 1)
    assert [finding.verdict for finding in findings] == [verdict] * 4


def test_one_slow_run_decides_no_verdict_on_time():
    times = {"own": (1, 1, 100), "other": (2, 2, 2)}
    rows = [run(m, seed, seconds=s) for m, each in times.items() for seed, s in enumerate(each)]
    assert checks.changes(Evidence(rows), "seconds", "own", "other", 0.5).verdict == "holds"


def test_a_paper_is_judged_as_printed_with_our_form_beside_it():
    rows = [run(m, seconds=s, objective=1) for m, s in (("iabc", 1), ("abc", 2), ("kmeans", 1))]
    rows.append(run("iabc", seconds=3, objective=1) | {"variant": "printed=true"})
    rows = [row | {"seed": seed} for row in rows for seed in range(10)]
    less_time = judge("li-2018", Evidence(rows))[0]
    assert (less_time.verdict, less_time.ours.verdict) == ("fails", "holds")


def test_quadratic_growth_is_told_from_linear():
    rows = [
        {"method": "own", "size": size, "seconds": 0.5, "seconds_enlarged": enlarged}
        for size, enlarged in (("pixels", 2), ("fish", 8))
    ]
    assert checks.growth_exponents(Evidence(rows), "own") == {"pixels": 1, "fish": 2}
    assert checks.overall(checks.grows_linearly(Evidence(rows), "own")) == "mixed"


def test_a_check_that_cannot_be_made_does_not_sway_a_claim():
    untested = Finding("not testable", "")
    assert checks.overall([untested, Finding("holds", "")]) == "holds"
    assert checks.overall([untested]) == "not testable"


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_with_no_usable_image_no_claim_is_decided(name):
    verdicts = [each.verdict for each in judge(name, Evidence([]))]
    assert verdicts == ["not testable"] * len(CLAIMS[name])
