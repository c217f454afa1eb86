"""The viewer's server. It serves no file: only its page, and what it works out from the results."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
from tornado.ioloop import IOLoop
from tornado.web import Application, HTTPError, RequestHandler

from swarmseg.core.errors import InputError, SwarmsegError, explain
from swarmseg.core.files import read_json, write_json
from swarmseg.io.tables import clean_text
from swarmseg.report.rendering import environment
from swarmseg.workflow.results.repeating import rerun_command
from swarmseg.workflow.stages.work import StepFailed, Work
from swarmseg.workflow.viewer.describing import describe_image, describe_place, draw_spectrum
from swarmseg.workflow.viewer.legends import ConflictError, describe_map, save_legend
from swarmseg.workflow.viewer.pixels import ImagePixels, Picks, tile_picks
from swarmseg.workflow.viewer.rerun import Rerun
from swarmseg.workflow.viewer.results import Results, ShownMap

if TYPE_CHECKING:
    from swarmseg.workflow.viewer.teaching import Teaching

Changes = dict[tuple[int, int], str | None]  # classes by row and column
_LONGEST_NAME = 200
_LOOPBACK = ("127.0.0.1", "localhost")  # at any port, as an SSH tunnel may change that
_REFUSAL = "Open the whole address that `swarmseg view` printed, with its token."


class Viewer(Application):
    def __init__(self, results: Results) -> None:
        self.results, self.token = results, secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so that gets a token that works once.
        self.ticket: str | None = secrets.token_urlsafe(24)
        self.rerun: Rerun | None = None
        self._saving = Lock()
        self._teaching, self._opening = lru_cache(1)(_start_teaching), Lock()
        routes = [("/", Page), ("/([a-z]+)", Route)]
        super().__init__(routes, default_handler_class=Guarded, log_function=lambda _: None)

    @property
    def is_running(self) -> bool:
        return bool(self.rerun and self.rerun.is_running)

    def update_results(self, changes: dict[str, Any], first: Callable[[], Any] = dict) -> None:
        """Do `first`, and start the last command again with these settings changed."""
        layout = self.results.layout
        with self._saving:
            if self.is_running:
                raise InputError("The maps are being updated. Save again when that has ended.")
            first()
            write_json(layout.unfinished_save, changes)
            self.rerun = Rerun(*rerun_command(layout, changes))

    def teaching(self, key: str) -> tuple["Teaching", str]:
        """Return what teaches an image, and that image's name."""
        name, work = self.results.find(key)
        if work is not self.results.work:
            raise InputError("An earlier command mapped this image. To teach it, give that again.")
        with self._opening:
            return self._teaching(work), name

    def finish_stopped_save(self) -> None:
        with suppress(FileNotFoundError):
            self.update_results(read_json(self.results.layout.unfinished_save))


class Guarded(RequestHandler):
    application: Viewer

    def set_default_headers(self) -> None:
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.set_header("Cache-Control", "no-store")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Referrer-Policy", "same-origin")
        self.set_header("Cross-Origin-Resource-Policy", "same-origin")

    def prepare(self) -> None:
        """The Host check stops DNS rebinding, and the Origin check other sites' pages."""
        request, viewer = self.request, self.application
        own = f"http://{request.host}"
        is_local = "Host" in request.headers and request.host_name in _LOOPBACK
        if not is_local or request.headers.get("Origin", own) != own:
            self.refuse(403, _REFUSAL)
        elif viewer.ticket and self._was_given("ticket", viewer.ticket):
            viewer.ticket = None
            self.redirect(f"/?token={viewer.token}")
        elif not self._was_given("token", viewer.token):
            self.refuse(403, _REFUSAL)

    def get(self) -> Any:
        raise HTTPError(404)

    def refuse(self, status: int, message: str) -> None:
        self.set_status(status)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(message.encode(errors="backslashreplace"))

    def write_error(self, status_code: int, **_: Any) -> None:
        fault = "swarmseg failed; its terminal has the details."
        self.refuse(status_code, fault if status_code == 500 else "That request is not understood.")

    async def answer(self, work_out: Callable[[], Any]) -> None:
        """Off the event loop, so that a slow tile holds up no other request."""
        try:
            content = await IOLoop.current().run_in_executor(None, work_out)
        except StepFailed as failed:
            self.refuse(400, failed.args[1])
        except (SwarmsegError, OSError) as error:
            status = 409 if isinstance(error, ConflictError) else 400
            self.refuse(status, explain(error).removeprefix("swarmseg: "))
        else:
            if not isinstance(content, bytes):
                self.set_header("Content-Type", "application/json")
            self.finish(content if isinstance(content, bytes) else json.dumps(content))

    def shown(self) -> ShownMap:
        return self.application.results.map(*map(self.get_query_argument, ("image", "run")))

    def _was_given(self, name: str, secret: str) -> bool:
        given = self.request.query_arguments.get(name, [b""])[0]
        return secrets.compare_digest(given, secret.encode())


class Page(Guarded):
    def get(self) -> None:
        nonce = secrets.token_urlsafe(16)
        self.set_header("Content-Type", "text/html; charset=utf-8")
        self.set_header(
            "Content-Security-Policy",
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; "
            "img-src data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'",
        )
        self.finish(environment().get_template("viewer.html").render(nonce=nonce))


