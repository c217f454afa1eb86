import compileall
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_sessionstart():
    """Where Python is told to write no bytecode, every job would compile its imports again."""
    compileall.compile_dir(Path(__file__).parents[1] / "swarmseg", quiet=2)


def pytest_xdist_auto_num_workers():
    """One more than the cores, as many tests wait for a cluster, a server or a browser."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    """Start the slow files first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not {"workflow", "papers"} & set(item.nodeid.split("/")))


@pytest.fixture(scope="session")
def shared_data():
    """Real images that are kept beside the checkout, not in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real images in ../shared/data")
    return folder


@pytest.fixture
def slurm():
    if not shutil.which("sinfo") or subprocess.run(["sinfo"], capture_output=True).returncode:
        pytest.skip("needs a running Slurm")
