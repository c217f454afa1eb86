"""One model for scans of different gain."""

from functools import partial

import numpy as np
import pytest

from swarmseg import segment
from swarmseg.io import readers
from swarmseg.pipeline import fitting
from swarmseg.pipeline.reading import decode
from swarmseg.settings import check_settings
from tests.volumes import phantom, write_nifti

GAINS = np.geomspace(0.7, 1.4, 10)
TISSUES = (300, 600, 850)


def shared_maps(folder, scans, **given):
    """Fit one model, save it, and map each scan with the saved model."""
    settings = check_settings({"model": "shared", "clusters": 3} | given).resolved(False)
    paths = [write_nifti(folder / f"{number}.nii", scan) for number, scan in enumerate(scans)]
    images = [decode(path.name, readers.open_path(path, settings)) for path in paths]
    fitter = fitting.shared_fitter(images, partial(fitting.describe, settings=settings), settings)
    [run] = settings.runs
    fitting.refine(fitter, fitter.search(run), run).model.save(folder / "model.json")
    return [segment(path, model=folder / "model.json").labels.T for path in paths]


@pytest.mark.parametrize("adapt", [None, True])
def test_one_brain_at_ten_gains_has_the_same_tissues(tmp_path, adapt):
    voxels, classes = phantom(levels=TISSUES, noise=100)
    for labels in shared_maps(tmp_path, [voxels * gain for gain in GAINS], adapt=adapt):
        assert (labels == classes).mean() > 0.995


def test_without_adapting_gain_moves_the_tissues(tmp_path):
    voxels, classes = phantom(levels=TISSUES, noise=100)
    maps = shared_maps(tmp_path, [voxels * gain for gain in GAINS[::9]], adapt=False)
    assert (maps[0] == classes).mean() < 0.8


def test_adapting_keeps_real_differences_in_volume(tmp_path):
    mixes = [0, 1, 1, 1, 1, 2, 2, 2], [0, 0, 0, 1, 1, 2, 2], [0, 1, 1, 2, 2, 2, 2]
    subjects = [phantom(levels=np.take(TISSUES, mix), noise=100) for mix in mixes]
    scans = [voxels * gain for (voxels, _), gain in zip(subjects, (1.3, 0.7, 1), strict=True)]
    maps = shared_maps(tmp_path, scans, adapt=True)
    for labels, (_, blocks), mix in zip(maps, subjects, mixes, strict=True):
        assert (labels == np.take(mix, blocks - 1) + 1).mean() > 0.99


@pytest.mark.parametrize("levels", [[(-1000, 40), (-1000, 700)], [(100, 500), (500, 900)]])
def test_ct_and_scans_of_different_tissues_keep_their_units(tmp_path, levels):
    maps = shared_maps(tmp_path, [phantom(levels=own)[0] for own in levels])
    ranks = np.unique(levels, return_inverse=True)[1].reshape(2, 2) + 1
    assert [np.unique(labels).tolist() for labels in maps] == ranks.tolist()
