"""The one interface that every format implements."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from swarmseg.core import limits
from swarmseg.core.errors import InputError, SwarmsegError
from swarmseg.core.raster import Georeference, Volume
from swarmseg.core.tiles import Window
from swarmseg.io.products import Clues, Flags, Product

BandAxis = Literal["first", "last"] | None

RGB = ("red", "green", "blue")
CMYK = ("cyan", "magenta", "yellow", "black")
BAD, QUALITY = "marked as bad", "quality layers"  # reasons to leave bands out

# A billion pixels in 50 kB is beyond what any codec makes of a real image.
ENORMOUS = 2**30
_MOST_PIXELS_PER_BYTE = 20_000


@dataclass(frozen=True)
class Band:
    name: str = ""
    colour: str = ""  # as the file declares it: red, green, blue, alpha, cyan...
    nodata: float | None = None
    gain: float = 1.0
    offset: float = 0.0
    wavelength: float | None = None  # in nanometres
    unit: str = ""  # of its values after gain and offset, if a catalogue gives it
    role: str = ""  # what it sees, such as `nir`
    left_out: str = ""  # why it is clustered only if it is asked for
    flags: Flags | None = None  # for a quality layer
    date: str = ""  # a quality layer speaks of the bands of its own date
    has_codes: bool = False  # the file says that its values stand for categories
    is_auxiliary: bool = False  # a file that comes with the bands, which `bands=all` leaves out


def bands_of(colours: Iterable[str]) -> list[Band]:
    return [Band(colour=colour) for colour in colours]


class Lookup(NamedTuple):
    """The values that stored whole numbers stand for."""

    first: int  # the stored number of the first entry
    values: bytes
    dtype: str


@dataclass
class Header:
    """What a file says of an image, as it is stored."""

    height: int
    width: int
    dtype: np.dtype
    bands: list[Band]
    bits: int | None = None
    georeference: Georeference = field(default_factory=Georeference)
    volume: Volume | None = None

    palette: np.ndarray | None = None  # (n, 4) uint8, red to alpha, for the first band
    palette_is_for_display: bool = False  # the first band holds intensities all the same
    zero_is_white: bool = False
    lookup: Lookup | None = None
    orientation: int = 1  # as in EXIF and TIFF
    transparent: list[float] | None = None  # a pixel with this value in every band is hidden
    valid_range: list[float] | None = None  # of stored values, which an array's mask then follows
    has_mask: bool = False
    takes_nodata: bool = True  # False once the setting `nodata` has been applied further down
    may_have_collar: bool = True
    alpha_may_be_data: bool = False
    fill_in_every_band: float | None = None  # as `transparent`, but of the land bands
    stated: str = ""  # what its tags say of the product that it was made from
    product: Product | None = None
    clues: Clues | None = None  # from which the product was told
    is_series: bool = False

    block: tuple[int, int] = (1, 1)  # the least that can be decoded at a time
    sequential: bool = False
    is_chunked: bool = False  # in a Zarr store, which is as quick to read as a copy would be
    files: list[str] = field(default_factory=list)  # other files that it is read from
    notes: list[str] = field(default_factory=list)


class Decoded(NamedTuple):
    pixels: np.ndarray  # (n_bands, height, width)
    mask: np.ndarray | None = None  # (height, width) bool, False where the file hides a pixel


class Decoder(ABC):
    """Can be pickled, and read from several threads at once."""

    header: Header

    @abstractmethod
    def read(self, window: Window, bands: list[int]) -> Decoded:
        """Stored values of the bands, which count from 0."""

    def read_each(self, window: Window, bands: list[int]) -> Decoded:
        """As `read`, but where bands lack different pixels the mask has a plane for each."""
        return self.read(window, bands)


class Part(NamedTuple):
    """One of the images in a file."""

    key: str = ""  # for the format to find it again
    label: str = ""  # a variable's name; pages are numbered instead


class PerThread:
    """A handle that each thread opens when it first needs it. It is left out of a pickle."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make, self._local = make, threading.local()

    def __reduce__(self) -> tuple:
        return type(self), (self._make,)

    def get(self) -> Any:
        if not hasattr(self._local, "value"):
            self._local.value = self._make()
        return self._local.value


class Shared:
    """Like `PerThread`, but made once for all threads."""

    def __init__(self, make: Callable[[], Any], value: Any = None) -> None:
        self._make, self._value, self._lock = make, value, threading.Lock()

    def __reduce__(self) -> tuple:
        return type(self), (self._make,)

    def get(self) -> Any:
        with self._lock:
            if self._value is None:
                self._value = self._make()
            return self._value


@contextmanager
def decoding(subject: str = "") -> Iterator[None]:
    """Turn the errors of every type that libraries raise on damaged files into `InputError`.

    `subject` names the part of the input that is being read, and starts the message.
    """
    start = subject and f"{subject}: "
    try:
        yield
    except SwarmsegError as error:
        if subject and isinstance(error, InputError):
            raise InputError(f"{start}{error}") from error
        raise
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, OSError) and cause.errno and cause.strerror:
            raise InputError(f"{start}It cannot be read: {cause.strerror}.") from error
        detail = str(cause).strip().rstrip(".") or type(cause).__name__
        raise InputError(
            f"{start}It cannot be decoded, and may be damaged or cut off: {detail}."
        ) from error


def check_size(height: int, width: int, n_bands: int, stored_bytes: int | None = None) -> None:
    size = f"{width:,} x {height:,} pixels"
    if min(height, width, n_bands) < 1:
        raise InputError(f"It has {size} and {n_bands} bands, so it is no image.")
    if max(height, width) > limits.MAX_SIDE or height * width > limits.MAX_PIXELS:
        raise InputError(
            f"It declares {size}. The limits are {limits.MAX_SIDE:,} on a side and "
            f"{limits.MAX_PIXELS:,} in all."
        )
    if n_bands > limits.MAX_BANDS:
        raise InputError(f"It declares {n_bands:,} bands. The limit is {limits.MAX_BANDS:,}.")
    if stored_bytes is not None and height * width > max(
        ENORMOUS, stored_bytes * _MOST_PIXELS_PER_BYTE
    ):
        raise InputError(
            f"It declares {size} but holds only {stored_bytes:,} bytes of them, which is too "
            "large an image for so small a file."
        )


def check_pages(count: int) -> None:
    if count > limits.MAX_PAGES:
        raise InputError(f"It declares {count:,} pages. The limit is {limits.MAX_PAGES:,}.")


def check_complete(size: int, needed: int) -> None:
    if size < needed:
        raise InputError(f"It is cut off: it has {size:,} bytes, and its header needs {needed:,}.")
