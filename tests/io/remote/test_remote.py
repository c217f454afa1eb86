import json
import logging
import os
import subprocess
import sys

import numpy as np
import pytest
import rasterio.shutil
import shapely

from swarmseg.core import urls
from swarmseg.core.errors import InputError
from swarmseg.core.urls import Url, without_tokens
from swarmseg.io import readers
from swarmseg.io.remote import fetching, inputs
from swarmseg.settings import check_settings
from tests.districts import TILED, noise, read_all, write_boundary, write_scene
from tests.servers import CUT_OFF, HANG_UP, FileServer

TOKEN = "se=2030&sig=Sec/ret%2Bword"
PIXELS = noise(300, 300)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "PAUSES", (0, 0, 0))
    monkeypatch.setenv("GDAL_HTTP_RETRY_DELAY", "0.001")
    for name in [name for name in os.environ if "AWS" in name]:
        monkeypatch.delenv(name)
    write_scene(tmp_path / "bucket" / "a.tif", PIXELS, **TILED)
    with FileServer(tmp_path) as server:
        for name, value in server.aws_environment().items():
            monkeypatch.setenv(name, value)
        yield server
        assert not any("metadata" in path for _, path, _ in server.requests)


def version_of(address):
    settings = check_settings({"dataset": address})
    return [found.remote_version for found in readers.find_inputs(settings.dataset, settings)]


def test_a_district_fetches_its_own_blocks_and_little_else(server, tmp_path):
    pixels = noise(2048, 2048)
    plain = write_scene(tmp_path / "plain.tif", pixels)
    rasterio.shutil.copy(plain, tmp_path / "large.tif", "COG", blocksize=256, compress="none")
    area = write_boundary(tmp_path / "a.gpkg", [shapely.box(900, 700, 1100, 800)])
    fetched = read_all(server.url("large.tif"), area=area)[1]
    np.testing.assert_array_equal(fetched, pixels[:, 700:800, 900:1100])
    assert 1 <= server.sent / (4 * 256 * 256 * 2 * 2) < 2  # of 16 for the whole file


@pytest.mark.parametrize("is_signed", [False, True])
def test_s3_is_signed_only_if_there_are_credentials(server, monkeypatch, is_signed):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") * is_signed:
        monkeypatch.setenv(name, "made-up")
    np.testing.assert_array_equal(read_all("s3://bucket/a.tif")[1], PIXELS)
    assert {"Authorization" in headers for *_, headers in server.requests} == {is_signed}


@pytest.mark.parametrize(
    ("variables", "header", "value"),
    [
        ({"GDAL_HTTP_AUTH": "BEARER", "GDAL_HTTP_BEARER": "abc"}, "Authorization", "Bearer abc"),
        ({"GDAL_HTTP_USERPWD": "me:word"}, "Authorization", "Basic bWU6d29yZA=="),
        ({"GDAL_HTTP_HEADERS": "X-One: 1,X-Key: abc"}, "X-Key", "abc"),
    ],
)
def test_gdals_variables_apply_to_every_request(server, monkeypatch, variables, header, value):
    for name, text in variables.items():
        monkeypatch.setenv(name, text)
    read_all(server.url("bucket/a.tif"))
    assert {headers[header] for *_, headers in server.requests} == {value}


