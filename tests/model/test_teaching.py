import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from swarmseg.kernels.landmarks import score
from swarmseg.model.teaching.learning import _RIDGE, Examples, Regression, choose_landmarks


def kernel_of(first, second):
    return (1 - cdist(first, second).clip(max=8) / 8) ** 8


@pytest.mark.parametrize(("n", "n_landmarks", "k"), [(1, 1, 2), (64, 8, 3), (101, 13, 7)])
def test_scores_are_those_of_scipy_distances(n, n_landmarks, k):
    rng = np.random.default_rng(n)
    pixels, landmarks = (rng.normal(300, 1, (count, 5)).astype("f4") for count in (n, n_landmarks))
    coefficients = rng.normal(size=(n_landmarks, k))
    expected = kernel_of(pixels, landmarks) @ coefficients
    winners, scores = score(pixels.T, landmarks, coefficients, True)
    np.testing.assert_allclose(scores.T, expected, atol=1e-5)
    assert np.array_equal(winners, expected.argmax(axis=1))


def test_a_fit_and_its_left_out_scores_are_scikit_learn_s():
    rng = np.random.default_rng(0)
    examples = Examples(rng.normal(size=(30, 4)), np.arange(30) % 3, rng.uniform(0.2, 1, 30))
    landmarks, groups = choose_landmarks(examples), np.arange(30) // 6
    regression = Regression(examples, landmarks)
    gram, targets = kernel_of(*[examples.features] * 2), np.eye(3)[examples.classes] - 1 / 3

    def predicted(seen, wanted):
        ridge = KernelRidge(_RIDGE, kernel="precomputed")
        ridge.fit(gram[np.ix_(seen, seen)], targets[seen], examples.weights[seen])
        return ridge.predict(gram[np.ix_(wanted, seen)])

    ours = score(examples.features.T, landmarks, regression.coefficients, True)[1].T
    np.testing.assert_allclose(ours, predicted(groups >= 0, groups >= 0), atol=1e-3)
    left_out = np.vstack([predicted(groups != each, groups == each) for each in range(5)])
    np.testing.assert_allclose(regression.left_out(groups), left_out, atol=1e-3)
