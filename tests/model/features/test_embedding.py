"""All that surrounds the network, with a stand-in for it. tests/workflow has the real one."""

import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics.cluster import contingency_matrix

import swarmseg
from swarmseg.api.containers import Container
from swarmseg.api.segmenting import _folder_for_tokens
from swarmseg.core.tiles import Grid
from swarmseg.model.features import network
from swarmseg.model.features.embedding import _Interpolated
from swarmseg.model.features.network import Network
from tests.hatching import hatched, points_on


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    """Its tokens are a patch's mean colour and its mean steps down and across."""
    windows = []

    def describe(self, colours, valid):
        windows.append(valid.shape)
        patches = colours.reshape(3, len(valid) // 14, 14, -1, 14).astype(float)
        steps = [abs(np.diff(patches[0], axis=axis)).mean(axis=(1, 3)) for axis in (1, 3)]
        return np.dstack([*patches.mean(axis=(2, 4)), *steps])

    for name in ("first", "copy", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text('{"patch_size": 14}')
        (tmp_path / name / "model.safetensors").write_text(str(name == "other"))
    monkeypatch.setattr(network, "find_spec", bool)
    monkeypatch.setattr(Network, "describe", describe)
    monkeypatch.chdir(tmp_path)
    _folder_for_tokens.cache_clear()
    return SimpleNamespace(windows=windows)


def test_labels_gain_from_the_network_and_all_calls_share_one_pass(stand_in):
    picture, truth = hatched(230, 500)
    plain = swarmseg.segment(picture, points=points_on(truth))
    assert any("embedding=dinov2-small" in note for note in plain.notes)
    assert stand_in.windows == []

    clusters = swarmseg.segment(picture, embedding="first", preset="landcover", clusters=8)
    assert (
        contingency_matrix(truth.ravel(), clusters.labels.ravel()).max(axis=0).sum()
        > 0.85 * truth.size
    )
    assert len(clusters.ask(3)) == 3
    taught = swarmseg.segment(picture, embedding="first", points=points_on(truth))
    assert (taught.labels != truth).mean() < (plain.labels != truth).mean() / 2
    assert not any("embedding" in note for note in taught.notes)
    assert len(pickle.loads(pickle.dumps(taught)).ask(3)) == 3
    assert len(stand_in.windows) == 2


def test_windows_join_into_the_whole_picture_s_tokens_in_any_tile(stand_in):
    rng = np.random.default_rng(0)
    picture = rng.integers(256, size=(40, 70, 3), dtype=np.uint8).repeat(14, 0).repeat(14, 1)
    result = swarmseg.segment(picture, embedding="first", clusters=2)
    assert len(stand_in.windows) == 6
    space, embedding = result._map.space, result.model.scaling.embedding
    tokens = np.dstack([picture[::14, ::14], np.zeros((40, 70, 2))])
    components = (tokens - embedding.mean) @ np.transpose(embedding.axes)
    expected = ndimage.zoom(components, (14, 14, 1), order=1, mode="nearest", grid_mode=True)
    found = _Interpolated(result._map.raster.tokens, embedding).read(space.grid.whole).pixels
    np.testing.assert_allclose(np.moveaxis(found[3:], 0, -1), expected, atol=0.01)

    small = Container(picture[::32, ::32], result._map.settings).raster  # as the viewer thins it
    thinned = _Interpolated(result._map.raster.tokens.attach(small, 32).tokens, embedding)
    assert np.array_equal(thinned.read(small.grid.whole).pixels, found[:, ::32, ::32])

    whole = space.read(space.grid.whole).pixels
    for window in Grid(560, 980, 277, 323):
        assert np.array_equal(space.read(window).pixels, whole[:, *window.slices])


def test_masked_pixels_are_not_seen_and_empty_windows_cost_nothing(stand_in):
    picture, truth = hatched(100, 900)
    mask = np.broadcast_to((np.arange(900) > 250)[:, None], picture.shape)
    settings = {"embedding": "first", "points": points_on(truth[:, :250])}
    maps = [
        swarmseg.segment(np.ma.array(np.where(mask, fill, picture), mask=mask), **settings).labels
        for fill in np.uint8([0, 255])
    ]
    assert np.array_equal(*maps)
    assert np.array_equal(maps[0] == 0, mask[..., 0])
    assert len(stand_in.windows) == 1


def test_a_saved_model_takes_its_own_weights_from_anywhere_and_no_others(stand_in, tmp_path):
    picture, truth = hatched(100, 230)
    taught = swarmseg.segment(picture, embedding="first", points=points_on(truth))
    taught.model.save(path := tmp_path / "model.json")
    recorded = json.loads(path.read_text())["scaling"]["embedding"]
    assert recorded["weights"].startswith("60a33e6cf5151f2d")  # the SHA-256 of "False"
    for embedding in (None, "copy"):
        given = {"embedding": embedding} if embedding else {}
        assert np.array_equal(swarmseg.segment(picture, model=path, **given).labels, taught.labels)
    for embedding, message in ("other", "has other weights"), ("none", "has none"):
        with pytest.raises(swarmseg.SwarmsegError, match=message):
            swarmseg.segment(picture, model=path, embedding=embedding)


@pytest.mark.parametrize("picture", [np.full((5, 3, 3), 7, np.uint8), np.eye(20) * 0.5])
def test_tiny_flat_and_grey_pictures_are_mapped(stand_in, picture):
    labels = swarmseg.segment(picture, embedding="first", clusters=2).labels
    assert labels.shape == picture.shape[:2]
    assert labels.min() == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"embedding": "dino"}, "`dinov2-small`"),
        ({"embedding": "/no/such/folder"}, "no folder with config.json and model.safetensors"),
        ({"embedding": "first", "noise": "gaussian"}, "goes with none of"),
    ],
)
def test_what_cannot_work_is_refused(stand_in, settings, message):
    with pytest.raises(swarmseg.SwarmsegError, match=message):
        swarmseg.segment(hatched(30, 30)[0], **settings)


def test_without_the_extra_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setattr(network, "find_spec", lambda _: None)
    with pytest.raises(swarmseg.SwarmsegError, match=r"pip install '\.\[learned\]'"):
        swarmseg.segment(hatched(30, 30)[0], embedding="dinov2-small")