def test_a_missing_object_or_missing_credentials_on_s3_are_named(server, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        read_all("s3://bucket/absent.tif")
    (tmp_path / "config").write_text("[default]\nregion = eu-west-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    with pytest.raises(InputError, match="credentials"):
        read_all("s3://bucket/a.tif")


@pytest.mark.parametrize("fault", [503, 429, CUT_OFF, HANG_UP])
def test_a_passing_fault_in_any_request_changes_nothing(server, tmp_path, fault, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    server.token = TOKEN
    with rasterio.open(tmp_path / "bucket" / "a.tif", "r+") as file:  # these go to the file's end
        file.descriptions = ["red", "nir"]
        file.write_mask(PIXELS[0] > 1000)
    info, *_ = read_all(server.url("bucket/a.tif"))
    for first in range(len(server.requests)):
        server.requests.clear()
        server.fault = lambda number, first=first: fault if first <= number < first + 3 else None
        again, pixels, valid = read_all(server.url("bucket/a.tif"))
        assert again == info
        np.testing.assert_array_equal(valid, PIXELS[0] > 1000)
        np.testing.assert_array_equal(pixels, PIXELS)
    assert "ret%2Bword" not in caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("absent.tif", {}, "no such file"),
        ("bucket/a.tif", {"token": "another"}, "refused.*expired"),
        ("bucket/a.tif", {"fault": lambda _: 500}, "4 tries.*error 500"),
        ("bucket/a.tif", {"fault": lambda _: 409}, "only signed links"),
        (
            "bucket/a.tif",
            {"fault": lambda _: 429, "fault_headers": {"Retry-After": 3600}},
            "come back in 3600 seconds",
        ),
        ("bucket/a.tif", {"sends_parts": False}, "cannot send parts"),
        ("login", {}, "asks you to log in"),
    ],
)
def test_a_lasting_fault_is_named_without_the_token(server, tmp_path, name, change, cause):
    (tmp_path / "login").write_text("<html>Log in</html>")
    server.token = TOKEN
    address = server.url(name).replace("://", "://me:password@")
    vars(server).update(change)
    with pytest.raises(InputError, match=cause) as raised:
        read_all(address)
    assert name in str(raised.value)
    assert not any(secret in str(raised.value) for secret in ("sig=", "word"))


def test_a_new_file_is_a_new_version_and_a_new_token_is_not(server, tmp_path):
    first = version_of(server.url("bucket/a.tif"))
    server.token = TOKEN
    assert version_of(server.url("bucket/a.tif")) == first
    read_all(server.url("bucket/a.tif"))
    write_scene(tmp_path / "bucket" / "a.tif", PIXELS[::-1], **TILED)
    assert version_of(server.url("bucket/a.tif")) != first
    np.testing.assert_array_equal(read_all(server.url("bucket/a.tif"))[1], PIXELS[::-1])
    server.sends_etag = False
    write_scene(tmp_path / "bucket" / "a.tif", PIXELS, **TILED)
    np.testing.assert_array_equal(read_all(server.url("bucket/a.tif"))[1], PIXELS)
    assert version_of(server.url("bucket/a.tif")) != version_of(server.url("bucket/a.tif"))


def test_two_versions_of_a_file_are_never_mixed(server, tmp_path):
    settings = check_settings({"nodata": "none", "gaps": "drop", "bands": "all", "keep_fill": True})
    raster = readers.open_path(server.url("bucket/a.tif"), settings)
    write_scene(tmp_path / "bucket" / "a.tif", PIXELS[::-1], **TILED)
    with pytest.raises(InputError, match="changed while"):
        raster.read(raster.grid.whole)


def write_item(path, base="", token="", **properties):
    """In the manner of Earth Search: keys are colours, and each band has a copy and a scale."""
    assets = {"visual": {"href": "absent.tif", "type": "image/tiff", "roles": ["visual"]}}
    clouds = np.where(np.arange(150) < 15, 9, 4).astype(np.uint8) * np.ones((1, 150, 1), np.uint8)
    coarse = rasterio.Affine(20, 0, 500_000, 0, -20, 5_000_000)
    write_scene(path.with_name("scl.tif"), clouds, transform=coarse)
    assets["scl"] = {"href": f"{base}scl.tif{token}", "roles": ["data"]}
    for key, band in zip(("red", "nir"), PIXELS, strict=True):
        write_scene(path.with_name(f"{key}.tif"), band[None], **TILED)
        assets[key] = {
            "href": f"{base}{key}.tif{token}",
            "type": "image/tiff; application=geotiff; profile=cloud-optimized",
            "eo:bands": [{"name": key, "common_name": key}],
            "raster:bands": [{"nodata": 0, "scale": 0.0001, "offset": -0.1}],
        }
        assets[f"{key}-jp2"] = assets[key] | {"href": "absent.jp2", "type": "image/jp2"}
    item = {"type": "Feature", "id": "S2B_31TEK_20240704_0_L2A", "properties": properties}
    path.write_text(json.dumps(item | {"assets": assets}))
    return path


@pytest.mark.parametrize("where", ["file", "file with remote assets", "http", "s3"])
def test_a_stac_item_is_a_scene_in_reflectance_without_its_clouds(server, tmp_path, where):
    server.token = TOKEN * (where != "s3")
    remote = (f"http://{server.address}/bucket/", f"?{TOKEN}") if "remote" in where else ()
    item = write_item(tmp_path / "bucket" / ("item.json" if "file" in where else "item"), *remote)
    dataset = {"http": server.url("bucket/item"), "s3": "s3://bucket/item"}.get(where, item)
    info, pixels, valid = read_all(dataset)
    assert info.roles == ["red", "nir"]
    np.testing.assert_allclose(info.in_units(pixels), PIXELS * 1e-4 - 0.1, atol=1e-9)
    assert not valid[:, :30].any() and valid[:, 30:].all()
    assert bool(server.requests) == (where != "file")


def test_an_offset_that_the_catalogue_has_applied_is_not_applied_again(tmp_path):
    item = write_item(tmp_path / "item.json", **{"earthsearch:boa_offset_applied": True})
    assert read_all(item)[0].offset == [0, 0]


def test_one_asset_with_all_bands_takes_their_names_and_nodata_from_the_item(server, tmp_path):
    bands = [{"eo:common_name": "nir"}, {"eo:common_name": "red"}]
    asset = {"href": server.url("bucket/a.tif"), "bands": bands, "nodata": 1234}
    item = {"type": "Feature", "id": "../up", "assets": {"data": asset}}
    (tmp_path / "item.json").write_text(json.dumps({"features": [item]}))
    info, _, valid = read_all(tmp_path / "item.json", gaps="drop")
    assert info.roles == ["nir", "red"]
    np.testing.assert_array_equal(valid, (PIXELS != 1234).all(axis=0))
    assert readers.find_inputs(tmp_path / "item.json", check_settings({}))[0].name == "_up"


def test_nothing_that_is_found_in_a_folder_or_named_as_area_is_fetched(
    server, tmp_path, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder, address = tmp_path / "scenes", server.url("bucket/a.tif")
    write_item(folder / "item.json", f"http://{server.address}/bucket/")
    (folder / "a.vrt").write_text(
        '<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand><SimpleSource>'
        f"<SourceFilename>/vsicurl/{address}</SourceFilename></SimpleSource></VRTRasterBand>"
        "</VRTDataset>"
    )
    settings = check_settings({})
    for found in readers.find_inputs(folder, settings):
        readers.survey(found, settings)
    for source in (address, f"/vsicurl/{address}"):
        (tmp_path / "area.vrt").write_text(
            f'<OGRVRTDataSource><OGRVRTLayer name="a"><SrcDataSource>{source}</SrcDataSource>'
            "</OGRVRTLayer></OGRVRTDataSource>"
        )
        with pytest.raises(InputError):
            read_all(folder / "red.tif", area=tmp_path / "area.vrt")
    assert not server.requests


def item_of(name, href, **asset):
    return {"type": "Feature", "id": name, "assets": {"red": {"href": href} | asset}}


def write_page(path, items, **link):
    path.write_text(json.dumps({"features": items, "links": [{"rel": "next"} | link] * bool(link)}))
    return path


def inputs_of(dataset):
    settings = check_settings({"dataset": dataset})
    return readers.find_inputs(settings.dataset, settings)


def test_items_whose_links_differ_only_in_the_query_are_two_images(server, tmp_path):
    months, items = {"july": PIXELS[:1], "june": PIXELS[1:]}, []
    for month, pixels in months.items():
        server.routes[f"file={month}.tif"] = write_scene(tmp_path / f"{month}.tif", pixels)
        items.append(item_of(month, server.url(f"download?file={month}.tif"), type="image/tiff"))
    found = inputs_of(write_page(tmp_path / "page.json", items))
    for one, pixels in zip(found, months.values(), strict=True):
        raster = readers.open_image(one.source, check_settings({}))
        np.testing.assert_array_equal(raster.read(raster.grid.whole).pixels, pixels)
        assert "file=" not in repr(one)


def test_a_search_is_followed_to_its_last_page_or_to_the_limit(server, tmp_path, monkeypatch):
    a, b, c = (item_of(name, "bucket/a.tif") for name in "abc")
    write_page(tmp_path / "search", [a], href=server.url("search?page=2"))
    post = {"href": "search", "method": "POST", "body": {"page": 3}}
    server.routes["page=2"] = write_page(tmp_path / "2", [a, b], **post)
    server.routes['{"page": 3}'] = write_page(tmp_path / "3", [c])
    monkeypatch.setattr(fetching, "look_at", lambda _: fetching.State(b"", "", "1"))
    assert [found.name for found in inputs_of(server.url("search"))] == ["a", "b", "c"]
    monkeypatch.setattr(inputs, "_MOST_ITEMS", 2)
    with pytest.raises(InputError, match="over 2 items or pages"):
        inputs_of(server.url("search"))
    with pytest.raises(InputError, match="over 2 items or pages"):
        inputs_of(write_page(tmp_path / "loop.json", [a], href="loop.json"))
    with pytest.raises(InputError, match="found no items"):
        inputs_of(write_page(tmp_path / "empty.json", []))


@pytest.mark.parametrize("href", ["s3://private/a.tif", "abfs://private/a.tif"])
def test_an_alternate_link_serves_where_the_main_one_cannot(server, tmp_path, href):
    server.routes["a"] = write_scene(tmp_path / "red.tif", PIXELS[:1])
    item = item_of("a", href, alternate={"https": {"href": server.url("red.tif?a")}})
    np.testing.assert_array_equal(read_all(write_page(tmp_path / "a.json", [item]))[1], PIXELS[:1])


@pytest.mark.parametrize("first", [0, 1], ids=["our own request", "GDAL's"])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server, monkeypatch, first):
    pauses = []
    monkeypatch.setattr(fetching.time, "sleep", pauses.append)
    server.fault_headers = {"Retry-After": 7}
    server.fault = lambda number: 429 if number >= first and 7 not in pauses else None
    np.testing.assert_array_equal(read_all(server.url("bucket/a.tif"))[1], PIXELS)
    assert pauses.count(7) == 1


def test_jobs_get_thousands_of_signed_links(monkeypatch):
    monkeypatch.setattr(urls, "_admitted", {})
    monkeypatch.setattr(os, "environ", dict(os.environ))
    rng = np.random.default_rng(0)
    for number in range(3000):
        link = f"http://127.0.0.1/{number}.tif?{'policy' * 100}&sig={rng.bytes(64).hex()}"
        public = Url.parse(link).admit()
    urls.pass_on_to_jobs()
    job = f"from swarmseg.core.urls import admitted; print(admitted({public!r}).whole)"
    printed = subprocess.check_output([sys.executable, "-c", job], env=os.environ, text=True)
    assert printed.strip() == link
    Url.parse(f"http://127.0.0.1/a.tif?{rng.bytes(10**6).hex()}").admit()
    with pytest.raises(InputError, match="fewer items"):
        urls.pass_on_to_jobs()


def test_a_token_is_cut_from_an_address_and_from_a_command():
    url = Url.parse("/vsicurl/https://me:pass@host/my scene.tif?sig=a/b")
    assert (str(url), url.name) == ("https://host/my%20scene.tif", "my scene.tif")
    assert "sig" not in repr(url)
    assert without_tokens("dataset=https://me:pass@host/a.tif?b=c") == "dataset=https://host/a.tif"
