import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from pyproj import CRS

from swarmseg.core.raster import ArrayLabels, Georeference
from swarmseg.maps.legend import Legend
from swarmseg.maps.map_figure import draw_map, write_figure

LEGEND = Legend(["water $x$", "", "_forest"], ["#0000ff", "#0000ff", "#00ff00"], [1, 1, 3])
LABELS = ArrayLabels(np.repeat([1, 3], 5000).reshape(100, 100), 3)  # water in the first rows


def draw(code, transform):
    place = Georeference(CRS(code).to_wkt(), transform)
    return draw_map(LABELS, place, LEGEND, "A title", areas_m2={1: 5e5, 3: 25_000_000})


def parts(figure, name):
    return figure.findobj(lambda artist: artist.get_gid() == name)


@pytest.mark.parametrize(
    ("code", "transform", "metres_in_a_unit"),
    [
        (32631, [10, 0, 499_500, 0, -10, 5e6], 1 / 0.9996),
        (3857, [100, 0, 0, 0, -100, 8_404_738], 0.5013),  # at 60 degrees north
        (4326, [0.001, 0, 10, 0, -0.001, 60.05], 55_800),
        (2263, [30, 0, 1e6, 0, -30, 2e5], 0.3048),
    ],
)
def test_the_scale_bar_measures_the_ground(code, transform, metres_in_a_unit):
    figure = draw(code, transform)
    *_, number, unit = (text.get_text() for text in parts(figure, "scale"))
    length = sum(part.get_width() for part in parts(figure, "scale bar")) * metres_in_a_unit
    assert length == pytest.approx(float(number) * {" m": 1, " km": 1000}[unit], rel=1e-3)


def test_a_drone_s_map_has_square_metres():
    figure = draw_map(LABELS, Georeference(None, None), LEGEND, areas_m2={1: 0.042, 3: 2500})
    assert [text.get_text() for text in parts(figure, "area")] == ["0.042 m²", "2,500 m²"]


def test_the_arrow_points_to_the_pole():
    arrow = parts(draw(3413, [100, 0, 1e6, 0, -100, -1e6]), "north arrow")[0]
    tip, _, notch, _ = arrow.get_verts()
    assert np.degrees(np.arctan2(*(tip - notch)[::-1])) == pytest.approx(135, abs=0.1)


def test_a_map_that_is_stored_from_the_south_is_drawn_north_up_in_its_own_colours():
    figure = draw(32631, [10, 0, 500_000, 0, 10, 5e6])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = np.asarray(canvas.buffer_rgba())[::-1]
    places = figure.axes[0].transAxes.transform([(0.5, 0.1), (0.5, 0.9)]).astype(int)
    assert [picture[y, x, :3].tolist() for x, y in places] == [[0, 0, 255], [0, 255, 0]]


def test_the_legend_has_the_maps_classes_and_all_fits_on_the_page(tmp_path):
    figure = draw(32631, [10, 0, 500_000, 0, -10, 5e6])
    names = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert names == ["water $x$", "_forest"]
    assert [text.get_text() for text in parts(figure, "area")] == ["50.0 ha", "2,500 ha"]
    write_figure(figure, [tmp_path / "a.png", tmp_path / "a.pdf"])
    picture = np.asarray(Image.open(tmp_path / "a.png"))
    assert picture[[0, -1]].min() == picture[:, [0, -1]].min() == 255
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


@pytest.mark.parametrize("k", [7, 23, 300])
def test_every_class_is_drawn_in_its_own_colour(k):
    colours = [f"#{number:04x}80" for number in range(1, k + 1)]
    labels = ArrayLabels(np.tile(np.arange(k + 1), (k, 1)), k)
    figure = draw_map(labels, Georeference(), Legend.plain(colours))
    canvas = FigureCanvasAgg(figure)
    figure.set_dpi(300)
    canvas.draw()
    picture = np.asarray(canvas.buffer_rgba())[::-1]
    inner = range(1, k - 1)  # the frame covers the outermost of many
    places = figure.axes[0].transData.transform([(n + 1.5, k / 2) for n in inner]).astype(int)
    assert [f"#{bytes(picture[y, x, :3]).hex()}" for x, y in places] == colours[1:-1]
