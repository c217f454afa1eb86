import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from swarmseg.core.errors import InputError
from swarmseg.io import readers
from swarmseg.settings import Settings
from tests.io.readers.helpers import images_in, noise, open_file, read, whole, write


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def names_in(folder, leave_out=()):
    return [found.name for found in readers.find_inputs(folder, Settings(), leave_out)]


def test_only_images_are_listed_each_under_its_own_name(tmp_path):
    images = ["B.JPG", "a.png", "a.tif", "cube", "sub/a.tif", "x.dat"]
    touch(tmp_path, *images, "cube.hdr", "x.hdr", "y.dat", "notes.txt", "a.tif.ovr", "a.tif.msk")
    touch(tmp_path, ".hidden.png", "._a.png", ".git/a.png", "__MACOSX/a.png")
    touch(tmp_path, "out/.swarmseg.lock", "out/a.png", "truth/a.png", "truth.png")
    assert (
        names_in(tmp_path, [tmp_path / "truth", tmp_path / "truth.png", tmp_path / "no"]) == images
    )


def test_an_input_lists_its_sidecars(tmp_path):
    files = ["a.tif", "a.TFW", "a.tif.aux.xml", "a.tif.msk", "a_RPC.TXT"]
    touch(tmp_path, *files, "ab.tfw", "a.txt")
    for dataset in tmp_path, tmp_path / "a.tif":
        (found,) = readers.find_inputs(dataset, Settings())
        assert sorted(found.files) == sorted(str(tmp_path / name) for name in files)


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "data/sub/a.png", "elsewhere/b.png")
    data = tmp_path / "data"
    (data / "sub" / "up").symlink_to(data)
    (data / "linked").symlink_to(tmp_path / "elsewhere")
    (data / "broken.png").symlink_to("nowhere")
    (data / "itself.png").symlink_to("itself.png")
    os.mkfifo(data / "pipe.png")
    assert names_in(data) == ["broken.png", "itself.png", "linked/b.png", "pipe.png", "sub/a.png"]
    assert all(entry.error for entry in images_in(data).values())


def test_a_folder_that_cannot_be_read_is_listed_with_the_cause(tmp_path, monkeypatch):
    touch(tmp_path, "private/a.png")
    scandir = os.scandir

    def refuse(path):  # permissions would not stop root
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert "Permission denied" in images_in(tmp_path)["private"].error


def test_a_missing_or_imageless_dataset_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        names_in(tmp_path / "missing")
    with pytest.raises(InputError, match="no image"):
        names_in(tmp_path)


ODD_NAMES = [
    "a b",
    "x{1}",
    "it's",
    '"q"',
    "é.v2",
    "画像",
    "-a",
    "=a,b",
    "a!b",
    "a#1",
    "a?b=1",
    "%41",
]


@pytest.mark.parametrize("name", [*ODD_NAMES, "zip:a", "s3:", "a\nb", os.fsdecode(b"caf\xe9")])
def test_any_name_works_for_a_folder_or_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    pixels, folder = noise(8, 9), tmp_path / name
    folder.mkdir()
    write(tmp_path / "plain.tif", pixels, crs=None, transform=None).rename(folder / f"{name}.TIF")
    (folder / f"{name}.tfw").write_text("2\n0\n0\n-2\n101\n199\n")
    Image.fromarray(pixels).save(folder / f"{name}.PNG")
    found = images_in(folder.relative_to(tmp_path))
    assert list(found) == [f"{name}.PNG", f"{name}.TIF"]
    for entry in found.values():
        raster = readers.open_image(entry.source, Settings())
        np.testing.assert_array_equal(whole(raster).pixels[0], pixels)
    assert raster.info.georeference.transform == [2, 0, 100, 0, -2, 200]


@pytest.mark.parametrize(
    ("driver", "ending"),
    [("GTiff", "tif"), ("ENVI", "img"), ("HFA", "img"), ("EHdr", "bil"), ("PNG", "png")],
)
def test_reading_writes_nothing_into_the_dataset(tmp_path, driver, ending):
    pixels = noise(3, 8, 9)
    write(tmp_path / f"a.{ending}", pixels, driver=driver)
    if driver != "PNG":
        (tmp_path / f"a.{ending}.aux.xml").unlink(missing_ok=True)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    np.testing.assert_array_equal(read(tmp_path).pixels, pixels)
    assert open_file(tmp_path).info.georeference.crs
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == before


def test_listing_imports_no_heavy_library(tmp_path):
    touch(tmp_path, "B02.tif", "B03.tif")
    script = (
        "import sys, types, pathlib; from swarmseg.io import readers\n"
        "settings = types.SimpleNamespace(stack=True, change=False, product='auto')\n"
        "readers.find_inputs(pathlib.Path(sys.argv[1]), settings)\n"
        "assert not {'numpy', 'rasterio', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@pytest.mark.parametrize(
    ("name", "driver"), [("a.cog", "GTiff"), ("a.geotiff", "GTiff"), ("a.flt", "EHdr")]
)
def test_rarer_endings_are_read(tmp_path, name, driver):
    heights = noise(8, 8).astype(np.float32)
    write(tmp_path / name, heights, driver=driver)
    assert names_in(tmp_path) == [name]
    np.testing.assert_array_equal(read(tmp_path / name).pixels[0], heights)
