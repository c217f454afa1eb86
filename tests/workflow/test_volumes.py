import gzip

import nibabel
import numpy as np
import pytest
import tifffile
import zarr

from tests.volumes import SERIES_UID, TURN, affine_of, phantom, write_nifti, write_series
from tests.workflows import DEFAULT_RUN, Project, write_image

VOXELS, CLASSES = phantom()
AFFINE = affine_of([-0.5, 0.8, 2.5], TURN)
VOLUMES = "head", "stack.ome.tif", "t1.nii.gz"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("volumes"))
    write_nifti(project.dataset / "t1.nii.gz", VOXELS, AFFINE)
    write_series(project.dataset / "head", VOXELS)
    sizes = {"PhysicalSizeX": 500, "PhysicalSizeY": 800, "PhysicalSizeZ": 2500}
    tifffile.imwrite(project.dataset / "stack.ome.tif", VOXELS, metadata={"axes": "ZYX"} | sizes)
    write_image(project.dataset / "photo.png")
    truth, wrong = project.folder / "truth", CLASSES.copy()
    wrong[0] = 1
    write_nifti(truth / "t1_gt.nii", wrong, AFFINE)
    write_nifti(truth / "head.nii.gz", wrong, affine_of([-0.5, -0.8, 2.5], origin=(-10, 20, 30)))
    tifffile.imwrite(truth / "stack.tif", wrong)
    project.printed = project.run(truth=truth, memberships=True, polygons=True, zarr=True)
    return project


def test_a_volume_has_one_row_one_label_volume_and_its_classes_in_millilitres(project):
    assert [row["image"] for row in project.table("metrics.csv")] == sorted([*VOLUMES, "photo.png"])
    for name in "head", "t1.nii.gz":
        labels = nibabel.load(project.folder_of(name) / "labels.nii.gz")
        np.testing.assert_array_equal(labels.dataobj, CLASSES.T)
    np.testing.assert_allclose(labels.affine, AFFINE, atol=1e-6)
    stack = tifffile.imread(project.folder_of("stack.ome.tif") / "labels.ome.tif")
    np.testing.assert_array_equal(stack, CLASSES)
    for name in VOLUMES:
        rows = project.table(f"maps/{name}/{DEFAULT_RUN}/classes.csv")
        millilitres = np.bincount(CLASSES.ravel())[1:] / 1000  # a voxel is 1 mm³
        np.testing.assert_allclose([float(row["volume_ml"]) for row in rows], millilitres, 1e-5)
        together = [row for row in project.table("volumes.csv") if row["image"] == name]
        assert [row["volume_ml"] for row in together] == [row["volume_ml"] for row in rows]


@pytest.mark.parametrize("name", VOLUMES)
def test_dice_is_taken_over_the_whole_volume(project, name):
    true = np.concatenate([np.ones_like(CLASSES[:1]), CLASSES[1:]])
    pairs = [(number == CLASSES, true == number) for number in (1, 2, 3)]
    expected = [2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs]
    rows = project.table(f"maps/{name}/{DEFAULT_RUN}/accuracy.csv")
    np.testing.assert_allclose([float(row["dice"]) for row in rows[:3]], expected)


def test_a_stacks_pages_keep_their_own_names_and_files(project):
    for page, expected in enumerate(CLASSES, 1):
        np.testing.assert_array_equal(project.labels(f"stack.ome.tif#{page}"), expected)
    files = {path.name for path in project.folder_of("stack.ome.tif#3").iterdir()}
    assert files >= {"model.json", "classes.csv", "preview.png", "polygons.gpkg", "memberships.tif"}
    rows = project.table(f"maps/stack.ome.tif#3/{DEFAULT_RUN}/classes.csv")
    assert [int(row["pixels"]) for row in rows] == np.bincount(CLASSES[2].ravel())[1:].tolist()


def test_a_niftis_memberships_and_zarr_are_volumes_too(project):
    folder = project.folder_of("t1.nii.gz")
    shares = nibabel.load(folder / "memberships.nii.gz").get_fdata()
    np.testing.assert_array_equal(shares.argmax(axis=3) + 1, CLASSES.T)
    np.testing.assert_allclose(shares.sum(axis=3), 1, 1e-6)
    confidence = nibabel.load(folder / "confidence.nii.gz").get_fdata()
    np.testing.assert_array_equal(confidence, shares.max(axis=3))
    np.testing.assert_array_equal(zarr.open(folder / "labels.zarr")["labels"], CLASSES)
    assert len(list(folder.glob("polygons_*.gpkg"))) == len(CLASSES)


def test_no_detail_of_the_patient_is_in_any_file_name_or_message(project):
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    left = [path for path in files if not {"images", "truth"} & set(path.parts)]
    contents = [(gzip.open if path.suffix == ".gz" else open)(path, "rb").read() for path in left]
    everything = b" ".join([*contents, f"{left} {project.printed}".encode()]).lower()
    assert b"t1.nii.gz" in everything
    for detail in b"zyxwv", b"19010203", SERIES_UID.encode():
        assert detail not in everything


def test_the_pages_that_a_stack_loses_leave_only_the_users_files(tmp_path):
    project = Project(tmp_path)
    project.dataset.mkdir(exist_ok=True)
    path, last = project.dataset / "a.ome.tif", project.folder_of("a.ome.tif#6")
    tifffile.imwrite(path, VOXELS, metadata={"axes": "ZYX"})
    project.run("maps", polygons=True)
    assert (last / "polygons.gpkg").exists()
    (last / "notes.txt").write_text("mine")
    tifffile.imwrite(path, VOXELS[:5], metadata={"axes": "ZYX"})
    project.run("maps")
    assert [file.name for file in last.iterdir()] == ["notes.txt"]
