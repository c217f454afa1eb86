"""Most tests run a small kernel in new processes, from a copy of the package that they edit."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swarmseg
from swarmseg.kernels.compiling import kernel_sources

KERNEL = """
from swarmseg.kernels.compiling import kernel
from swarmseg.kernels.step import STEP

@kernel
def add(x):
    return x + STEP
"""
SCRIPT = """
import pickle, sys
from swarmseg.maps.adding import add
assert pickle.loads(pickle.dumps(add)) is add
print(add(eval(sys.argv[1])), len(add.stats.cache_misses))
"""
# Each rename waits, so that both processes would read numba's index before either replaces it.
SLOW_DISK = """
import sys, time
sys.addaudithook(lambda event, _: event == "os.rename" and time.sleep(0.5))
STEP = 1
"""


class Install:
    def __init__(self, folder):
        self.folder, self.package = folder, folder / "swarmseg"
        (self.package / "kernels").mkdir(parents=True)
        (self.package / "maps").mkdir()
        for name in ["__init__", "kernels/compiling"]:
            shutil.copy(Path(swarmseg.__file__).parent / f"{name}.py", self.package / f"{name}.py")
        (self.package / "maps/adding.py").write_text(KERNEL)
        (self.package / "kernels/step.py").write_text("STEP = 1\n")
        (folder / "tmp").mkdir()
        self.places = {"XDG_CACHE_HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp")}

    def start(self, argument="1"):
        return subprocess.Popen(
            [sys.executable, "-B", "-c", SCRIPT, argument],
            cwd=self.folder,
            env=os.environ | self.places | {"NUMBA_CACHE_DIR": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self):
        return outcome(self.start())


def outcome(process):
    """What the kernel returned, and whether it was compiled."""
    out, messages = process.communicate()
    assert process.returncode == 0, messages
    result, n_compiled = out.split()
    assert messages.count("compiling") == int(n_compiled)
    return result, "compiling" in messages


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_a_kernel_is_compiled_again_only_if_a_source_changes(install):
    assert install.run() == ("2", True)
    assert install.run() == ("2", False)
    (install.package / "kernels/step.py").write_text("STEP = 5\n")
    assert install.run() == ("6", True)


def test_compiled_code_uses_only_names_from_the_files_that_key_its_cache():
    root, n_uses = Path(swarmseg.__file__).parents[1], 0
    for layer in ("kernels", "model", "maps", "metrics"):
        sources = kernel_sources(layer)
        for path in sources:
            body = ast.parse(path.read_text()).body
            homes = {
                alias.asname or alias.name: root / f"{node.module.replace('.', '/')}.py"
                for node in body
                if isinstance(node, ast.ImportFrom) and node.module.startswith("swarmseg")
                for alias in node.names
            }
            for node in body:
                if {"kernel", "inline"} & set(
                    map(ast.unparse, getattr(node, "decorator_list", []))
                ):
                    used = {getattr(part, "id", None) for part in ast.walk(node)} & set(homes)
                    assert {homes[name] for name in used} <= set(sources), (path, node.name)
                    n_uses += len(used)
    assert n_uses > 100


def test_processes_that_save_at_once_keep_their_signatures_apart(install):
    (install.package / "kernels/step.py").write_text(SLOW_DISK)
    for process in [install.start("1"), install.start("0.5")]:
        outcome(process)
    assert [outcome(install.start(x)) for x in ("1", "0.5")] == [("2", False), ("1.5", False)]


def test_an_install_that_cannot_be_written_keeps_its_kernels_elsewhere(install):
    (install.package / "kernels/__pycache__").touch()  # a file in the way stops even root
    install.run()
    assert list((install.folder / "home").rglob("*.nbc"))
    shutil.rmtree(install.folder / "home")
    (install.folder / "home").touch()
    assert install.run() == ("2", True)
    assert install.run() == ("2", False)
    (private,) = (install.folder / "tmp").iterdir()
    private.chmod(0o777)  # now others could have put code there
    assert install.run() == ("2", True)
