"""What the papers claim, and the rule by which each claim is judged."""

from collections.abc import Callable
from typing import NamedTuple

from swarmseg.papers.experiments import EARLY_EVALUATIONS, FUNCTION_METHODS
from swarmseg.papers.judging import checks
from swarmseg.papers.judging.checks import SOLVED, Evidence, Finding, beats, changes


class Claim(NamedTuple):
    statement: str
    rule: str
    check: Callable[[Evidence], list[Finding]]


_BEATS = (
    "To beat a rival is to win Wilcoxon's test at the 5% level, after Holm's correction, "
    f"and by more than {checks.MARGIN:.1%}. A larger difference that is not significant is "
    "inconclusive."
)
_SHARE = f"{checks.NEARLY_ALL:.0%} holds, and under {checks.HALF:.0%} fails."
_STEADIER = f"The mean deviation of J must be lower by {100 * checks.MARGIN:g} percentage points."
_LINEAR = f"Time may grow with each size to the power of {checks.MOST_EXPONENT} at most."
_ABOUT = "The paper's figures are approximate, so half of each gain passes."

_SWARMS = ("hmrfo", "mrfo", "pso", "mssa")
_SIMILARITIES = ("psnr", "ssim", "fsim")
_MULTIMODAL = ("rastrigin", "ackley", "griewank")
_HE = "itlbo-afsa-fcm"


def _on_functions(statement: str, rule: str, cost: str, only: tuple[str, ...] = ()) -> Claim:
    def check(evidence: Evidence) -> list[Finding]:
        costs = evidence.costs(cost)
        chosen = [costs[function] for function in only or costs]
        return checks.leads_on_functions(chosen, FUNCTION_METHODS[0], 0 if only else 1)

    against = "significantly ahead of each rival on more functions than it is behind"
    losses = f"behind on {'none' if only else 'one at most'}"
    ties = f"Rank-sum tests are corrected over the rivals. Costs below {SOLVED:g} are equal."
    return Claim(statement, f"{rule}, hmrfo must be {against}, and {losses}. {ties}", check)


def _against_both(measure: str, fcm: float, afsa_fcm: float) -> Callable[[Evidence], list[Finding]]:
    limits = {"fcm": fcm, "afsa-fcm": afsa_fcm}
    return lambda e: [changes(e, measure, _HE, rival, limit) for rival, limit in limits.items()]


def _finds_k(statement: str, method: str) -> Claim:
    rule = f"The share of runs that find the true k: {_SHARE}"
    return Claim(statement, rule, lambda e: [checks.finds_true_k(e, method)])


_AFSA_FINDS_K = _finds_k("AFSA-K finds k (here by swarmseg's sweep).", "afsa")
_DNAF_FINDS_K = _finds_k("DNAF finds k unaided.", "dnaf")
_FUNCTION_CLAIMS = [
    _on_functions("HMRFO is nearly always the most accurate.", "At the end", "cost"),
    _on_functions(
        "HMRFO leads above all on the multimodal functions.",
        "On Rastrigin's, Ackley's and Griewank's",
        "cost",
        _MULTIMODAL,
    ),
    _on_functions(
        "HMRFO nearly always converges fastest.",
        f"After {EARLY_EVALUATIONS:,} evaluations",
        "early_cost",
    ),
]

