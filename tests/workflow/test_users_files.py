"""Whatever happened before, a run gives a fresh run's outputs, and loses nothing of the user's."""

import random
import shutil

from tests.workflows import UTM, Project, call, swarmseg_command, textured, write_image

CHOICES = {
    "bands": [None, "1,2", "2,3,4"],
    "majority": [None, 3],
    "model": [None, "shared"],
    "polygons": [None, True],
    "scale": ["none", "zscore"],
}
EDITABLE = ["maps/*/*/classes.csv", "maps/*/*/labels.tif.aux.xml", "maps/*/*/*.gpkg", "*.csv"]


def everything(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def outputs(project):
    files = (file for file in project.results.glob("maps/*/*/*") if ".edited" not in file.name)
    return {file.relative_to(project.results): file.read_bytes() for file in files}


def test_a_random_history_ends_in_a_fresh_run_s_outputs_with_every_edit_kept(project):
    rng, settings, edits = random.Random(4), {"metrics": "psnr", "figure": False}, []
    for seed, name in enumerate("ab"):
        write_image(project.dataset / f"{name}.tif", textured(48, seed=seed), nodata=0, **UTM)
    for turn, target in enumerate(["maps", "all", "maps"]):
        settings |= {key: rng.choice(values) for key, values in CHOICES.items()}
        project.run(target, **settings)
        files = sorted(file for pattern in EDITABLE for file in project.results.glob(pattern))
        for file in rng.sample([file for file in files if ".edited" not in file.name], 2):
            edits.append(f"<!-- edit {len(edits)} -->".encode())
            file.write_bytes(file.read_bytes() + edits[-1])
        if turn == 1:
            shutil.rmtree(project.results / "cache")
    assert not (project.results / "report.html").exists()
    assert not list(project.results.glob("maps/*/*/classes.csv"))

    settings |= {"bands": "1,4", "model": "per-image"}
    fresh = Project(project.folder, results="fresh")
    for each in (project, fresh):
        each.run(**settings)
    assert outputs(project) == outputs(fresh)
    untimed = [[row | {"seconds": 0} for row in x.table("metrics.csv")] for x in (project, fresh)]
    assert untimed[0] == untimed[1]
    kept = [file.read_bytes() for file in project.results.rglob("*.edited*")]
    assert all(any(edit in content for content in kept) for edit in edits)
    assert all(b"<!-- edit" in content for content in kept)


def test_a_dry_run_changes_nothing(project):
    write_image(project.dataset / "a.tif")
    project.run("maps")
    write_image(project.dataset / "b.tif")
    before = everything(project.results)
    assert "rule refine" in project.run("--dry-run", bands=1)
    run = swarmseg_command("run", "images", "--out", "out", "--dry-run")
    assert "rule refine" in call(run, project.folder)
    assert everything(project.results) == before
