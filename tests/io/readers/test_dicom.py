import shutil

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from swarmseg import segment
from swarmseg.core.errors import InputError
from tests.io.readers.helpers import images_in, noise, open_file, read, whole, write
from tests.volumes import TURN, dicom_slice, phantom, save_dicom, write_series


def in_units(path):
    raster = open_file(path, tile=16)
    return raster.info.in_units(whole(raster).pixels)[0]


@pytest.mark.parametrize("name", ["IM{:03}", "{}.dcm", "1.2.840.{}"])
@pytest.mark.parametrize("step", [(0, 0, 2.5), (0, 0.7, 2.5)], ids=["upright", "tilted gantry"])
def test_slices_are_sorted_by_their_place_and_each_voxel_lies_where_its_file_says(
    tmp_path, name, step
):
    voxels = phantom()[0]
    paths = write_series(tmp_path / "head", voxels, step, TURN, name)
    assert list(images_in(tmp_path)) == ["head"]
    np.testing.assert_array_equal(in_units(tmp_path / "head"), np.vstack(voxels))
    volume, file = open_file(tmp_path / "head").info.volume, pydicom.dcmread(paths[4])
    along_row, down_column = np.reshape(file.ImageOrientationPatient, (2, 3))
    left_back_up = file.ImagePositionPatient + along_row * 0.5 * 7 + down_column * 0.8 * 3
    np.testing.assert_allclose(
        np.dot(volume.affine, [7, 3, 4, 1]), left_back_up * [-1, -1, 1], atol=1e-3
    )
    assert volume.voxel_ml == pytest.approx(0.5 * 0.8 * 2.5 / 1000, rel=1e-4)


@pytest.mark.parametrize("slope", [lambda index: 2, lambda index: 1 + index / 2])
def test_each_slice_is_scaled_by_its_own_factors_and_padding_is_nodata(tmp_path, slope):
    voxels = phantom()[0]
    voxels[:, 0] = -2000
    padding = pydicom.DataElement("PixelPaddingValue", "SS", -2000)
    for path in write_series(tmp_path, voxels, RescaleSlope=slope, RescaleIntercept=-1024):
        file = pydicom.dcmread(path)
        file.add(padding)
        file.save_as(path)
    expected = np.vstack([plane * slope(index) - 1024 for index, plane in enumerate(voxels)])
    valid = read(tmp_path).valid
    np.testing.assert_array_equal(valid, np.vstack(voxels) != -2000)
    np.testing.assert_allclose(in_units(tmp_path)[valid], expected[valid])


def test_series_times_and_single_pictures_in_one_folder_come_apart(tmp_path):
    stacks = [phantom(seed=seed)[0] for seed in range(3)]
    first = write_series(tmp_path / "a", stacks[0], SeriesNumber=1)
    write_series(tmp_path / "a", stacks[1], name="later{}", SeriesNumber=1, number=lambda i: 50 + i)
    write_series(tmp_path / "a", stacks[2], name="b{}", SeriesNumber=2, SeriesInstanceUID="1.2.3")
    shutil.copy(first[0], tmp_path / "a" / "copy")
    for name in "front", "side":
        save_dicom(tmp_path / name, dicom_slice(noise(8, 9)))
    report = dicom_slice(noise(8, 9), SOPClassUID=uid.BasicTextSRStorage)
    del report.Rows, report.PixelData
    save_dicom(tmp_path / "report.dcm", report)
    bare = pydicom.Dataset()  # without a preamble, as some planning systems write
    bare.SOPClassUID = uid.RTStructureSetStorage
    bare.save_as(tmp_path / "bare.dcm", implicit_vr=True)
    write(tmp_path / "photo.png", noise(8, 8), driver="PNG")
    assert sorted(images_in(tmp_path)) == ["a#1", "a#2", "a#3", "front", "photo.png", "side"]
    for number, voxels in enumerate(stacks, 1):
        np.testing.assert_array_equal(in_units(tmp_path / f"a#{number}"), np.vstack(voxels))


