import pytest

from swarmseg.settings import check_settings
from swarmseg.workflow.planning import resources
from swarmseg.workflow.planning.jobs import with_jobs
from swarmseg.workflow.planning.steps import plan_steps
from swarmseg.workflow.results.plan import Image, Plan, Recipe
from tests.workflows import UTM, call, swarmseg_command, textured, write_image


def planned(sizes, **given):
    """The plan for three-band images of so many pixels, by name."""
    settings = check_settings(given)
    values = settings.model_dump(mode="json")
    images = {name: Image(name, {}, "1", size, 3, 3, False, None) for name, size in sizes.items()}
    steps = plan_steps(values)
    recipes = {"": [Recipe(steps, {}, {})] * 2}
    return with_jobs(Plan(values, steps, recipes, images, settings.runs, {}, None, "."))


def photos(count):
    return {f"{number}.jpg": 481 * 321 for number in range(count)}


def test_ten_thousand_photos_make_few_jobs_and_a_new_one_changes_one():
    before, after = (planned(photos(count)).jobs["refine"] for count in (10_000, 10_001))
    assert len(before) < 200
    assert sorted(name for job in before.values() for name in job.images) == sorted(photos(10_000))
    assert sum(after.get(name) != job for name, job in before.items()) == 1


def test_a_study_does_each_run_once_in_few_jobs():
    plan = planned(photos(2), method="pso,gwo,woa", clusters="3,5", seeds=20)
    jobs = plan.jobs["optimise"].values()
    assert sorted(run for job in jobs for run in job.runs) == sorted(plan.runs)
    assert len(jobs) < 6


def test_a_large_scene_has_its_own_jobs_which_ask_for_more():
    plan = planned(photos(3) | {"scene.tif": 10**10})
    (small, _), (large, job) = sorted(plan.jobs["preprocess"].items())
    assert job.images == ["scene.tif"]
    modest, first, retry = (
        resources.needs(plan, [("preprocess", name)], 4, attempt)
        for name, attempt in ((small, 1), (large, 1), (large, 2))
    )
    assert all(less < more for less, more in zip(modest, first, strict=True))
    assert first.disk_mb > 30_000
    assert retry.mem_mb > first.mem_mb
    assert retry.runtime > first.runtime


@pytest.mark.parametrize(
    ("n_jobs", "present", "threads"), [(1, 16, 16), (8, 16, 2), (100, 16, 1), (100, 2, 8)]
)
def test_jobs_share_sixteen_cores_without_crowding_a_smaller_machine(n_jobs, present, threads):
    assert resources.share_of_cores(n_jobs, 16, present) == threads


def test_inspect_describes_each_image_and_writes_nothing(tmp_path):
    write_image(tmp_path / "images/scene.tif", textured(64), nodata=0, **UTM)
    (tmp_path / "images/empty.png").touch()
    before = set(tmp_path.rglob("*"))
    printed = call(swarmseg_command("inspect", "images"), tmp_path, status=1)
    for fact in ("64 x 64", "bands: 4", "nodata: 0", "EPSG:32631", "1 cannot be read", "Disk"):
        assert fact in printed
    assert set(tmp_path.rglob("*")) == before
