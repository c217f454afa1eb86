"""An image on a server, of which GDAL fetches only the blocks that are read."""

import copy
import os
from contextlib import suppress
from functools import partial

import rasterio
from rasterio.session import DummySession

from swarmseg.core.errors import InputError
from swarmseg.core.tiles import Window
from swarmseg.core.urls import admitted
from swarmseg.io.readers.decoder import Decoded
from swarmseg.io.readers.formats import format_by_signature
from swarmseg.io.readers.formats.gdal import GdalDecoder, open_dataset
from swarmseg.io.remote import fetching

_DRIVERS = ("GTiff", "JP2OpenJPEG")  # never a VRT, which could name any other file
_DEFAULTS = {  # the user's environment overrules these
    "GDAL_HTTP_MAX_RETRY": "2",
    "GDAL_HTTP_RETRY_DELAY": "0.1",
    "GDAL_HTTP_CONNECTTIMEOUT": str(fetching.CONNECT_SECONDS),
    "GDAL_HTTP_LOW_SPEED_TIME": str(fetching.READ_SECONDS),
    "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
    "CPL_VSIL_CURL_CACHE_SIZE": str(96 * 2**20),  # holds what a first look has fetched
}
_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # no sidecar is asked for
    "GDAL_HTTP_MULTIRANGE": "SERIAL",  # only such requests are retried, and shared among threads
    "GDAL_NUM_THREADS": "1",
}
_cached_versions: dict[str, str] = {}  # by path: the version of which GDAL may hold parts


class RemoteDecoder(GdalDecoder):
    def __init__(self, address: str) -> None:
        self._url = url = admitted(address)
        self._state = fetching.state_of(url)
        found = format_by_signature(self._state.start)
        if not found or found.driver not in _DRIVERS:
            is_page = self._state.start.lstrip().startswith(b"<")
            raise InputError(
                f"{url} is neither a TIFF nor a JPEG 2000 image, nor a STAC item."
                + " It may be a page that asks you to log in." * is_page
            )
        is_s3, self._driver = url.whole.startswith("s3://"), found.driver
        self._path = f"/vsis3/{url.whole[5:]}" if is_s3 else f"/vsicurl/{url.whole}"
        self._forget_other_versions()
        fetching.persist(url, partial(super().__init__, self._path, found.driver), self._forget)

    def read(self, window: Window, bands: list[int]) -> Decoded:
        self._forget_other_versions()  # a worker may have outlived an earlier run
        return fetching.persist(self._url, partial(super().read, window, bands), self._reopen)

    def _environment(self) -> rasterio.Env:
        """With an ETag, the server refuses to send parts of any other version of the file."""
        options = {key: os.environ.get(key, value) for key, value in _DEFAULTS.items()} | _OPTIONS
        options["AWS_NO_SIGN_REQUEST"] = "YES" if fetching.is_unsigned() else "NO"
        headers = os.environ.get("GDAL_HTTP_HEADERS", "")
        if self._state.etag.startswith('"') and not headers:  # a weak tag never matches
            headers = f"If-Match: {self._state.etag}\r\n"
        return rasterio.Env(session=DummySession(), GDAL_HTTP_HEADERS=headers, **options)

    def _forget_other_versions(self) -> None:
        if _cached_versions.get(self._path) not in (None, self._state.version):
            fetching.persist(self._url, self._forget)
        _cached_versions[self._path] = self._state.version

    def _forget(self) -> None:
        """GDAL drops what it holds of a file when it closes one that it must not cache."""
        with self._environment(), suppress(rasterio.RasterioIOError):
            open_dataset(self._path, self._driver, CPL_VSIL_CURL_NON_CACHED="/vsi").close()

    def _reopen(self) -> None:
        self._forget()
        self.handle = copy.copy(self.handle)  # a copy holds no open file
