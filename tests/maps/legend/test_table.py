import numpy as np
import pytest

from swarmseg.core.errors import InputError
from swarmseg.core.raster import ArrayLabels
from swarmseg.maps.legend import Legend, publish_legend
from tests.field_data import legend_in, plain_model, type_in

CENTRES = np.array([[10.0, 20], [50, 60], [90, 70], [200, 210]])
COLOURS = ["#101010", "#505050", "#909090", "#d0d0d0"]
PLAIN = Legend(["class 1", "class 2", "class 3", "class 4"], COLOURS, [1, 2, 3, 4])


def load_legend(path, centres, colours):
    """As a run does, which writes the table."""
    return publish_legend(path.parent, plain_model(centres, colours), list).legend


@pytest.fixture
def path(tmp_path):
    """A table as it is first written."""
    load_legend(tmp_path / "legend.csv", CENTRES, COLOURS)
    return tmp_path / "legend.csv"


def load(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_legend(path, CENTRES, COLOURS)


def test_the_first_table_changes_nothing_and_is_not_written_again(path):
    stamp = path.stat().st_ino
    assert load_legend(path, CENTRES, COLOURS) == PLAIN
    assert path.stat().st_ino == stamp
    labels = ArrayLabels(np.ones((2, 2)), 4)
    assert PLAIN.apply(labels) is labels


def test_edits_are_applied_and_the_file_is_left_as_it_is(path):
    text = path.read_text().replace("class 2,#505050", "water,blue")
    legend = load(path, text)
    assert (legend.names[1], legend.colours[1]) == ("water", "#0000ff")
    assert path.read_text() == text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffclass,name,colour\r\n2,Forêt,#006400\r\n",
        "class,name,colour\r2,Forêt,#006400",
        "sep=;\nclass;name;colour;;\n2,0;Forêt;006400;;\n;;;;\n",
        "Color\tNotes\tName\tClass\nDark Green\tdense, old\tForêt\t2\n",
        'class,"area, ha",name,colour\n2,"1,5",Forêt,darkgreen\n',
        "class,site,name,colour\n2,north,Forêt,darkgreen\n",
        'My classes\n\n class , name , colour \n\n 2 , "Forêt" ,"rgb(0, 100, 0)"\n3\n',
        '"class","name","colour","merge into"\n"2.0","Forêt\u00a0","#006400","2"\n',
    ],
)
def test_a_table_loads_as_people_and_spreadsheets_save_it(path, text):
    legend = load(path, text)
    assert legend.names == ["class 1", "Forêt", "class 3", "class 4"]
    assert legend.colours == ["#101010", "#006400", "#909090", "#d0d0d0"]
    assert not legend.n_merged


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,water\n", "line 1: there is no header"),
        ("class,nmae\n1,water\n", "line 1: .*`nmae`.*`name`"),
        ("class,name,Name\n1,a,b\n", "line 1: two columns"),
        ("class,name\n\n5,water\n", "line 3: there is no class 5"),
        ("class,name\n0,nodata\n", "line 2: `class` is '0'"),
        ("class,name\n1,a\n1,b\n", "line 3: class 1 already"),
        ("class,name\n1,water, deep\n", "line 2: there are more cells"),
        ('class,name\n1,"water\n2,rock\n', 'line 2: a " is not closed'),
        (
            "class,colour\n1,6400\n",
            "line 2: `colour` is '6400'",
        ),  # a spreadsheet took it for a number
        ("class,split\n1,yes\n", "line 2: `split` is 'yes'"),
        ("class,spilt\n1,2\n", "line 1: .*`spilt`.*`split`"),
        ("class,merge_into\n1,9\n", "line 2: `merge_into` is '9'"),
        ("class,name,merge_into\n1,a,\n2,a,\n3,b,a\n", "line 4: .*just one class"),
        ("class,merge_into\n1,2\n2,3\n3,2\n", r"line 4: .*circle \(2 into 3 into 2\)"),
        ("class,name\n1,a\n2,forêt\n".encode("cp1252"), "line 3: .*UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(path, text, message):
    with pytest.raises(InputError, match=message):
        load(path, text)


def test_a_chain_of_merges_ends_at_its_last_class_and_other_numbers_stay(path):
    legend = load(path, "class,name,merge_into\n1,,2\n2,,Rock\n4,rock,\n")
    labels = legend.apply(ArrayLabels(np.array([[0, 1, 2, 3, 4]]), 4))
    assert labels.read(labels.grid.whole).tolist() == [[0, 4, 4, 3, 4]]
    assert legend.names == ["", "", "class 3", "rock"]
    assert legend.shown == [3, 4]


def test_a_table_that_was_only_saved_again_is_rewritten_for_a_new_model(path):
    header, *rows = path.read_text().replace(",", ";").splitlines()
    path.write_bytes("\r\n".join([header, *reversed(rows)]).encode("utf-8-sig"))
    legend = load_legend(path, CENTRES[:2], ["#ff0000", "#00ff00"])
    assert legend == Legend(["class 1", "class 2"], ["#ff0000", "#00ff00"], [1, 2])
    assert not (path.parent / "earlier-1").exists()


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("class 2", "water"),
        lambda text: text.replace("#505050", "#505051"),
        lambda text: text.replace("#505050,", "#505050,1"),
        lambda text: text.replace("#505050,,", "#505050,,2"),
        lambda text: text.replace("\n", ",notes\n"),
    ],
)
def test_an_edited_table_is_kept_as_it_was_typed_when_the_model_changes(path, edit):
    text = edit(path.read_text())
    path.write_text(text)
    load_legend(path, CENTRES + 5, COLOURS)
    assert (path.parent / "earlier-1/legend.csv").read_text() == text


