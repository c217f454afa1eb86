"""Legends through runs on a scene: refits, splits, sources, and those of earlier versions."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import rasterio

from swarmseg import segment
from swarmseg.io import readers
from swarmseg.io.writers.cog import write_labels
from swarmseg.maps.labelling import label_image
from swarmseg.maps.legend import publish_legend, retire_legend
from swarmseg.model.adopting import resolve_settings
from swarmseg.model.model import Model
from tests.covers import COVERS, POINTS, TRUE, write_covers
from tests.field_data import STORED, legend_in, type_in, write_points
from tests.workflows import UTM, write_image


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_covers(tmp_path_factory.mktemp("scene") / "a.tif")


@cache
def fit(scene, **settings):
    return segment(scene, **settings).model


@pytest.fixture
def run(scene, tmp_path):
    """Publishes in `tmp_path`. The result's `map` has a name for each pixel."""

    def run(edits=None, model=None, source=None, scene=scene, **settings):
        if edits:
            type_in(tmp_path, edits)
        settings = (
            settings if "points" in settings else {"clusters": 4, "preset": "none"} | settings
        )
        model = model or fit(scene, **settings)
        checked = resolve_settings(settings)
        raster = readers.open_path(scene, checked)
        checked = checked.resolved(raster.info.is_scene)
        space = model.space(raster, checked)
        named = publish_legend(tmp_path, model, lambda: [(raster, space)], source)
        labels = named.legend.apply(label_image(named.model, space, checked, tmp_path / "scratch"))
        classes = named.legend.names, named.legend.colours
        write_labels(tmp_path / "labels.tif", labels, raster.info.georeference, *classes)
        named.labels = labels.read(labels.grid.whole)
        named.map = np.array(["", *named.legend.names])[named.labels]
        return named

    return run


def test_names_typed_without_other_columns_follow_their_classes_to_one_band(run, tmp_path):
    run()
    (tmp_path / "legend.csv").write_text("class,name\n1,water\n2,forest\n3,crop\n4,soil\n")
    first = run()
    assert (first.map == COVERS[TRUE]).all()
    refitted = run(bands=4)
    assert not np.array_equal(refitted.labels, first.labels)
    for number in refitted.legend.shown:
        if (name := refitted.legend.names[number - 1]) in COVERS:
            assert (COVERS[TRUE][refitted.labels == number] == name).mean() > 0.6
    assert {"water", "crop"} <= {*refitted.legend.names}
    assert legend_in(tmp_path / "earlier-1").names == [*COVERS]


def test_names_typed_just_before_a_refit_are_for_the_model_beside_them(run, tmp_path):
    run()
    (tmp_path / "legend.csv").write_text("class,name\n1,water\n3,crop\n")
    refitted = run(bands=4)
    assert (refitted.map[0, 0], refitted.map[0, 30]) == ("water", "crop")


def test_a_refit_gives_a_whole_class_the_name_of_none_of_its_parts(run):
    run()
    run({1: "water", 4: {"split": 2}})
    run({4: "soil", 5: "sand"})
    refitted = run(bands="1,2,4")
    assert [name for name in refitted.legend.names if "class" not in name] == ["water"]
    assert "No class clearly matches soil, sand." in refitted.warnings[0]


def stripes(path, *bands):
    """Write a scene whose bands have these values in ten stripes."""
    pixels = np.repeat(bands, 4, axis=1)[:, None] + np.random.default_rng(0).normal(0, 2, (40, 40))
    return write_image(path, pixels.astype(np.uint16), **UTM)


def test_names_follow_the_pixels_and_not_the_centres(run, tmp_path):
    """In band 2, class 2 lies at the mean of the water, but half of it is land."""
    scene = stripes(
        tmp_path / "s.tif", [100] * 5 + [5000] * 5, [100, 100, 200, 300, 300] + [200] + [900] * 4
    )
    run(scene=scene, clusters=2)
    run({1: "water", 2: "land"}, scene=scene, clusters=2)
    assert run(scene=scene, clusters=4, bands=2).legend.names == ["water", "class 2", "", "land"]


