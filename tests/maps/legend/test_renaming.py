from swarmseg.maps.legend import Named
from swarmseg.maps.legend.renaming import carry_names
from tests.field_data import plain_model as model


def carry(new):
    old = Named.plain(model([[10, 5], [20, 60], [22, 75], [90, 80]]))
    water = {"name": "water", "colour": "blue"}
    old.table = old.table.edited({1: water, 2: "forest", 3: {"merge_into": 2}, 4: "soil"})
    named = carry_names(old, new)
    return named.legend, " ".join(named.notes + named.warnings)


def test_names_colours_and_merges_follow_classes_that_changed_their_numbers():
    legend, note = carry(model([[88, 83], [21, 72], [11, 6], [19, 58]]))
    assert legend.names == ["soil", "forest", "water", ""]
    assert (legend.targets, legend.colours[2]) == ([1, 2, 3, 2], "#0000ff")
    assert "water is class 3" in note


def test_a_class_between_two_old_ones_or_far_from_all_gets_no_name():
    legend, note = carry(model([[10, 5], [20, 60], [55, 78], [250, 250]]))
    assert legend.names == ["water", "forest", "class 3", "class 4"]
    assert "No class clearly matches soil" in note


def test_only_the_bands_that_both_models_have_are_compared():
    assert carry(model([[1, 5, 10], [9, 80, 90]], None, ["swir", "nir", "red"]))[0].names == [
        "water",
        "soil",
    ]


def test_no_name_follows_without_a_common_band():
    assert carry(model([[10, 5], [90, 80]], None, ["vv", "vh"]))[0].names == ["class 1", "class 2"]


def test_a_class_that_now_holds_two_covers_takes_the_name_of_neither():
    assert carry(model([[12], [90]], None, ["red"]))[0].names == ["class 1", "soil"]


def test_no_name_follows_into_other_units():
    assert carry(model([[0.1, 0.05], [0.9, 0.8]]))[0].names == ["class 1", "class 2"]
