import errno
import fcntl
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from swarmseg.core.layout import Layout
from swarmseg.workflow.results.locks import claim, mark_working
from tests.rasters import stripes
from tests.workflows import UTM, Project, rules_run, textured, write_image


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset": "nowhere"}, "nowhere"),
        ({"dataset": "empty"}, "no image"),
        ({"clustres": 4}, "Did you mean `clusters`?"),
        ({"results": "images"}, "Choose another `results` folder"),
        ({"results": "theirs"}, "was not written by swarmseg"),
        ({"results": "theirs/metrics.csv"}, "is a file"),
        ({"cores": "0"}, "at least 1"),
        ({"model": "missing.json"}, "Cannot read the model"),
    ],
)
def test_a_mistake_gets_one_message_before_any_job(project, settings, message):
    write_image(project.dataset / "a.tif")
    for folder in ("empty", "theirs"):
        (project.folder / folder).mkdir()
    (project.folder / "theirs/metrics.csv").write_text("their own")
    printed = project.run(status=1, **settings)
    assert printed.count("swarmseg: ") == 1
    assert message in printed.splitlines()[-1]
    assert "rule " not in printed
    assert not project.results.exists()


def test_bad_files_are_listed_and_the_others_finish(project):
    write_image(project.dataset / "good.tif")
    (project.dataset / "empty.tif").touch()
    whole = write_image(project.dataset / "cut.tif", textured(200)).read_bytes()
    (project.dataset / "cut.tif").write_bytes(whole[: len(whole) // 2])
    extreme = textured(40).astype(float)
    write_image(project.dataset / "faint.tif", extreme * 1e-200)
    extreme[1, 30, 30] = -1.7e308
    write_image(project.dataset / "huge.tif", extreme)
    for target in ("maps", "all", "all"):
        printed = project.run(target, status=1)
        skipped = [row["image"] for row in project.table("skipped.csv")]
        assert skipped == ["cut.tif", "empty.tif", "faint.tif", "huge.tif"]
        assert "100%" not in printed
        assert "give it as `nodata`" in printed
        assert printed.count("cut.tif") == 1
    assert [row["image"] for row in project.table("metrics.csv")] == ["good.tif"]
    assert "cut.tif" in (project.results / "report.html").read_text()


def test_empty_and_plain_images_are_no_error(project):
    write_image(project.dataset / "void.tif", np.zeros((1, 8, 8), np.uint8), nodata=0)
    write_image(project.dataset / "two.tif", stripes([50, 90], n_bands=5, noise=0)[0])
    write_image(project.dataset / "dot.tif", np.ones((3, 1, 1), np.float32))
    project.run(clusters=5)
    assert project.table("skipped.csv") == [
        {"image": "void.tif", "reason": "It has no valid pixel."}
    ]
    found = {row["image"]: (row["clusters"], row["psnr"]) for row in project.table("metrics.csv")}
    assert found == {"dot.tif": ("1", "inf"), "two.tif": ("2", "inf")}
    assert "Nothing to be done" in project.run(clusters=5)


def test_a_method_that_cannot_apply_is_refused_for_that_image_alone(project):
    write_image(project.dataset / "colour.tif")
    write_image(project.dataset / "grey.tif", stripes([40, 120, 200], n_bands=1)[0])
    assert "band" in project.run("maps", method="exact", status=1)
    assert project.labels("grey.tif", "exact_k3_seed0").max() == 3


def test_a_second_run_on_one_folder_is_refused(project):
    write_image(project.dataset / "a.tif")
    with claim(Layout(project.results)):
        assert "Another swarmseg run" in project.run(status=1)


def test_a_file_system_without_locks_is_no_obstacle(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with claim(Layout(tmp_path)) as lock, mark_working(Layout(tmp_path)):
        assert not lock.closed


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("clean"))
    write_image(project.dataset / "scene.tif", textured(1200), nodata=0, **UTM)
    project.run("maps", tile=64)
    return project


@pytest.mark.parametrize(
    ("moment", "with_jobs"),
    [
        ("cache/pixels/*/image.zarr/pixels/c/0/2", True),
        ("cache/jobs/preprocess/*.done", True),
        ("maps/*/*/legend.csv", True),
        ("cache/pixels/*/image.zarr/pixels/c/0/2", False),
    ],
)
def test_a_killed_run_resumes_to_the_clean_run_s_maps(clean, tmp_path, moment, with_jobs):
    project = Project(tmp_path, dataset=clean.dataset)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = project.command("maps", tile=64, is_cold=True)  # a stand-in dies with its jobs
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **quiet) as run:
        while not any(project.results.glob(moment)):
            assert run.poll() is None, "the run ended before the moment came"
            time.sleep(0.002)
        (os.killpg if with_jobs else os.kill)(run.pid, signal.SIGKILL)
    project.run("maps", tile=64)
    assert project.map_bytes() == clean.map_bytes()
    assert not list(project.results.glob("maps/**/.*"))


def _flip_a_byte_unseen(chunk):
    was, content = chunk.stat(), bytearray(chunk.read_bytes())
    content[100] ^= 0xFF
    chunk.write_bytes(content)
    os.utime(chunk, ns=(was.st_atime_ns, was.st_mtime_ns))


@pytest.mark.parametrize("damage", [os.unlink, _flip_a_byte_unseen])
def test_a_damaged_cache_never_gives_a_wrong_map(clean, tmp_path, damage):
    project = Project(tmp_path, dataset=clean.dataset)
    shutil.copytree(clean.results, project.results)
    shutil.rmtree(project.results / "maps")
    damage(next(project.results.glob("cache/pixels/*/image.zarr/pixels/c/0/9/9")))
    if damage is _flip_a_byte_unseen:
        assert "Run the same command again" in project.run("maps", tile=64, status=1)
    project.run("maps", tile=64)
    assert project.map_bytes() == clean.map_bytes()


@pytest.fixture
def on_small_disk(clean, tmp_path):
    project = Project(tmp_path, dataset=clean.dataset)
    project.results.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", project.results]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield project
    subprocess.run(["umount", project.results], check=True)


def _fill(folder, but):
    (folder / "ballast").write_bytes(bytes(shutil.disk_usage(folder).free - but))


def test_a_cache_that_cannot_fit_is_refused_before_any_job(on_small_disk):
    _fill(on_small_disk.results, but=5_000_000)
    printed = on_small_disk.run(status=1)
    assert "The cache needs" in printed
    assert not rules_run(printed)


def test_a_full_disk_ends_in_a_message_and_the_run_resumes(clean, on_small_disk):
    project = on_small_disk
    project.run("maps", tile=64)
    shutil.rmtree(project.results / "maps")
    _fill(project.results, but=100_000)
    assert "is full" in project.run("maps", tile=64, status=1)
    assert not list(project.results.glob("maps/**/labels.tif"))
    (project.results / "ballast").unlink()
    project.run("maps", tile=64)
    assert project.map_bytes() == clean.map_bytes()


@pytest.mark.parametrize("step", [{"polygons": True}, {"sieve": 9}])
def test_a_disk_that_fills_under_a_library_is_named_once(on_small_disk, step):
    project = on_small_disk
    project.run("maps", preset="none", tile=64)
    _fill(project.results, but=300_000)
    assert project.run("maps", preset="none", tile=64, status=1, **step).count("is full") == 1