def test_the_larger_part_of_a_split_does_not_name_the_whole(run, tmp_path):
    scene = stripes(tmp_path / "s.tif", *[[100] * 5 + [900] * 4 + [990]] * 2)
    run(scene=scene, clusters=2)
    run({1: "water", 2: {"split": 2}}, scene=scene, clusters=2)
    run({2: "crop", 3: "forest"}, scene=scene, clusters=2)
    assert run(scene=scene, clusters=2, bands=1).legend.names == ["water", "class 2"]


def test_no_name_follows_to_an_image_whose_covers_lie_elsewhere(run, tmp_path):
    first = stripes(tmp_path / "s.tif", *[[100] * 5 + [900] * 5] * 2)
    run(scene=first, clusters=2)
    run({1: "water", 2: "land"}, scene=first, clusters=2)
    other = run(scene=stripes(tmp_path / "t.tif", *[[800] * 5 + [200] * 5] * 2), clusters=2)
    assert other.legend.names == ["class 1", "class 2"]
    assert "No class clearly matches water, land." in other.warnings[0]


@pytest.mark.parametrize("change", [{"resolution": 20}, {"resolution": 20, "bands": "1,4"}])
def test_names_follow_to_another_grid(run, change):
    run()
    run(dict(enumerate(COVERS, 1)))
    assert (run(**change).map == COVERS[TRUE][::2, ::2]).all()


@pytest.mark.parametrize("lost", ["model.json", "legend.record.json", "labels.tif"])
def test_names_follow_a_refit_without_one_of_the_other_files(run, tmp_path, lost):
    run()
    run({1: "water"})
    (tmp_path / lost).unlink()
    assert run(clusters=5).map[0, 0] == "water"
    assert legend_in(tmp_path / "earlier-1").names[0] == "water"


def test_a_spreadsheet_that_stayed_open_during_a_refit_still_names_its_own_classes(run, tmp_path):
    run()
    run({1: "water"})
    text = (tmp_path / "legend.csv").read_text()
    run(clusters=5)
    (tmp_path / "legend.csv").write_text(text.replace("class 2", "forest"))
    assert list(run(clusters=5).map[0, [0, 12]]) == ["water", "forest"]


def test_a_name_from_before_a_split_follows_a_refit(run):
    run()
    run({4: {"name": "soil", "split": 2}})
    assert (run(bands="1,2,4").map[:, 36:] == "soil").all()


def test_a_merged_class_comes_back_whole_from_a_class_that_was_split(run):
    plain = run()
    run({3: {"merge_into": 1}})
    run({1: {"split": 2}})
    undone = run({3: {"merge_into": ""}})
    assert np.array_equal(np.where(undone.labels == 5, 1, undone.labels), plain.labels)
    assert (undone.labels == 5).any()


@pytest.mark.parametrize("n_parts", [1, 3])
@pytest.mark.parametrize(
    "edits",
    [
        {5: "sand"},
        {4: "dark soil", 5: "sand"},
        {5: {"merge_into": 2}},
        {4: {"merge_into": 2}},
        {4: {"merge_into": 5}},
        {2: {"merge_into": 5}},
    ],
)
def test_parts_rejoin_whatever_was_typed_for_them(run, tmp_path, edits, n_parts):
    plain = run()
    run({4: {"name": "soil", "split": 2}})
    before = run(edits)
    after = run({4: {"split": n_parts}})
    assert np.array_equal(after.labels.clip(0, 4), plain.labels)
    assert after.legend.names[3:] == ["soil", "class 5", "class 6"][:n_parts]
    assert ("sand" in " ".join(after.warnings)) == ("sand" in before.legend.names)
    assert legend_in(max(tmp_path.glob("earlier-*"))) == before.legend


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_merges_and_splits_can_be_undone(run, seed):
    rng, plain = np.random.default_rng(seed), run()
    named = plain
    for _ in range(8):
        number, other = rng.choice(list(named.table.rows), 2, replace=False).tolist()
        merge = other if number not in named.table.chain(other) else ""
        cells = [{"merge_into": merge}, {"merge_into": ""}, {"split": rng.integers(1, 4)}]
        named = run({number: cells[rng.choice(3, p=[0.3, 0.2, 0.5])]})
        assert np.array_equal(run().labels, named.labels)
    undone = run({number: {"merge_into": "", "split": ""} for number in range(1, 5)})
    assert np.array_equal(undone.labels, plain.labels)


