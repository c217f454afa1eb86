"""Every file that may hold an image is read, or listed with a reason."""

import gzip
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from swarmseg.core.errors import InputError
from swarmseg.io.readers import archives
from tests.io.products import generated as made
from tests.io.readers.helpers import grid, images_in, noise, open_file, passed_over_in, read, write
from tests.volumes import dicom_slice, phantom, save_dicom, write_nifti, write_series


def gzipped(path):
    packed = path.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    return packed


def zipped(path, *files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, file.name)
            file.unlink()
    return path


@pytest.mark.parametrize("form", ["zip", "gztar", "folder"])
def test_a_dicom_cd_is_its_series_and_its_logo_is_listed(tmp_path, form):
    voxels, disc = phantom()[0], tmp_path / "cd"
    write_series(disc / "DICOM" / "S1", voxels)
    Image.fromarray(noise(9, 9, 3)).save(disc / "logo.png")
    index = dicom_slice(noise(2, 2), SOPClassUID=uid.MediaStorageDirectoryStorage)
    del index.Rows, index.PixelData
    save_dicom(disc / "DICOMDIR", index)
    if form != "folder":
        disc = shutil.make_archive(str(disc), form, disc)
    np.testing.assert_array_equal(read(disc).pixels[0], np.vstack(voxels))
    [(name, reason)] = passed_over_in(disc).items()
    assert name.endswith("logo.png")
    assert "logo" in reason


@pytest.mark.parametrize("name", ["IM{:03}", "{}.dcm"])
def test_gzipped_slices_stay_in_their_series(tmp_path, name):
    voxels = phantom((12, 8, 8))[0]
    for path in write_series(tmp_path, voxels, name=name)[-4:]:
        gzipped(path)
    np.testing.assert_array_equal(read(tmp_path).pixels[0], np.vstack(voxels))


def test_rarer_containers_are_read_with_their_place(tmp_path):
    pixels, data = noise(20, 30, dtype=np.int16), tmp_path / "data"
    gzipped(write(data / "a.tif", pixels))
    write(data / "b.asc", pixels, driver="AAIGrid")
    write(data / "c.gpkg", pixels, driver="GPKG")
    zipped(data / "d.zip", zipped(data / "inner.zip", write(data / "d.tif", pixels)))
    write(tmp_path / "one" / "e.tif", pixels)
    for form in "xztar", "bztar":
        shutil.make_archive(str(data / "e"), form, tmp_path / "one")
    before = sorted(data.iterdir())
    names = ["a.tif.gz", "b.asc", "c.gpkg", "d.zip", "e.tar.bz2", "e.tar.xz"]
    assert list(images_in(data)) == names
    for name in names:
        np.testing.assert_array_equal(read(data / name).pixels[0], pixels)
        assert open_file(data / name).info.georeference.transform == list(grid()[:6])
    assert sorted(data.iterdir()) == before
    assert not passed_over_in(data)


def test_each_table_of_a_geopackage_is_an_image(tmp_path):
    for seed, table in enumerate(["height", "slope"]):
        options = {"driver": "GPKG", "raster_table": table, "append_subdataset": "YES"}
        write(tmp_path / "a.gpkg", noise(8, 9, dtype=np.int16, seed=seed), **options)
    assert list(images_in(tmp_path)) == ["a.gpkg#height", "a.gpkg#slope"]
    np.testing.assert_array_equal(read(tmp_path / "a.gpkg#slope").pixels[0], noise(8, 9, seed=1))


def test_gzipped_band_files_are_one_scene(tmp_path):
    for seed, band in enumerate(["B2", "B3"]):
        gzipped(write(tmp_path / f"x_{band}.tif", noise(8, 8, seed=seed)))
    np.testing.assert_array_equal(read(tmp_path).pixels, [noise(8, 8), noise(8, 8, seed=1)])


def test_a_product_in_a_zip_in_a_zip_keeps_its_metadata_and_mask(tmp_path):
    folder = made.landsat(tmp_path)
    nested = zipped(
        tmp_path / "order.zip", made.packed(shutil.copytree(folder, tmp_path / "b"), "zip")
    )
    assert open_file(nested).info.gain == open_file(folder).info.gain
    np.testing.assert_array_equal(read(nested).valid, read(folder).valid)


def test_what_is_not_read_is_listed_and_is_no_error(tmp_path):
    listed = ["a.7z", "b.PAR", "b.REC", "c.h5", "d.tif.bz2"]
    for name in *listed, "key.asc", "roads.gpkg", "table.csv.gz":
        (tmp_path / name).write_text("-----")
    with pytest.raises(InputError, match=r"no image.*not supported"):
        images_in(tmp_path)
    np.save(tmp_path / "f.npy", noise(8, 8))
    zipped(tmp_path / "e.zip", tmp_path / "f.npy", write(tmp_path / "g.tif", noise(8, 8)))
    assert [(name, one.error) for name, one in images_in(tmp_path).items()] == [("e.zip", None)]
    write(tmp_path / "scan.001", noise(8, 8))
    assert sorted(passed_over_in(tmp_path)) == [*listed, "e.zip/f.npy", "scan.001"]


@pytest.mark.parametrize("joined", [{}, {"stack": "all"}])
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_scenes_side_files_are_listed(tmp_path, is_packed, joined):
    folder = made.landsat(tmp_path)
    files = {path.name for path in folder.iterdir() if "MTL" not in path.name}
    if is_packed:
        made.packed(folder, "zip")
    [image] = images_in(tmp_path, **joined).values()
    used = {member.path.rpartition("/")[2] for member in image.source.members}
    listed = {name.rpartition("/")[2] for name in passed_over_in(tmp_path, **joined)}
    assert listed == files - used != set()


def test_archives_are_opened_three_deep(tmp_path):
    path = write_nifti(tmp_path / "a.nii", phantom()[0])
    for name in "123":
        path = zipped(tmp_path / f"{name}.zip", path)
    assert open_file(path).info.depth == 6
    path = zipped(tmp_path / "4.zip", path)
    assert not images_in(path)
    assert "over 3 archives deep" in passed_over_in(path)["4.zip/3.zip/2.zip/1.zip"]


def test_inner_archives_share_one_limit_of_size(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "_ENORMOUS", 10**6)
    for name in "abc":
        (tmp_path / "a.tif").write_bytes(bytes(600_000))
        zipped(tmp_path / f"{name}.zip", tmp_path / "a.tif")
    path = zipped(tmp_path / "all.zip", *tmp_path.iterdir())
    assert "200 times its size" in images_in(path)["all.zip"].error


def test_a_member_is_never_unpacked_outside_the_temporary_copy(tmp_path):
    scan = write_nifti(tmp_path / "a.nii", phantom()[0]).read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in f"{tmp_path}/b.nii", f"../..{tmp_path}/c.nii":
            archive.writestr(name, scan)
    assert images_in(tmp_path / "a.zip")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nii", "a.zip"]
