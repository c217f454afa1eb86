"""`swarmseg view`: serve the viewer on loopback until it is interrupted."""

import asyncio
import errno
import os
import signal
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from swarmseg.core.errors import RunError
from swarmseg.core.progress import say
from swarmseg.workflow.viewer.results import Results
from swarmseg.workflow.viewer.server import Viewer

_HOST = "127.0.0.1"
_LARGEST_REQUEST = 2**24  # bytes


def view(folder: Path, port: int, opens_browser: bool) -> None:
    viewer = Viewer(Results(folder))
    with suppress(OSError):
        os.chdir(viewer.results.work.plan.start_folder)  # a VRT may name its sources from there
    try:
        asyncio.run(_serve(viewer, port, opens_browser))
    finally:
        if viewer.rerun:
            viewer.rerun.stop()


async def _serve(viewer: Viewer, port: int, opens_browser: bool) -> None:
    try:
        sockets = bind_sockets(port, _HOST)
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"fails ({error.strerror})"
        raise RunError(f"Port {port} {cause}. Choose another, or leave `--port` out.") from None
    HTTPServer(viewer, max_body_size=_LARGEST_REQUEST).add_sockets(sockets)
    viewer.finish_stopped_save()
    stopped = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stopped.set)

    site = f"http://{_HOST}:{sockets[0].getsockname()[1]}/"
    say("The viewer is at this address. Ctrl-C stops it.")
    print(f"{site}?token={viewer.token}", flush=True)
    if opens_browser:
        Thread(target=webbrowser.open, args=[f"{site}?ticket={viewer.ticket}"], daemon=True).start()
    await stopped.wait()
