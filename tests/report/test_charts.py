import re
from xml.etree import ElementTree

import pytest

from swarmseg.report.charts import spectra_chart

DATES = ["2011-09-14", "2011-09-30", "2011-10-16"]


def charts(means, names, dates):
    """Return each chart's texts, and the heights of its one curve."""
    markup = spectra_chart([{"mean": means, "colour": "red", "name": "soy"}], names, dates, 100)
    found = []
    for chart in ElementTree.fromstring(f"<p>{markup}</p>"):
        path = chart.find("path[@stroke='red']").get("d")
        found.append(([*chart.itertext()], [-float(y) for y in re.findall(r",([\d.]+)", path)]))
    return found


@pytest.mark.parametrize(
    ("labels", "are_known"), [(DATES, True), (DATES, False), (["may", "june", "july"], True)]
)
def test_a_series_has_a_curve_over_the_dates_for_each_band(labels, are_known):
    names = [f"{date}_{band}" for date in labels for band in ("red", "nir")]
    dates = [date * are_known for date in labels for _ in range(2)]
    (red_texts, red), (nir_texts, nir) = charts([3, 40, 2, 50, 1, 60], names, dates)
    assert {"mean red", *labels} <= {*red_texts} and "mean nir" in nir_texts
    assert red[0] > red[1] > red[2] and nir[0] < nir[1] < nir[2]


@pytest.mark.parametrize("dates", [[], ["2011-09-14"] * 3])
def test_one_date_has_a_curve_over_the_bands(dates):
    [(texts, heights)] = charts([1, 2, 3], ["blue", "green", "red"], dates)
    assert {"band", "blue", "red"} <= {*texts} and len(heights) == 3


def test_a_series_of_many_bands_shows_the_four_that_vary_most():
    names = [f"{date}_B{band}" for date in DATES[:2] for band in range(6)]
    drawn = charts([0] * 6 + [1, 5, 2, 9, 7, 4], names, [])
    titles = [text for texts, _ in drawn for text in texts if text.startswith("mean")]
    assert titles == ["mean B1", "mean B3", "mean B4", "mean B5"]
