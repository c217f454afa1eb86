"""Remote addresses. A query or a password may be a token, so only the rest is ever shown or kept.

A process can fetch only the addresses that were admitted to it: `dataset`, and the assets of a
STAC item that is `dataset`. Jobs get those through their environment, which is written nowhere.
"""

import base64
import json
import os
import re
import zlib
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from swarmseg.core.errors import InputError

# Linux allows 128 kB in one variable, and usually 2 MB in all.
_VARIABLES, _VARIABLE_LENGTH = [f"SWARMSEG_URLS_{number}" for number in range(10)], 100_000
_SCHEME = re.compile(r"(?i)(/vsicurl/)?[a-z][a-z0-9+.-]+://|/vsis3/")
_packed = base64.b64decode("".join(os.environ.get(name, "") for name in _VARIABLES))
_admitted: dict[str, str] = json.loads(zlib.decompress(_packed)) if _packed else {}


@dataclass(frozen=True)
class Url:
    public: str
    whole: str = field(repr=False)

    @classmethod
    def parse(cls, text: str, label: str = "") -> "Url":
        """`label` tells apart addresses that may differ only in their queries."""
        whole = re.sub(r"^/vsis3/", "s3://", text.strip().removeprefix("/vsicurl/"))
        scheme, _, rest = whole.partition("://")
        scheme = scheme.lower()
        if scheme not in ("http", "https", "s3"):
            raise InputError(f"Addresses begin with http://, https:// or s3://, not {scheme}://.")
        if scheme == "s3":  # a key may hold any character, and credentials lie elsewhere
            return cls(f"s3://{rest.partition('?')[0]}", f"s3://{rest}")
        address, mark, query = rest.partition("#")[0].replace(" ", "%20").partition("?")
        host, slash, path = address.partition("/")
        public = f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"
        ending = f"#{label}" if query and label else ""
        return cls(public + ending, f"{scheme}://{address}{mark}{query}")

    def __str__(self) -> str:
        return self.public

    @property
    def name(self) -> str:
        """The last part of the path, fit to be a folder's name."""
        parts = urlsplit(self.public)
        return plain_name(unquote(parts.path.rstrip("/").rpartition("/")[2]) or parts.netloc)

    def admit(self) -> str:
        _admitted[self.public] = self.whole
        return self.public


def is_url(text: object) -> bool:
    return isinstance(text, str) and bool(_SCHEME.match(text.strip()))


def admit_dataset(text: str) -> str:
    """The address without its token. Given again in that form, it keeps the token that it had,
    or takes that of the same address in `SWARMSEG_DATASET`.
    """
    url, kept = Url.parse(text), os.environ.get("SWARMSEG_DATASET", "")
    if url.whole != url.public:
        return url.admit()
    if url.public in _admitted:
        return url.public
    is_kept = is_url(kept) and Url.parse(kept).public == url.public
    return (Url.parse(kept) if is_kept else url).admit()


def admitted(public: str) -> Url:
    if public not in _admitted:
        raise InputError(f"{public} is remote, and only `dataset` may be.")
    return Url(public, _admitted[public])


def pass_on_to_jobs() -> None:
    if not _admitted:
        return
    packed = base64.b64encode(zlib.compress(json.dumps(_admitted).encode())).decode()
    if len(packed) > len(_VARIABLES) * _VARIABLE_LENGTH:
        raise InputError(
            f"The dataset's {len(_admitted):,} links take over 1 MB when packed, which is the most "
            "that jobs can be given. Map fewer items at a time."
        )
    for number, name in enumerate(_VARIABLES):
        os.environ[name] = packed[number * _VARIABLE_LENGTH : (number + 1) * _VARIABLE_LENGTH]


def has_token(word: str) -> bool:
    return without_tokens(word) != word


def without_tokens(word: str) -> str:
    """A word of a command line, such as `dataset=https://host/a.tif?token=1`."""
    return re.sub(r"(?s)(\w://)(?:[^/?]*@)?([^?#]*).*", r"\1\2", word)


def plain_name(name: str) -> str:
    """A server chooses it, and it must stay one folder inside the results."""
    return re.sub(r"[/\\#\x00-\x1f]", "_", name).lstrip(".")[:120] or "scene"
