"""What Slurm's nodes offer, and Dask workers as Slurm jobs."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from swarmseg.core.errors import RunError

_MOST_CORES_FOR_A_JOB = 16
_MB_FOR_EACH_CORE = 1000
_KEYS = "SWARMSEG_KEYS"  # the variable that names the folder of the TLS keys


class Nodes(NamedTuple):
    """The largest nodes of the default partition. A job that asks for more is rejected."""

    cores: int = _MOST_CORES_FOR_A_JOB
    memory_mb: int = sys.maxsize
    all_on_loopback: bool = False


@cache
def nodes() -> Nodes:
    listed = [line.split() for line in _ask("sinfo", "--Node", "--format=%P %c %m %o")]
    default = [node for node in listed if node[0].endswith("*")] or listed
    if not default:
        return Nodes()
    return Nodes(
        min(max(int(node[1]) for node in default), _MOST_CORES_FOR_A_JOB),
        max(int(node[2]) for node in default),
        all(node[3].startswith("127.") for node in listed),
    )


@contextmanager
def start_workers(jobs: int, results: Path, extra_mb: int = 0) -> Iterator[Any]:
    """Dask's own configuration, `jobqueue.slurm`, gives the account, the queue and the rest."""
    import dask
    from dask_jobqueue import SLURMCluster

    from swarmseg.core.parallel import tls

    if not shutil.which("sbatch"):
        raise RunError("`scheduler=slurm` needs Slurm's `sbatch`, which is not on the PATH.")
    given = dask.config.get("jobqueue.slurm")
    cores = given["cores"] or nodes().cores
    memory_mb = min(cores * (_MB_FOR_EACH_CORE + extra_mb), nodes().memory_mb)
    listen = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if nodes().all_on_loopback:
        scheduler["host"] = "127.0.0.1"
        listen.append("--host=127.0.0.1")
    elif not given["interface"]:
        scheduler["host"] = socket.gethostname()
    # dask-jobqueue quotes no path, so the script gets them from the shell, with no word splitting.
    os.environ[_KEYS], logs = str(results / "cache"), results / "logs" / "dask"
    keys = f"{_KEYS}={shlex.quote(os.environ[_KEYS])}; IFS=; set -f"
    logs.mkdir(parents=True, exist_ok=True)
    logging = f"exec >{shlex.quote(str(logs))}/$SLURM_JOB_ID.log 2>&1"
    has_own_log = not given["log-directory"]
    with SLURMCluster(
        cores=cores,
        processes=given["processes"] or cores,
        memory=given["memory"] or f"{memory_mb}MB",
        # Whoever reaches a Dask port can run code, so only holders of this run's key may.
        security=tls.Security.temporary(),
        shared_temp_directory=f"${_KEYS}",
        python=given["python"] or shlex.quote(sys.executable),
        job_extra_directives=[
            *given["job-extra-directives"],
            *["--output=/dev/null"] * has_own_log,
        ],
        job_script_prologue=[*[logging] * has_own_log, *given["job-script-prologue"], keys],
        scheduler_options=scheduler | given["scheduler-options"],
        worker_extra_args=[*listen, *given["worker-extra-args"]],
    ) as cluster:
        _try_job(cluster.job_script())
        cluster.scale(jobs=jobs)
        yield cluster


def is_queued(cluster: Any) -> bool:
    """Whether any of the cluster's jobs still waits or runs."""
    ours = {str(job.job_id) for job in cluster.workers.values()}
    return not ours.isdisjoint(_ask("squeue", "--me", "--format=%i"))


def _try_job(script: str) -> None:
    """dask-jobqueue submits in the background, where a rejection would only be logged."""
    trial = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True)
    if trial.returncode:
        raise RunError(
            f"Slurm rejected the Dask workers' job: {trial.stderr.strip()}\nSet `account` and "
            "`queue` under `jobqueue.slurm` in Dask's configuration. Finished work is kept."
        )


def _ask(command: str, *options: str) -> list[str]:
    if not shutil.which(command):
        return []
    answer = subprocess.run([command, "--noheader", *options], capture_output=True, text=True)
    return answer.stdout.splitlines()