class Route(Guarded):
    """GET changes nothing. POST takes JSON, and writes the legend or an answer, or starts a run."""

    async def get(self, name: str) -> None:  # type: ignore[override]
        viewer = self.application
        answers: dict[str, Callable[[], Any]] = {
            "images": self._images,
            "image": lambda: describe_image(viewer.results, self.get_query_argument("image")),
            "map": lambda: describe_map(self.shown()),
            "place": lambda: describe_place(self.shown(), *self._pixel()),
            "memberships": lambda: self.shown().memberships(*self._pixel()),
            "picture": self._picture,
            "labels": self._labels,
            "lessons": self._lessons,
            "question": self._question,
            "guess": self._guess,
            "preview": self._preview,
            "check": self._check,
            "spectrum": lambda: {"chart": draw_spectrum(self._image(), *self._pixel())},
            "progress": lambda: viewer.rerun.progress() if viewer.rerun else {"is_running": False},
        }
        if name not in answers:
            raise HTTPError(404)
        await self.answer(answers[name])

    async def post(self, name: str) -> None:
        actions: dict[str, Callable[[], Any]] = {
            "legend": self._save_legend,
            "lessons": lambda: self._lessons(self._changes()),
            "train": self._train,
            "sample": self._draw_sample,
            "check": lambda: self._check(self._changes()),
            "estimate": self._estimate,
        }
        if name not in actions:
            raise HTTPError(404)
        await self.answer(actions[name])

    def _images(self) -> dict[str, Any]:
        images = self.application.results.images()
        listed = [{"id": key, "name": name} for key, name in images.items()]
        return {"images": listed, "is_running": self.application.is_running}

    def _picture(self) -> bytes:
        image = self._image()
        bands = [_whole(band) for band in self.get_query_argument("bands").split(",")]
        if len(bands) != 3 or max(bands) >= image.info.n_bands:
            raise InputError("Choose three of the image's bands.")
        return self._as_tile(image.colours(self._picks(), bands))

    def _labels(self) -> bytes:
        """As numbers, which the page colours: that shows an edit before it is saved."""
        return self._as_tile(self.shown().pixels.read(self._picks()))

    def _lessons(self, changes: Changes | None = None) -> dict[str, Any]:
        teaching, image = self._teaching()
        if changes:
            teaching.answers(image).write(changes)
        return teaching.describe(image)

    def _question(self) -> list[int] | None:
        teaching, image = self._teaching()
        return teaching.question(image)

    def _guess(self) -> dict[str, Any]:
        (teaching, image), pixel = self._teaching(), self._pixel()
        chances, means = teaching.guess(image, *pixel)
        return {"chances": chances, "chart": draw_spectrum(self._image(), *pixel, means)}

    def _preview(self) -> bytes:
        teaching, image = self._teaching()
        return self._as_tile(teaching.tile(image, self._image(), self._picks()))

    def _train(self) -> None:
        teaching, image = self._teaching()
        if not (learnt := teaching.learnt(image)).model:
            raise InputError(" ".join(learnt.notes) or "Label two classes or more first.")
        self.application.update_results(teaching.changed_settings)

    def _draw_sample(self) -> None:
        from swarmseg.workflow.viewer.checking import draw_new_sample

        size = self._sent(lambda sent: _whole(str(sent["size"])))
        draw_new_sample(self.shown(), size)

    def _check(self, changes: Changes | None = None) -> dict[str, Any]:
        from swarmseg.workflow.viewer.checking import describe_check, sample_of

        if changes:
            sample_of(self.shown()).write(changes, is_sample=True)
        return describe_check(self.shown())

    def _estimate(self) -> None:
        from swarmseg.workflow.viewer.checking import sample_of

        self.application.update_results({"truth": str(sample_of(self.shown()).path)})

    def _save_legend(self) -> None:
        version = self._sent(lambda sent: sent["version"])
        edits = self._sent(lambda sent: {int(n): dict(x) for n, x in sent["edits"].items()})
        self.application.update_results({}, lambda: save_legend(self.shown(), version, edits))

    def _changes(self) -> Changes:
        """Read the rows, columns and classes that were sent."""
        info = self._image().info

        def read(row: int, column: int, name: str | None) -> tuple[tuple[int, int], str | None]:
            pixel = range(info.height).index(row), range(info.width).index(column)
            return pixel, None if name is None else clean_text(name)[:_LONGEST_NAME]

        return self._sent(lambda sent: dict(read(*change) for change in sent["changes"]))

    def _sent(self, read: Callable[[Any], Any]) -> Any:
        try:
            return read(json.loads(self.request.body))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise HTTPError(400) from None

    def _teaching(self) -> tuple["Teaching", str]:
        return self.application.teaching(self.get_query_argument("image"))

    def _image(self) -> ImagePixels:
        return self.application.results.image(self.get_query_argument("image"))

    def _as_tile(self, values: np.ndarray) -> bytes:
        """Bare values: on loopback, packing them would take longer than all the rest."""
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Tile-Width", values.shape[1])
        return values.tobytes()

    def _picks(self) -> Picks:
        return tile_picks(self._image().info, *self._numbers("slice", "level", "x", "y"))

    def _pixel(self) -> tuple[int, int]:
        info = self._image().info
        index, row, column = self._numbers("slice", "row", "column")
        row += index * info.slice_height
        if row >= info.height or column >= info.width:
            raise InputError("That lies outside the image.")
        return row, column

    def _numbers(self, *names: str) -> list[int]:
        return [_whole(self.get_query_argument(name)) for name in names]


def _start_teaching(work: Work) -> "Teaching":
    from swarmseg.workflow.viewer.teaching import Teaching

    return Teaching(work)


def _whole(text: str) -> int:
    if not text.isdecimal() or len(text) > 12:
        raise HTTPError(400)
    return int(text)