def test_a_name_typed_while_undoing_a_split_stays(run):
    run()
    run({4: {"name": "soil", "split": 2}})
    run({5: "sand"})
    assert run({4: {"name": "bare", "split": ""}}).legend.names[3:] == ["bare"]


def test_a_table_without_the_column_keeps_the_splits_and_may_name_new_parts(run, tmp_path):
    run()
    (tmp_path / "legend.csv").write_text("class,name,split\n4,soil,2\n5,sand,\n")
    split = run()
    assert (split.map[24:, 36:] == "sand").all()
    (tmp_path / "legend.csv").write_text("class,name\n5,dune\n")
    assert np.array_equal(run().map == "dune", split.map == "sand")


def test_a_model_and_its_table_work_when_copied_alone(run, scene, tmp_path):
    run()
    run({1: "water", 3: {"merge_into": 2}, 4: {"split": 2}})
    named, copy = run({5: "sand"}), tmp_path / "copy"
    copy.mkdir()
    for name in ("model.json", "legend.csv"):
        shutil.copy(tmp_path / name, copy)
    result = segment(scene, model=copy / "model.json")
    assert np.array_equal(np.vectorize(result.names.get)(result.labels), named.map)


def test_edits_stay_with_taught_classes_while_labels_are_added(run, tmp_path):
    run(points=write_points(tmp_path / "a.csv", POINTS[5::2]))
    typed = {2: {"name": "wood", "colour": "red"}, 3: {"merge_into": "crop"}}
    run(typed, points=tmp_path / "a.csv")
    more = run(points=write_points(tmp_path / "b.csv", POINTS[5:]))
    assert more.legend.names == ["crop", "wood", ""] and not list(tmp_path.glob("earlier-*"))
    added = run(points=write_points(tmp_path / "c.csv", [*POINTS[5:], (9, 3, "bay")]))
    assert added.legend.names == ["bay", "crop", "wood", ""]
    assert (added.legend.colours[2], added.legend.targets[3]) == ("#ff0000", 2)


