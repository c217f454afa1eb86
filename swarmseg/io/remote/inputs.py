"""The inputs of a `dataset` that is a URL or a STAC item, each with its present version."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from swarmseg.core.errors import InputError
from swarmseg.core.urls import Url, admitted, is_url, plain_name
from swarmseg.io.readers import endings
from swarmseg.io.readers.finding.grouping import named_apart
from swarmseg.io.readers.source import Input, Source
from swarmseg.io.remote import fetching, stac

_MOST_BYTES_OF_ITEMS = 2**25
_MOST_ITEMS = 500  # and pages
_REQUESTS_AT_ONCE = 8


def named_inputs(dataset: Path | str, is_legacy: bool) -> list[Input]:
    if not is_url(dataset):
        sources = _scenes_in(_read_file(Path(dataset)), Path(dataset).absolute(), is_legacy)
    else:
        url = admitted(str(dataset))
        is_image = endings.is_image_name(url.name)
        document = None if is_image else fetching.persist(url, partial(_fetch_json, url))
        image = [Source(url.name, url.public)]
        sources = image if document is None else _scenes_in(document, url, is_legacy)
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
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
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
    return _fetch_page(url)


def _fetch_page(url: Url, body: Any = None) -> Any:
    content = fetching.fetch(url, _MOST_BYTES_OF_ITEMS + 1, body)[0]
    if len(content) > _MOST_BYTES_OF_ITEMS:
        raise InputError(f"{url} has over 32 MB, which is the limit for STAC items.")
    return json.loads(content)


def _scenes_in(document: Any, home: Path | Url, is_legacy: bool) -> list[Source]:
    sources, seen = [], Counter[str]()
    try:
        for item, page in _items(document, home):
            name = plain_name(str(item.get("id", "")))
            seen[name] += 1
            locate = partial(_locate, page, f"{name} {seen[name]}")
            sources += stac.scenes_of(item, locate, is_legacy)
    except InputError as error:
        raise InputError(f"The dataset {home}: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"The dataset {home}: It is not a STAC item with assets, nor a list of such items. Of "
            "a catalogue or a collection, name one item."
        ) from None
    if not sources:
        raise InputError(f"The dataset {home} is a search that found no items.")
    return sources


def _items(document: Any, page: Path | Url) -> Iterator[tuple[Any, Path | Url]]:
    """Yield each item once with its page, following a search's `next` links."""
    seen: set[bytes] = set()
    for number in range(_MOST_ITEMS):
        for item in document.get("features", [document]):
            if item["type"] != "Feature" or not item["assets"]:
                raise KeyError
            if (digest := hashlib.sha256(json.dumps(item).encode()).digest()) not in seen:
                seen.add(digest)
                yield item, page
        links = (document.get("features") and document.get("links")) or []
        link = next((one for one in links if one.get("rel") == "next"), None)
        if len(seen) > _MOST_ITEMS:
            break
        if not link:
            return
        if link.get("merge"):
            raise InputError("Its next page needs the first request. Save all items in one file.")
        address = _locate(page, "page", link["href"], str(number + 2))
        if is_url(address):
            page, body = (
                admitted(address),
                link.get("body") if link.get("method") == "POST" else None,
            )
            document = fetching.persist(page, partial(_fetch_page, page, body))
        else:
            page, document = Path(address), _read_file(Path(address))
    raise InputError(
        f"It has over {_MOST_ITEMS} items or pages, which is the limit. Narrow the search, or save "
        "the items that you want in a file without a `next` link."
    )


def _locate(home: Path | Url, item: str, href: str, key: str) -> str:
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
    return Url.parse(href, f"{item} {key}").admit()
