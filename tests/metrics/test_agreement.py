from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from skimage.metrics import variation_of_information
from sklearn import metrics

from swarmseg.metrics.grading import Counts, compare_partitions, grade
from tests.metrics.cases import judge, make_case


def match_classes(confusion, names):
    classes = [
        {"number": number, "name": f"class {number}", "pixels": pixels, "area_m2": None}
        for number, pixels in enumerate(confusion.sum(axis=0), 1)
    ]
    agreement = grade(Counts("raster", names, confusion), classes)
    return agreement.scores, agreement.record


@given(st.integers(2, 5), st.integers(1, 5), st.integers(0, 1000))
def test_matched_scores_equal_scikit_learn(n_true, k, seed):
    rng = np.random.default_rng(seed)
    true = np.arange(300) % n_true
    mapped = np.where(rng.random(300) < 0.6, (true + 1) % k, rng.integers(k, size=300))
    confusion = metrics.cluster.contingency_matrix(true, mapped)
    scores, record = match_classes(confusion, list("abcde"[:n_true]))

    best = max((np.array(order)[mapped] == true).mean() for order in permutations(range(5)))
    meaning = dict(enumerate(record["stands_for"], 1))
    predicted = [meaning.get(number, -1) for number in mapped + 1]
    rows = {"labels": range(n_true), "zero_division": 0}
    assert scores == pytest.approx(
        {
            "accuracy": best,
            "kappa": metrics.cohen_kappa_score(true, predicted),
            "miou": metrics.jaccard_score(true, predicted, average="macro", **rows),
            "ari": metrics.adjusted_rand_score(true, mapped),
        }
    )
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(true, predicted, **rows)
    keys = "users_accuracy", "producers_accuracy", "dice"
    ours = [[row[key] or 0 for row in record["accuracy"][:n_true]] for key in keys]
    np.testing.assert_allclose(ours, [precision, recall, f1])


def test_billions_of_pixels_do_not_overflow():
    scores, _ = match_classes(np.array([[3, 1], [1, 3]]) * 10**10, ["a", "b"])
    assert scores == pytest.approx({"accuracy": 0.75, "kappa": 0.5, "miou": 0.6, "ari": 0.25})


def test_one_class_on_both_sides_has_no_kappa():
    scores, _ = match_classes(np.array([[9]]), ["a"])
    assert scores == {"accuracy": 1, "kappa": None, "miou": 1, "ari": 1}


def test_partitions_compare_as_in_the_libraries():
    first, second = np.random.default_rng(0).integers(1, [[4], [9]], (2, 500))
    expected = metrics.rand_score(first, second), variation_of_information(first, second).sum()
    assert compare_partitions(first, second) == pytest.approx(expected)


def test_pri_and_voi_equal_the_official_benchmark(shared_data):
    bsds, ours = shared_data / "bsds", []
    for path in sorted(bsds.glob("bench/segs/*.mat")):
        truth = next(bsds.glob(f"groundTruth/*/{path.name}"))
        for labels in loadmat(path)["segs"].flat:
            case = make_case(labels[None], labels, np.arange(labels.max()) + 1, truth=truth)
            scores = judge(case, metrics="pri,voi").scores
            ours.append([scores["pri"], scores["voi"]])
    official = np.loadtxt(bsds / "bench" / "eval_RI_VOI_thr.txt")[:, 1:]
    np.testing.assert_allclose(np.reshape(ours, (5, 5, 2)).mean(axis=0), official, atol=1e-5)