def test_runs_with_points_and_a_split_repeat_themselves(run, tmp_path):
    numbered = [(row, column, 100 * (column // 12 + 1)) for row, column, _ in POINTS]
    points = write_points(tmp_path / "p.csv", numbered)
    run(points=points)
    split = run({400: {"split": 2}}, points=points)
    assert np.array_equal(split.labels[:, 42], np.repeat([400, 401], 24))
    for _ in range(2):
        assert np.array_equal(run(points=points).labels, split.labels)
    assert not list(tmp_path.glob("earlier-*"))
    assert np.array_equal(run({400: {"split": ""}}, points=points).labels, 100 * (TRUE + 1))


def test_an_edited_copy_holds_until_its_source_changes(run, scene, tmp_path):
    folder = tmp_path / "source"
    segment(scene, clusters=4, preset="none", legend={1: "water"}).save_model(folder)
    applied = {"model": Model.load(folder / "model.json"), "source": folder / "legend.csv"}
    run(**applied)
    assert run({2: "forest"}, **applied).legend.names[:2] == ["water", "forest"]
    (tmp_path / "legend.record.json").unlink()  # as in the results of 0.2.1
    assert run(**applied).legend.names[:2] == ["water", "forest"]
    type_in(folder, {1: "sea"})
    assert run(**applied).legend.names[:2] == ["sea", "class 2"]
    assert legend_in(tmp_path / "earlier-1").names[:2] == ["water", "forest"]


@pytest.mark.parametrize("edits", [None, {1: "water"}])
def test_a_retired_legend_is_kept_only_if_it_was_edited(run, tmp_path, edits):
    run()
    run(edits)
    assert retire_legend(tmp_path) == bool(edits) == (tmp_path / "earlier-1").exists()
    assert not list(tmp_path.glob("legend*"))


# Each sample was written by that version's workflow, from the scene of `write_covers`.
SAMPLES = {
    "0.1.0-plain": ["class 1", "class 2", "class 3", "class 4"],
    "0.1.0-merged": ["water", "plants", "class 4"],
    "0.2.1-split": ["water", "plants", "soil", "sand"],
    "0.2.1-points": ["lake", "forest", "crop", "soil"],
    "0.3.0-taught": ["20", "40", "80", "300"],
}


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_stored_model_and_legend_give_the_map_that_they_gave(scene, sample):
    result = segment(scene, model=STORED / sample / "model.json")
    assert list(result.names.values()) == SAMPLES[sample]
    with rasterio.open(STORED / sample / "labels.tif") as stored:
        assert np.array_equal(result.labels, stored.read(1))


@pytest.mark.parametrize("sample", [each for each in SAMPLES if "taught" not in each])
def test_a_stored_legend_follows_a_refit_and_is_kept_unless_it_was_plain(run, tmp_path, sample):
    shutil.copytree(STORED / sample, tmp_path, dirs_exist_ok=True)
    named = run(bands="1,2,4")
    assert named.map[0, 0] == SAMPLES[sample][0]
    assert (named.legend.colours[0] == "#0000ff") == (named.map[0, 0] == "water")
    kept = [path.read_bytes() for path in tmp_path.glob("earlier-*/legend.csv")]
    assert kept == ([] if "plain" in sample else [(STORED / sample / "legend.csv").read_bytes()])


def test_a_stored_split_can_be_undone(scene):
    result = segment(scene, model=STORED / "0.2.1-split/model.json", legend={4: {"split": ""}})
    assert (result.labels[:, 36:] == 4).all()


def test_points_beside_a_stored_model_train_a_new_one(scene, tmp_path):
    renamed = [(row, column, name.replace("crop", "maize")) for row, column, name in POINTS]
    model = STORED / "0.2.1-points/model.json"
    result = segment(scene, model=model, points=write_points(tmp_path / "p.csv", renamed))
    assert list(result.names.values()) == ["forest", "maize", "soil", "water"]


def test_a_typed_cover_has_its_usual_colour_unless_the_user_chose_one(run, tmp_path):
    plain = run().legend.colours
    typed = {1: "Lake", 2: "forest", 3: {"name": "crop", "colour": "red"}, 4: "forest"}
    named = run({n: {"name": c} if isinstance(c, str) else c for n, c in typed.items()})
    assert named.legend.colours[:3] == ["#3377cc", "#226633", "#ff0000"]
    assert named.legend.colours[3] not in (plain[3], "#226633")
    assert run().legend.colours == named.legend.colours
    renamed = run({1: {"name": "non-water"}, 2: {"colour": "blue"}})
    assert renamed.legend.colours == [plain[0], "#0000ff", "#ff0000", "#226633"]
    assert legend_in(tmp_path).colours == renamed.legend.colours


def test_a_class_gives_way_to_the_usual_colour_of_another(run, scene):
    model = fit(scene, clusters=4, preset="none")
    model = replace(model, colours=["#0000ff", "#884400", "#226634", "#ffff00"])
    run(model=model)
    colours = run({2: {"name": "forest"}}, model=model).legend.colours
    assert colours[:2] + colours[3:] == ["#0000ff", "#226633", "#ffff00"]
    assert abs(np.subtract([*bytes.fromhex(colours[2][1:])], [0x22, 0x66, 0x33])).max() > 16
    assert run(model=model).legend.colours == colours