# By experiment.
CLAIMS: dict[str, list[Claim]] = {
    "li-2018": [
        Claim(
            "IABC-K takes 24-32% less time than ABC-K.",
            "The weaker end of the range must be reached.",
            lambda e: [changes(e, "seconds", "iabc", "abc", 0.76)],
        ),
        Claim(
            "IABC-K takes only 3-9% more time than K-means.",
            "The weaker end of the range must be reached.",
            lambda e: [changes(e, "seconds", "iabc", "kmeans", 1.09)],
        ),
        Claim(
            "IABC-K segments better than K-means and ABC-K.",
            f"The paper judges by eye; here it must beat each on the objective J. {_BEATS}",
            lambda e: [beats(e, "objective", "iabc", rival) for rival in ("kmeans", "abc")],
        ),
        Claim(
            "IABC-K is more stable than K-means and ABC-K.",
            _STEADIER,
            lambda e: [checks.steadier(e, "iabc", rival) for rival in ("kmeans", "abc")],
        ),
    ],
    "dong-2023": [
        Claim(
            "HMRFO-K has the most best scores in PSNR, SSIM and FSIM.",
            "Of the paper's five methods, it must be best more often than any other, over images "
            f"and scores. Means within {checks.MARGIN:.1%} of the best share it.",
            lambda e: [
                checks.has_most_best_scores(e, _SIMILARITIES, "hmrfo", [*_SWARMS[1:], "kmeans"])
            ],
        ),
        Claim(
            "K-means is the worst.",
            f"Each of the four swarms must beat it on each score. {_BEATS}",
            lambda e: [checks.is_last(e, score, "kmeans", _SWARMS) for score in _SIMILARITIES],
        ),
    ],
    "dong-2023-centred": _FUNCTION_CLAIMS,
    "dong-2023-shifted": _FUNCTION_CLAIMS,
    "chu-2013": [
        Claim(
            "AFSA-K is more accurate than its rivals.",
            f"It must beat K-means on accuracy against the reference. {_BEATS}",
            lambda e: [beats(e, "accuracy", "afsa", "kmeans")],
        ),
        Claim(
            "AFSA-K removes the instability of K-means.",
            f"{_STEADIER} And {checks.NEARLY_ALL:.0%} of its runs must end near the best.",
            lambda e: [checks.steadier(e, "afsa", "kmeans"), checks.ends_near_best(e, "afsa")],
        ),
    ],
    "chu-2013-auto": [_AFSA_FINDS_K],
    "he-2021": [
        Claim(
            "ITLBO-AFSA-FCM takes 50-55% less time than FCM, and 15-30% less than AFSA-FCM.",
            "The weaker end of each range must be reached.",
            _against_both("seconds", 0.5, 0.85),
        ),
        Claim(
            "It takes fewer iterations than both.",
            "Only rounds of FCM count, not the swarm's iterations. They must fall by 5%.",
            _against_both("rounds", 0.95, 0.95),
        ),
        Claim(
            "Vpc is about 7% above FCM's, and 3% above AFSA-FCM's.",
            _ABOUT,
            _against_both("vpc", 1.035, 1.015),
        ),
        Claim(
            "Vpe is about 57% below FCM's, and 10% below AFSA-FCM's.",
            _ABOUT,
            _against_both("vpe", 0.715, 0.95),
        ),
        Claim(
            "Accuracy is about 10% above FCM's, and 7% above AFSA-FCM's.",
            _ABOUT,
            _against_both("accuracy", 1.05, 1.035),
        ),
        Claim(
            "Its objective is the lowest, from the start and at the end.",
            f"It must beat AFSA-FCM before FCM refines their centres, and both after. {_BEATS}",
            lambda e: [
                beats(e, "objective_before", _HE, "afsa-fcm"),
                *(beats(e, "objective", _HE, rival) for rival in ("fcm", "afsa-fcm")),
            ],
        ),
    ],
    "liu-2015": [
        _DNAF_FINDS_K,
        Claim(
            "DNAF is insensitive to its start.",
            f"The share of pairs of seeds that agree on k: {_SHARE}",
            lambda e: [checks.agrees_on_k(e, "dnaf")],
        ),
        Claim(
            "DNAF has lower F, F' and Q than SCGA, K-means and FCM.",
            f"It must beat each on each score, at equal k. {_BEATS}",
            lambda e: [
                beats(e, score, "dnaf", rival)
                for rival in ("scga", "kmeans", "fcm")
                for score in ("f", "f_prime", "q")
            ],
        ),
    ],
    "known-k": [_AFSA_FINDS_K, _DNAF_FINDS_K],
    "growth": [
        Claim(
            "HMRFO's time is O(iterations x population x dimensions), as MRFO's is.",
            _LINEAR,
            lambda e: checks.grows_linearly(e, "hmrfo") + checks.grows_linearly(e, "mrfo"),
        ),
        Claim(
            "DNAF's time is O(fish x pixels).", _LINEAR, lambda e: checks.grows_linearly(e, "dnaf")
        ),
    ],
}
