import csv

import numpy as np
import pyogrio.raw
import pytest
import rasterio

from swarmseg import segment
from tests.covers import TRUE, write_covers
from tests.field_data import type_in
from tests.workflows import UTM


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_covers(tmp_path_factory.mktemp("scene") / "a.tif")


@pytest.fixture(scope="module")
def plain(scene):
    return segment(scene, clusters=4, preset="none", majority=3)


def named_map(result):
    return np.vectorize(result.names.get)(result.labels)


def test_a_split_is_kept_by_the_model_alone_and_can_be_taken_back(scene, plain):
    split = segment(scene, model=plain, legend={4: {"split": 2}})
    expected = plain.labels.copy()
    expected[24:, 36:] = 5
    assert np.array_equal(split.labels, expected)
    assert split.centres[4] - split.centres[3] == pytest.approx([300] * 4, abs=8)
    assert np.array_equal(segment(scene, model=split.model).labels, expected)
    undone = segment(scene, model=split, legend={4: {"split": ""}})
    assert undone.model.as_json()["centres"] == plain.model.as_json()["centres"]


@pytest.mark.parametrize("settings", [{"preset": "none", "majority": 3, "sieve": 4}, {}])
def test_a_split_of_merged_classes_moves_no_other_pixel_however_the_map_is_cleaned(scene, settings):
    before = segment(scene, clusters=12, legend={9: {"merge_into": 11}}, **settings)
    after = segment(scene, model=before, legend={11: {"split": 3}})
    assert np.array_equal(np.isin(after.labels, [11, 13, 14]), before.labels == 11)
    assert np.array_equal(after.labels[before.labels != 11], before.labels[before.labels != 11])
    assert len(np.unique(after.labels[before.labels == 11])) > 1
    assert np.array_equal(segment(scene, model=after).labels, after.labels)


def test_a_part_keeps_its_name_when_another_split_goes(scene, plain):
    one = segment(scene, model=plain, legend={1: {"split": 2}})
    both = segment(scene, model=one, legend={4: {"split": 2}})
    both = segment(scene, model=both, legend={6: "sand"})
    assert named_map(segment(scene, model=both, legend={1: {"split": 1}}))[40, 40] == "sand"


def test_a_result_saves_itself_and_its_legend_is_used_and_kept(scene, plain, tmp_path):
    plain.save(tmp_path)
    type_in(tmp_path, {1: {"name": "water"}, 3: {"merge_into": "2"}})
    result = segment(scene, model=tmp_path / "model.json", truth=TRUE)
    assert result.names == {1: "water", 2: "class 2", 4: "class 4"}
    assert result.scores["accuracy"] == 0.75
    result.save(tmp_path / "again", polygons=True, memberships=True, zarr=True)
    assert set(pyogrio.raw.read(tmp_path / "again/polygons.gpkg")[3][1]) == {*result.names.values()}
    with rasterio.open(tmp_path / "again/labels.tif") as saved:
        assert np.array_equal(saved.read(1), result.labels) and saved.crs == UTM["crs"]
    rows = csv.DictReader((tmp_path / "again/classes.csv").read_text().splitlines())
    assert [float(row["area_ha"]) for row in rows] == [5.76, 11.52, 5.76]
    assert (tmp_path / "again/labels.tif.aux.xml").read_text().count("<Row") == 3
    (tmp_path / "again/classes.csv").write_text("mine")
    plain.save(tmp_path / "again")
    assert "water" in (tmp_path / "again/earlier-1/legend.csv").read_text()
    assert (tmp_path / "again/classes.edited.csv").read_text() == "mine"
    assert not (tmp_path / "again/accuracy.csv").exists()


def test_a_result_plots_its_names(scene, plain):
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    figure = segment(scene, model=plain, legend={1: "water"}).plot(Figure().add_subplot())
    assert "water" in [text.get_text() for text in figure.findobj(Text)]
