"""The inputs of a `dataset` that is a URL or a STAC item, each with its present version."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from swarmseg.core.errors import InputError
from swarmseg.core.urls import Url, admitted, is_url
from swarmseg.io.readers import endings
from swarmseg.io.readers.finding.grouping import named_apart
from swarmseg.io.readers.source import Input, Source
from swarmseg.io.remote import fetching, stac

_MOST_BYTES_OF_ITEMS = 2**25
_REQUESTS_AT_ONCE = 8


def named_inputs(dataset: Path | str) -> list[Input]:
    if not is_url(dataset):
        sources = _scenes_in(_read_file(Path(dataset)), Path(dataset).absolute())
    else:
        url = admitted(str(dataset))
        is_image = endings.is_image_name(url.name)
        document = None if is_image else fetching.persist(url, partial(_fetch_json, url))
        sources = [Source(url.name, url.public)] if document is None else _scenes_in(document, url)
    addresses = {path for source in sources for path in _paths(source) if is_url(path)}
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        answers = pool.map(fetching.look_at, map(admitted, addresses))
        states = dict(zip(addresses, answers, strict=True))
    inputs = []
    for source in sorted(named_apart(sources), key=lambda source: source.name):
        versions = [states[path].version for path in _paths(source) if path in states]
        files = [path for path in _paths(source) if path not in states]
        version = hashlib.sha256(ascii((source, versions)).encode()).hexdigest()
        inputs.append(Input(source.name, source.path, files, source=source, remote_version=version))
    return inputs


def _paths(source: Source) -> list[str]:
    return [member.path for member in source.members or [source]]


def _read_file(path: Path) -> Any:
    if path.stat().st_size > _MOST_BYTES_OF_ITEMS:
        raise InputError(f"{path} has over 32 MB, which is the limit for STAC items.")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None


def _fetch_json(url: Url) -> Any:
    """Return None if the file is not JSON, which an address without an ending does not tell."""
    if not fetching.fetch(url, 64)[0].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return None
    content = fetching.fetch(url, _MOST_BYTES_OF_ITEMS + 1)[0]
    if len(content) > _MOST_BYTES_OF_ITEMS:
        raise InputError(f"{url} has over 32 MB, which is the limit for STAC items.")
    return json.loads(content)


def _scenes_in(document: Any, home: Path | Url) -> list[Source]:
    try:
        return stac.scenes_of(document, partial(_locate, home))
    except InputError as error:
        raise InputError(f"The dataset {home}: {error}") from None


def _locate(home: Path | Url, href: str, key: str) -> str:
    if href.startswith("file://"):
        href = unquote(urlsplit(href).path)
        if isinstance(home, Url):
            raise InputError(
                f"Its asset `{key}` is a file on this machine, but the item is remote."
            )
    if not is_url(href):
        if isinstance(home, Path):
            return str((home.parent / href).resolve())
        scheme, _, rest = home.whole.partition("://")
        joined, base = urlsplit(urljoin(f"http://{rest}", href)), urlsplit(home.whole)
        if joined.netloc == base.netloc:  # the item's token opens what lies beside it
            joined = joined._replace(query=joined.query or base.query)
        href = joined._replace(scheme=scheme).geturl()
    return Url.parse(href, key).admit()
