import pytest

from swarmseg.maps.legend.classes import edit_legend, load_legend, plain_table
from swarmseg.maps.legend.renaming import carry_names
from tests.field_data import plain_model as model

OLD = model([[10, 5], [20, 60], [22, 75], [90, 80]])


@pytest.fixture
def carry(tmp_path):
    path = tmp_path / "legend.csv"
    plain_table(OLD).save(path)
    water = {"name": "water", "colour": "blue"}
    edit_legend(path, {1: water, 2: {"name": "forest"}, 3: {"merge_into": 2}, 4: {"name": "soil"}})

    def carry(new):
        note = carry_names(path, OLD, path, new)
        return load_legend(path, new), note

    return carry


def test_names_colours_and_merges_follow_classes_that_changed_their_numbers(carry):
    legend, note = carry(model([[88, 83], [21, 72], [11, 6], [19, 58]]))
    assert legend.names == ["soil", "forest", "water", ""]
    assert (legend.targets, legend.colours[2]) == ([1, 2, 3, 2], "#0000ff")
    assert "water is class 3" in note


def test_a_class_between_two_old_ones_or_far_from_all_gets_no_name(carry):
    legend, note = carry(model([[10, 5], [20, 60], [55, 78], [250, 250]]))
    assert legend.names == ["water", "forest", "class 3", "class 4"]
    assert "No class clearly matches soil" in note


def test_only_the_bands_that_both_models_have_are_compared(carry):
    assert carry(model([[1, 5, 10], [9, 80, 90]], None, ["swir", "nir", "red"]))[0].names == [
        "water",
        "soil",
    ]


def test_no_name_follows_without_a_common_band(carry):
    assert carry(model([[10, 5], [90, 80]], None, ["vv", "vh"]))[0].names == ["class 1", "class 2"]
