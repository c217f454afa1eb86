"""The same maps from every scheduler. `.ci/slurm start` gives the Slurm tests their cluster."""

import os
import re
import signal
import socket
import subprocess
import time

import pytest
from distributed import Client, LocalCluster

from tests.workflows import CHECKOUT, UTM, Project, textured, write_image

SLURM = ["--profile", CHECKOUT / "profiles/slurm", "--slurm-status-command", "squeue"]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("local"))
    write_image(project.dataset / "scene.tif", textured(1300), nodata=0, **UTM)
    project.run("maps")
    return project


@pytest.fixture
def other(local, tmp_path):
    return Project(tmp_path, dataset=local.dataset, results="my out, 2")


def test_processes_give_the_local_maps(local, other):
    other.run("maps", scheduler="processes", tile=512)
    assert other.map_bytes() == local.map_bytes()


def test_a_worker_killed_midway_costs_only_its_tiles(local, other):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster):
        command = other.command("maps", scheduler=cluster.scheduler_address, tile=64)
        with subprocess.Popen(command, cwd=other.folder, stderr=subprocess.PIPE, text=True) as run:
            while not any(other.results.glob("cache/pixels/*/image.zarr/pixels/c/0/4")):
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.005)
            victim = cluster.workers[0].pid
            os.kill(victim, signal.SIGKILL)
            assert not any(other.results.glob("cache/jobs/preprocess/*"))
            printed = run.communicate()[1]
        assert run.returncode == 0, printed
        assert cluster.scheduler.n_tasks > 21 * 21
    assert other.map_bytes() == local.map_bytes()


def test_an_unreachable_scheduler_gets_one_message(other):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        printed = other.run(scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}", status=1)
    assert printed.count("Cannot reach the Dask scheduler") == 1


def test_cluster_jobs_ask_for_the_configured_threads_whatever_this_machine_has(other):
    printed = other.run("maps", "--dry-run", *SLURM, "--set-threads", "refine=96", cores=None)
    asked = re.search(r"threads: 96\n +resources: (.*)", printed)[1]
    assert {"mem_mb", "disk_mb", "runtime"} <= set(re.findall(r"(\w+)=\d", asked))


def test_slurm_gives_the_local_maps(slurm, local, other):
    assert other.run("maps", *SLURM, cores=None).count("submitted with SLURM jobid") == 1
    assert other.map_bytes() == local.map_bytes()


def test_dask_workers_on_slurm_give_the_local_maps(slurm, local, other):
    other.run("maps", scheduler="slurm", workers=1, tile=512)
    assert len({path.stem for path in other.results.glob("logs/dask/*")}) == 1
    assert other.map_bytes() == local.map_bytes()


def test_a_rejected_job_gets_slurm_s_reason(slurm, other, monkeypatch):
    monkeypatch.setenv("DASK_JOBQUEUE__SLURM__QUEUE", "nowhere")
    assert "nvalid partition" in other.run("maps", scheduler="slurm", status=1)
    partition = ["--default-resources", "slurm_partition=nowhere"]
    assert "nvalid partition" in other.run("maps", *SLURM, *partition, cores=None, status=1)