def test_a_missing_slice_leaves_the_others_in_place_and_an_uneven_series_is_refused(
    tmp_path,
):
    voxels = phantom()[0]
    paths = write_series(tmp_path, voxels)
    paths[2].unlink()
    pixels, valid = read(tmp_path)
    assert valid.reshape(6, -1).mean(axis=1).tolist() == [1, 1, 0, 1, 1, 1]
    np.testing.assert_array_equal(pixels[0, 60:], np.vstack(voxels[3:]))
    assert "1 of its 6 slices is missing" in open_file(tmp_path).info.notes[0]
    write_series(tmp_path, voxels, ImagePositionPatient=lambda index: [0, 0, index**2])
    with pytest.raises(InputError, match="1 to 9 mm apart"):
        open_file(tmp_path)


@pytest.mark.parametrize("tag", ["SliceLocation", "InstanceNumber"])
def test_slices_without_a_position_are_sorted_by_what_they_have(tmp_path, tag):
    voxels = phantom()[0]
    for name, pixels, index in zip("fbdace", voxels, range(6), strict=True):
        save_dicom(tmp_path / name, dicom_slice(pixels, Modality="MR", **{tag: 2 * index}))
    np.testing.assert_array_equal(in_units(tmp_path), np.vstack(voxels))


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return [dataset]


def test_the_frames_of_an_enhanced_file_are_sorted_and_scaled(tmp_path):
    voxels, order = phantom()[0], [3, 0, 5, 1, 4, 2]
    file = dicom_slice(voxels[order])
    file.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.8, 0.5]),
        PixelValueTransformationSequence=item(RescaleSlope=3, RescaleIntercept=0),
    )
    file.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=item(ImagePositionPatient=[0, 0, 2 * index]))[0]
        for index in order
    ]
    path = save_dicom(tmp_path / "a.dcm", file)
    np.testing.assert_array_equal(in_units(path), 3 * np.vstack(voxels))
    assert open_file(path).info.volume.voxel_mm == [0.5, 0.8, 2]


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (
            uid.JPEGLosslessSV1,
            lambda a: imagecodecs.jpeg8_encode(a, lossless=True, bitspersample=16),
        ),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.DeflatedExplicitVRLittleEndian, None),
    ],
)
def test_compressed_slices_are_decoded_exactly(tmp_path, syntax, encode):
    pixels = phantom(levels=(-900, 0, 900))[0][0]
    file = dicom_slice(pixels)
    file.file_meta.TransferSyntaxUID = syntax
    if encode:
        file.PixelData = encapsulate([encode(pixels.view(np.uint16))])
    np.testing.assert_array_equal(read(save_dicom(tmp_path / "a", file)).pixels[0], pixels)


def test_no_damage_brings_a_patients_details_into_a_message(tmp_path, caplog, recwarn):
    path = write_series(tmp_path, phantom((1, 4, 4))[0], name="a.dcm")[0]
    content, messages = path.read_bytes(), []
    for position in range(132, len(content), 5):
        for damaged in content[:position], content[:position] + b"\x7f" + content[position + 1 :]:
            path.write_bytes(damaged)
            try:
                read(path)
            except InputError as error:
                messages.append(str(error))
    assert len(messages) > 100
    said = " ".join([*messages, caplog.text, *(str(warning.message) for warning in recwarn)])
    assert "zyxwv" not in said.lower()
    assert "19010203" not in said


@pytest.fixture
def real(shared_data):
    return shared_data / "products" / "dicom"


@pytest.mark.filterwarnings("ignore")
def test_a_siemens_mosaic_is_cut_and_placed_as_nibabel_does(real):
    from nibabel.nicom.dicomwrappers import wrapper_from_file

    assert [entry.height for entry in images_in(real / "siemens_mosaic").values()] == [35 * 64] * 2
    for path in (real / "siemens_mosaic").iterdir():
        raster, theirs = open_file(path), wrapper_from_file(path)
        voxels = whole(raster).pixels.reshape(35, 64, 64)
        np.testing.assert_array_equal(voxels, theirs.get_data().transpose(2, 0, 1))
        expected = theirs.affine[:3, [1, 0, 2, 3]] * [[-1], [-1], [1]]
        np.testing.assert_allclose(raster.info.volume.affine, expected, atol=1e-3)


