import numpy as np
import pytest

from tests.metrics.cases import judge, make_case


@pytest.mark.parametrize("side", [37, 256])
def test_the_closest_classes_come_first_with_their_jeffries_matusita_distance(side):
    labels, means = (1 + np.indices((150, 150))[1] // 50).astype(np.uint8), np.array([0.0, 6, 8])
    pixels = means[labels - 1] + np.random.default_rng(0).normal(size=(1, 150, 150))
    closest = judge(make_case(pixels, labels, means, side), metrics=["psnr"]).closest
    assert [pair["classes"] for pair in closest] == [[2, 3], [1, 2], [1, 3]]  # 1 is nearer to 2
    expected = 2 * (1 - np.exp(-np.square([2, 6, 8]) / 8))  # for normals of deviation 1
    np.testing.assert_allclose([pair["separation"] for pair in closest], expected, atol=0.03)
