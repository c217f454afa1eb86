import numpy as np
from skimage.measure import label

from swarmseg.model.classifiers import Classified, NearestCentre
from swarmseg.papers.measuring import repeats
from swarmseg.papers.measuring.images import count_regions
from swarmseg.papers.measuring.synthetic import noisy_colours
from tests.rasters import MemoryRaster


def test_regions_are_counted_across_tiles():
    classes = np.random.default_rng(0).integers(3, size=(1100, 50), dtype=np.uint8)
    labels = Classified(
        MemoryRaster(classes[None], side=64), NearestCentre(np.arange(3.0)[:, None])
    )
    assert count_regions(labels) == label(classes + 1, connectivity=1).max()


def test_generated_colours_differ_by_seed_and_repeat_for_one():
    first, again, other = (noisy_colours(5, seed).values for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_a_call_that_loaded_a_kernel_does_not_count_among_the_repeats(monkeypatch):
    calls = []
    monkeypatch.setattr(repeats, "_seconds_loading", lambda: min(len(calls), 1))
    repeats.timed(calls.append, "run")
    assert len(calls) == 1 + 5