def test_a_table_of_an_unknown_model_is_refused_and_the_advice_works(path, tmp_path):
    text, other = path.read_text().replace("class 2", "water"), tmp_path / "other/legend.csv"
    load_legend(other, CENTRES + 5, COLOURS)
    other.write_text(text)
    with pytest.raises(InputError, match="empty its `written_for` column"):
        load_legend(other, CENTRES + 5, COLOURS)
    assert other.read_text() == text
    other.write_text(text.replace(text.split(",")[-1].strip(), ""))
    assert load_legend(other, CENTRES + 5, COLOURS).names[1] == "water"


def test_centres_that_differ_by_rounding_are_the_same_model(path):
    path.write_text(path.read_text().replace("class 2", "water"))
    assert load_legend(path, CENTRES * (1 - 1e-6), COLOURS).names[1] == "water"


def test_editing_keeps_the_users_title_and_columns_and_writes_no_formula(path):
    path.write_text("Survey\nclass;depth;name\n1;-3;Forêt\n2;;rock\n", encoding="utf-8")
    type_in(path.parent, {2: {"name": "=1+1", "colour": "red"}, 4: {"merge_into": "forêt"}})
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    assert lines[0] == "Survey"
    code = lines[2].split(";")[5]
    assert lines[2:4] == [f"1;Forêt;#101010;;;{code};-3", f"2;./=1+1;#ff0000;;;{code};"]
    legend = load_legend(path, CENTRES, COLOURS)
    assert (legend.names[1], legend.targets) == ("=1+1", [1, 2, 3, 1])


@pytest.mark.parametrize(
    "edits", [{5: {"name": "a"}}, {1: {"merge_into": "2"}, 2: {"merge_into": "1"}}, {1: {"x": ""}}]
)
def test_a_refused_edit_leaves_the_file_as_it_was(path, edits):
    text = path.read_text()
    with pytest.raises(InputError):
        type_in(path.parent, edits)
    assert path.read_text() == text


def test_a_merge_by_name_follows_its_class_to_a_new_name(path):
    path.write_text("class,name,merge_into\n1,Water,\n3,,Water\n")
    type_in(path.parent, {1: "Lake"})
    legend = load_legend(path, CENTRES, COLOURS)
    assert (legend.names[0], legend.targets) == ("Lake", [1, 2, 1, 4])


def test_a_legend_is_kept_when_an_entry_is_replaced_and_not_when_one_is_added(path):
    load(path, "class,name\n1,water\n")
    load(path, "class,name\n1,water\n2,rock\n")
    assert not list(path.parent.glob("earlier-*"))
    load(path, "class,name\n1,sea\n")
    path.unlink()
    assert load_legend(path, CENTRES, COLOURS) == PLAIN
    kept = [legend_in(folder).names[:2] for folder in sorted(path.parent.glob("earlier-*"))]
    assert kept == [["water", "rock"], ["sea", "class 2"]]