def test_a_mosaic_without_its_layout_is_refused(tmp_path):
    write_series(tmp_path, phantom((1, 8, 8))[0], ImageType=["ORIGINAL", "PRIMARY", "MOSAIC"])
    with pytest.raises(InputError, match="mosaic"):
        open_file(tmp_path)


def test_monochrome1_is_inverted_and_a_modality_table_is_applied(real):
    stored = pydicom.dcmread(real / "RG3_J2KI.dcm").pixel_array
    np.testing.assert_array_equal(read(real / "RG3_J2KI.dcm").pixels[0], 1023 - stored)
    file = pydicom.dcmread(real / "mlut_18.dcm")
    table = np.array(file.ModalityLUTSequence[0].LUTData)
    np.testing.assert_array_equal(read(file.filename).pixels[0], table[file.pixel_array + 2048])
    np.testing.assert_array_equal(read(file.filename, palette="values").pixels[0], file.pixel_array)


def test_values_with_units_are_not_inverted_for_display(tmp_path):
    voxels, display = phantom()[0], {"PhotometricInterpretation": "MONOCHROME1"}
    write_series(tmp_path, voxels, Modality="PT", RescaleSlope=0.5, **display)
    np.testing.assert_array_equal(in_units(tmp_path), np.vstack(voxels) / 2)


def test_an_enhanced_ct_keeps_the_order_of_its_frames(real):
    path = real / "eCT_Supplemental.dcm"
    raster = open_file(path)
    np.testing.assert_array_equal(
        whole(raster).pixels[0], np.vstack(pydicom.dcmread(path).pixel_array)
    )
    assert raster.info.offset == [-1024]
    expected = [[0.388672, 0, 0, -99.5], [0, -0.388672, 0, 301.5], [0, 0, 10, -159]]
    np.testing.assert_allclose(raster.info.volume.affine, expected)


@pytest.mark.parametrize("heights", [[0, 4, 8, 13.5, 20.5, 27.5], [0, 4, 8, 12, 20, 28]])
def test_a_scan_whose_slices_get_thicker_is_refused_and_not_split(tmp_path, heights):
    place = {"ImagePositionPatient": lambda index: [0, 0, heights[index]]}
    write_series(tmp_path, phantom()[0], SliceThickness=lambda i: 4 + 3 * (i > 2), **place)
    with pytest.raises(InputError, match="no even grid"):
        open_file(tmp_path)


def test_two_reconstructions_in_one_series_are_two_volumes(tmp_path):
    write_series(tmp_path, phantom()[0])
    write_series(tmp_path, phantom()[0][:3], (0, 0, 5), name="thick{}", SliceThickness=5)
    assert sorted(entry.height // 20 for entry in images_in(tmp_path).values()) == [3, 6]


def test_a_tilted_gantrys_map_has_the_shear_and_a_qform_in_the_slices_plane(tmp_path):
    write_series(tmp_path / "ct", phantom()[0], ImageOrientationPatient=[1, 0, 0, 0, 0.8, -0.6])
    result = segment(tmp_path / "ct", clusters=3)
    result.save(tmp_path / "map")
    header = nibabel.load(tmp_path / "map" / "labels.nii.gz").header
    np.testing.assert_allclose(header.get_sform()[:3, 2], [0, 0, 2.5], atol=1e-5)
    np.testing.assert_allclose(header.get_qform()[:, :2], header.get_sform()[:, :2], atol=1e-5)
    np.testing.assert_allclose(header.get_qform()[:3, 2], [0, -1.5, 2], atol=1e-5)
    assert "tilted" in " ".join(result.notes)
