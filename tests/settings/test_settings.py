import re
from pathlib import Path

import pytest

from swarmseg.cli.run import split_words
from swarmseg.cli.settings import SECTIONS, describe_settings
from swarmseg.core.errors import SettingsError
from swarmseg.core.run import Run
from swarmseg.settings import check_settings, sources
from swarmseg.settings.model import KEYS
from tests.workflows import CHECKOUT


@pytest.mark.parametrize("clusters", ["3,5", "[3, 5]", ["3", "5"], (3, 5), "3, 5, 3"])
def test_a_list_may_be_typed_in_any_usual_way(clusters):
    runs = check_settings({"clusters": clusters}).runs
    assert runs == [Run("memetic", 3, 0), Run("memetic", 5, 0)]


def test_a_method_that_finds_k_runs_once_whatever_k_is_asked():
    runs = check_settings({"method": "dnaf", "clusters": "3,5", "seed": "4", "seeds": "2"}).runs
    assert runs == [Run("dnaf", "auto", 4), Run("dnaf", "auto", 5)]


def test_a_given_setting_wins_over_the_preset_s():
    assert check_settings({"preset": "photo"}).merge > 0
    assert check_settings({"preset": "photo", "merge": "0"}).merge == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"k": 3}, "Did you mean `clusters`?"),
        ({"method": "hmrf"}, "Did you mean `hmrfo`?"),
        ({"scale": "z-score"}, "Did you mean `zscore`?"),
        ({"scheduler": "thread"}, "Did you mean `threads`?"),
        ({"clusters": "0"}, "`clusters` cannot be '0'"),
        ({"clusters": "2.5"}, "`clusters` cannot be '2.5'"),
        ({"clusters": "100000"}, "1024"),
        ({"fuzziness": "1"}, "greater than 1"),
        ({"metrics": "psnr,kappa"}, "set `truth`"),
        ({"bands": "0"}, "band"),
        ({"method": "all", "seeds": 99_999}, "runs"),
    ],
)
def test_a_bad_setting_is_refused_with_the_way_out(given, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        check_settings(given)


def test_text_that_looks_like_a_number_stays_a_folder_s_name():
    assert check_settings(sources.from_pairs(["dataset=2024_01"])).dataset == Path("2024_01")


def test_an_empty_value_does_not_fall_back_to_the_example():
    with pytest.raises(SettingsError, match="no value"):
        sources.from_pairs(["dataset="])


def test_every_commented_line_of_the_config_file_is_a_valid_setting(tmp_path):
    lines = re.findall(r"^# (\w+: .*)", (CHECKOUT / "config/config.yaml").read_text(), re.MULTILINE)
    (tmp_path / "config.yaml").write_text("\n".join(lines))
    assert check_settings(sources.from_file(tmp_path / "config.yaml")).bands == [2, 3, 4, 8]


def test_each_setting_is_listed_in_one_section():
    assert sorted(" ".join(SECTIONS.values()).split()) == sorted(KEYS)


def test_the_docs_list_the_settings_as_they_are():
    assert describe_settings() in (CHECKOUT / "docs/settings.md").read_text()


def test_the_command_line_tells_settings_from_snakemake_s_options():
    words = ["my images", "clustres=3", "--set-threads", "refine=4", "seed=2", "-n"]
    assert split_words(words) == (
        ["dataset=my images", "clustres=3", "seed=2"],
        ["--set-threads", "refine=4", "-n"],
    )


def test_tabs_and_backslashes_are_read_as_they_are_meant(tmp_path):
    (tmp_path / "config.yaml").write_text("dataset:\tdata\\2024\t# scenes\n")
    assert check_settings(sources.from_file(tmp_path / "config.yaml")).dataset == Path("data/2024")
