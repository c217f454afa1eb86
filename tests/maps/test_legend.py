from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from swarmseg.core.errors import InputError
from swarmseg.core.raster import ArrayLabels
from swarmseg.maps.legend.classes import Legend, edit_legend, is_edited, load_table
from swarmseg.maps.legend.naming import Named
from tests.field_data import plain_model

CENTRES = np.array([[10.0, 20], [50, 60], [90, 70], [200, 210]])
COLOURS = ["#101010", "#505050", "#909090", "#d0d0d0"]
PLAIN = Legend(["class 1", "class 2", "class 3", "class 4"], COLOURS, [1, 2, 3, 4])


def load_legend(path, centres, colours):
    """As a run does, which writes the table."""
    model = plain_model(centres, colours)
    named = Named(model, load_table(path, model))
    legend = named.legend
    named.save_legend(path)
    return legend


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
    assert not legend.has_merges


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
    assert legend == load_legend(path, CENTRES[:2], COLOURS[:2])
    assert legend.colours == ["#ff0000", "#00ff00"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("class 2", "water"),
        lambda text: text.replace("#505050", "#505051"),
        lambda text: text.replace("#505050,", "#505050,1"),
        lambda text: text.replace("#505050,,", "#505050,,2"),
        lambda text: text.replace("\n", ",notes\n"),
        lambda text: "Checked in the field\n" + text,
    ],
)
def test_an_edited_table_is_neither_lost_nor_put_on_a_new_models_classes(path, edit):
    text = edit(path.read_text())
    path.write_text(text)
    with pytest.raises(InputError, match="model has changed"):
        load_legend(path, CENTRES + 5, COLOURS)
    assert path.read_text() == text


def test_the_advice_for_keeping_an_edited_table_works(path):
    path.write_text(path.read_text().replace("class 2", "water"))
    with pytest.raises(InputError) as raised:
        load_legend(path, CENTRES + 5, COLOURS)
    old, new = str(raised.value).partition("replace ")[2].split()[0:3:2]
    path.write_text(path.read_text().replace(old, new))
    assert load_legend(path, CENTRES + 5, COLOURS).names[1] == "water"


def test_centres_that_differ_by_rounding_are_the_same_model(path):
    path.write_text(path.read_text().replace("class 2", "water"))
    assert load_legend(path, CENTRES * (1 - 1e-6), COLOURS).names[1] == "water"


def test_many_jobs_can_load_one_legend_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        for shift in range(20):
            arguments = tmp_path / "legend.csv", CENTRES + shift, COLOURS
            jobs = [pool.submit(load_legend, *arguments) for _ in range(8)]
            assert all(job.result() == PLAIN for job in jobs)
    assert [file.name for file in tmp_path.iterdir()] == ["legend.csv"]


def test_a_table_from_before_the_column_split_is_still_told_from_an_edited_one(path):
    rows = [f"{n},class {n},{colour},,dmhjjsqn-lmntlmql" for n, colour in enumerate(COLOURS, 1)]
    text = "\n".join(["class,name,colour,merge_into,written_for", *rows])
    assert load(path, text) == PLAIN
    assert not is_edited(path)
    assert load(path, text.replace("#505050", "#0000ff")).colours[1] == "#0000ff"
    assert is_edited(path)


def test_editing_keeps_the_users_title_and_columns_and_writes_no_formula(path):
    path.write_text("Survey\nclass;depth;name\n1;-3;Forêt\n2;;rock\n", encoding="utf-8")
    edit_legend(path, {2: {"name": "=1+1", "colour": "red"}, 4: {"merge_into": "forêt"}}, 4)
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    assert lines[0] == "Survey"
    assert lines[2:4] == ["1;Forêt;;;;;-3", "2;./=1+1;#ff0000;;;;"]
    legend = load_legend(path, CENTRES, COLOURS)
    assert (legend.names[1], legend.targets) == ("=1+1", [1, 2, 3, 1])


@pytest.mark.parametrize(
    "edits", [{5: {"name": "a"}}, {1: {"merge_into": "2"}, 2: {"merge_into": "1"}}, {1: {"x": ""}}]
)
def test_a_refused_edit_leaves_the_file_as_it_was(path, edits):
    text = path.read_text()
    with pytest.raises(InputError):
        edit_legend(path, edits)
    assert path.read_text() == text
