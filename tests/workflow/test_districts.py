from functools import partial

import numpy as np
import pytest
import shapely
import xarray
from pyproj import CRS

import swarmseg
from tests.districts import TILED, on_the_ground, write_boundary, write_scene
from tests.servers import FileServer
from tests.workflows import DEFAULT_RUN, UTM

COVERS = np.arange(120) // 40 * np.ones((90, 1), int)  # three stripes, from west to east
PIXELS = (np.array([[500, 1500, 3000], [400, 1800, 2500]])[:, COVERS]).astype(np.uint16)
PIXELS += np.random.default_rng(0).integers(50, size=PIXELS.shape, dtype=np.uint16)
ZONES = [shapely.box(30, 10, 90, 30), shapely.box(30, 30, 50, 60)]
SECRET = "s3cr3t"


def hectares(rows):
    return [(row["zone"], float(row["area_ha"])) for row in rows]


def test_a_district_of_a_mosaic_gets_zones_and_a_figure_and_follows_its_boundary(project):
    write_scene(project.dataset / "west.tif", PIXELS[:, :, :70])
    write_scene(project.dataset / "east.tif", PIXELS[:, :, 50:], left=50)
    write_scene(project.dataset / "missed.tif", PIXELS, top=90)
    truth = write_scene(project.folder / "truth.tif", COVERS[None].astype(np.uint8) + 1)
    area = write_boundary(project.folder / "zones.shp", ZONES, name=["north", "south"])
    settings = {"area": "zones.shp", "mosaic": "true", "preset": "none", "truth": truth}
    project.run(**settings)
    north, south = [("north", 2), ("north", 8), ("north", 2)], [("south", 3), ("south", 3)]
    zones = f"maps/mosaic/{DEFAULT_RUN}/zones.csv"
    assert hectares(project.table(zones)) == [*north, *south, ("south", 0)]
    assert project.table("skipped.csv") == [
        {"image": "missed.tif", "reason": "It lies outside `area`."}
    ]
    assert float(project.table("metrics.csv")[0]["accuracy"]) == 1
    assert len(list(project.folder_of("mosaic").glob("figure.p[nd][gf]"))) == 2

    model = project.folder_of("mosaic") / "model.json"
    elsewhere = swarmseg.segment(project.dataset / "missed.tif", model=model)
    np.testing.assert_array_equal(elsewhere.labels, COVERS + 1)

    write_boundary(area, ZONES[:1])
    project.run("maps", **settings)
    assert project.labels("mosaic").shape == (20, 60)
    assert not (project.results / zones).exists()

    write_boundary(area, [shapely.box(900, 900, 910, 910)])
    assert "zones.shp lies outside the image" in project.run(status=1, **settings)


def test_a_remote_scene_is_fetched_when_it_changes_and_its_token_is_kept_nowhere(
    project, monkeypatch
):
    scene = write_scene(project.dataset / "a.tif", PIXELS, **TILED)
    run = partial(project.run, is_cold=True)  # a job reads its tokens as it starts
    with FileServer(project.dataset) as server:
        server.token, server.fault = (
            f"sig={SECRET}",
            lambda number: 503 if number % 3 == 0 else None,
        )
        printed = run("--printshellcmds", dataset=server.url("a.tif"), figure="false")
        np.testing.assert_array_equal(project.labels("a.tif"), COVERS + 1)
        assert SECRET not in printed
        for file in filter(lambda path: path.is_file(), project.folder.rglob("*")):
            assert SECRET.encode() not in file.read_bytes() + bytes(file), file

        server.token = "sig=renewed"
        times = project.times("maps/**/*")
        monkeypatch.setenv("SWARMSEG_DATASET", server.url("a.tif"))
        run(dataset=f"http://{server.address}/a.tif", figure="false")
        assert project.times("maps/**/*") == times

        write_scene(scene, PIXELS[:, :, ::-1], **TILED)
        run("maps", dataset=server.url("a.tif"))
        np.testing.assert_array_equal(project.labels("a.tif"), 3 - COVERS)


@pytest.mark.parametrize("is_lazy", [False, True])
def test_an_xarray_gives_the_labels_of_its_area_with_their_coordinates(tmp_path, is_lazy):
    x, y = shapely.get_coordinates(on_the_ground(shapely.Point(0.5, 0.5)))[0]
    coords = {"y": y - 10 * np.arange(90), "x": x + 10 * np.arange(120)}
    coords["spatial_ref"] = ((), 0, {"crs_wkt": CRS(UTM["crs"]).to_wkt()})
    cube = xarray.DataArray(PIXELS, coords, ["band", "y", "x"])
    area = write_boundary(tmp_path / "a.gpkg", ZONES)
    image = cube.chunk(x=50, y=25) if is_lazy else cube
    result = swarmseg.segment(image, area=area, clusters=3, preset="none")
    assert result.labels.shape == (50, 60)
    assert result.labels.sel(x=cube.x[85], y=cube.y[15]) == 3
    assert [area for _, area in hectares(result.zones)] == [2, 8, 2, 3, 3, 0]
