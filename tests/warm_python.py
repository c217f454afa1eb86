"""A stand-in for `python -m MODULE` whose imports are done already.

A small workflow spends nine tenths of its time on imports, in four processes. So a server imports
once, and forks for each command. The fork gets the command's arguments, folder, environment and
streams, and its jobs start in the same way. Tests of the start itself use the real interpreter.
"""

import marshal
import os
import signal
import socket
import sys

_WARM_MODULES = ("snakemake", "swarmseg", "swarmseg.cli.stage")
_IMPORTED = """
    snakemake.cli snakemake.workflow snakemake_executor_plugin_slurm swarmseg.cli.main
    swarmseg.cli.run swarmseg.workflow.planning.session swarmseg.workflow.stages.job
    swarmseg.workflow.stages.preprocess swarmseg.workflow.stages.refine
    swarmseg.workflow.stages.evaluate swarmseg.workflow.stages.report swarmseg.maps.map_figure
    swarmseg.pipeline.teaching swarmseg.metrics.fsim swarmseg.io.readers.formats.gdal
    swarmseg.io.vectors matplotlib.backends.backend_pdf matplotlib.backends.backend_agg
"""


def serve(folder):
    """Write the program `python` into the folder, and return only in a fork for one command."""
    import gc
    from importlib import import_module
    from pathlib import Path
    from select import select

    for name in _IMPORTED.split():
        import_module(name)
    _map_a_scene(Path(folder))
    gc.freeze()
    program = Path(folder, "python")
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" "{folder}" "$@"\n')
    program.chmod(0o700)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as listener:
        print(program, flush=True)
        while listener in select([listener, sys.stdin], [], [])[0]:  # until the tests end
            with listener.accept()[0] as connection:
                if not os.fork():
                    _fork_and_report(connection)
                    sys.executable = str(program)
                    return _take_over(connection)
    sys.exit()


def _map_a_scene(folder):
    """This loads the usual kernels and fonts."""
    from swarmseg import segment
    from tests.workflows import UTM, textured, write_image

    for scene in ({}, UTM):
        pixels = textured(32) if scene else None
        result = segment(write_image(folder / "a.tif", pixels, **scene), clusters=3)
        assert result.scores
        result.save(folder / "map")


def _fork_and_report(connection):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if child := os.fork():
        from threading import Thread

        Thread(target=_kill_with_client, args=(connection, child), daemon=True).start()
        connection.send(marshal.dumps(child))
        connection.send(marshal.dumps(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
        os._exit(0)


def _kill_with_client(connection, child):
    """A client cannot pass SIGKILL on, but its connection ends with it."""
    import select

    watch = select.poll()
    watch.register(connection, select.POLLHUP)
    watch.poll()
    os.killpg(child, signal.SIGKILL)


def _take_over(connection):
    """Become the process that the client stands for, and return the module to run."""
    os.setsid()
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    with connection.makefile("rb") as request:
        sys.argv, folder, environment, first_paths = marshal.load(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = first_paths
    return sys.argv[0]


def ask(folder, arguments):
    """Have the server run a command, pass signals on to it, and return its exit status."""
    is_safe = arguments[0] == "-P"
    option, *words = arguments[is_safe:]
    if option != "-m" or words[0] not in _WARM_MODULES:
        os.execv(sys.executable, [sys.executable, *arguments])
    here = os.getcwd()  # noqa: PTH109 - the client imports as little as it can
    paths = [here] * (not is_safe) + os.environ.get("PYTHONPATH", "").split(":")
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(f"{folder}/socket")
    socket.send_fds(connection, [b"."], [0, 1, 2])
    connection.sendall(marshal.dumps([words, here, {**os.environ}, [*filter(None, paths)]]))
    answers = connection.makefile("rb")
    child = marshal.load(answers)
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda number, _: os.killpg(child, number))
    return marshal.load(answers)


def run_forks(folder):
    import atexit
    import runpy

    @atexit.register  # it runs last
    def leave():
        """Taking the interpreter apart would copy every page that the fork shares."""
        sys.stdout.flush()
        os._exit(status)

    status = 1
    try:
        runpy.run_module(serve(folder), run_name="__main__", alter_sys=True)
        status = 0
    except SystemExit as stop:
        status = 1 if isinstance(stop.code, str) else int(stop.code or 0)
        raise


if __name__ == "__main__":
    sys.exit(ask(sys.argv[1], sys.argv[2:]) if sys.argv[2:] else run_forks(sys.argv[1]))
