"""Asking a server for a file's start and version, and trying again after a fault."""

import hashlib
import logging
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from swarmseg.core.errors import InputError, SwarmsegError
from swarmseg.core.urls import Url

T = TypeVar("T")

PAUSES = (0.5, 1.0, 2.0, 4.0)  # in seconds, between tries
CONNECT_SECONDS, READ_SECONDS = 15, 30
_LONGEST_PAUSE = 120  # that a server may ask for
_START_BYTES = 2**14
_MOST_BYTES_WHOLE = 10 * _START_BYTES  # that GDAL takes from a server that sends no parts
_AWS_VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONFIG_FILE", "CPL_AWS_CREDENTIALS_FILE"),
)
_REFUSED = "access was refused. Check the token or credentials, which may have expired"
_LASTING_FAULTS = {
    r"(code|status)\D{0,3}412|PreconditionFailed": (
        "it changed while it was being read. Run the same command again"
    ),
    r"(code|status)\D{0,3}40[13]|Access ?Denied|SignatureDoesNotMatch|[Cc]redentials": _REFUSED,
    r"(code|status)\D{0,3}409": (
        "the server takes only signed links. Sign the item, as `planetary_computer.sign` does"
    ),
    r"(code|status)\D{0,3}(404|410)|NoSuch|does not exist\.": "the server has no such file",
}
_thread = threading.local()


class State(NamedTuple):
    """A remote file as it is now."""

    start: bytes
    etag: str
    version: str


_states: dict[str, State] = {}


def look_at(url: Url) -> State:
    start, headers = persist(url, lambda: fetch(url, _START_BYTES))
    size = headers.get("content-range", headers.get("content-length", "")).rpartition("/")[2]
    if "content-range" not in headers and int(size or 0) > _MOST_BYTES_WHOLE:
        raise InputError(f"{url} cannot be read: the server cannot send parts of it. Download it.")
    marks = headers.get("etag", ""), headers.get("last-modified", "")
    # If the server cannot tell whether the file has changed, it must be taken to have.
    identity = repr((size, marks if any(marks) else time.time_ns())).encode()
    _states[url.public] = State(start, marks[0], hashlib.sha256(start + identity).hexdigest()[:20])
    return _states[url.public]


def state_of(url: Url) -> State:
    """Return the file's state as this process last saw it."""
    return _states.get(url.public) or look_at(url)


def fetch(url: Url, n_bytes: int, body: Any = None) -> tuple[bytes, Mapping[str, str]]:
    """Return a file's first bytes and its headers. GDAL's variables apply as to its pixels.

    A `body` is posted as JSON, as a catalogue may ask for its next page.
    """
    span, env = f"bytes=0-{n_bytes - 1}", os.environ
    if url.whole.startswith("s3://"):
        return _fetch_from_s3(url, span)
    import requests
    from urllib3.util import Retry

    lines = re.findall(r"([\w-]+): *(.*?)(?=\r\n|, *[\w-]+:|$)", env.get("GDAL_HTTP_HEADERS", ""))
    headers = dict(lines) | {"Range": span, "Accept-Encoding": "identity"}
    if bearer := env.get("GDAL_HTTP_BEARER"):
        headers["Authorization"] = f"Bearer {bearer}"
    user, _, password = env.get("GDAL_HTTP_USERPWD", "").partition(":")
    proxies = {"all": env.get("GDAL_HTTP_PROXY"), "https": env.get("GDAL_HTTPS_PROXY")}
    with requests.request(
        "GET" if body is None else "POST",
        url.whole,
        json=body,
        headers=headers,
        auth=(user, password) if user else None,
        proxies={scheme: proxy for scheme, proxy in proxies.items() if proxy},
        verify=not _is_on("GDAL_HTTP_UNSAFESSL", False),
        timeout=(CONNECT_SECONDS, READ_SECONDS),
        stream=True,
    ) as answer:
        if not answer.ok:
            seconds = Retry().parse_retry_after(answer.headers.get("Retry-After", "0"))
            raise OSError(f"status {answer.status_code}, retry after {seconds:.0f}")
        return answer.raw.read(n_bytes, decode_content=True), answer.headers


def _fetch_from_s3(url: Url, span: str) -> tuple[bytes, Mapping[str, str]]:
    from botocore.exceptions import ClientError

    bucket, _, key = url.whole.removeprefix("s3://").partition("/")
    payer = {"RequestPayer": "requester"} if os.environ.get("AWS_REQUEST_PAYER") else {}
    client = _s3_client(frozenset(os.environ.items()))
    try:
        answer = client.get_object(Bucket=bucket, Key=key, Range=span, **payer)
    except ClientError as error:
        raise OSError(f"status {error.response['ResponseMetadata']['HTTPStatusCode']}") from None
    return answer["Body"].read(), answer["ResponseMetadata"]["HTTPHeaders"]


@lru_cache(maxsize=1)
def _s3_client(environment: frozenset[tuple[str, str]]) -> Any:
    import botocore.config
    import botocore.session

    env, session = dict(environment), botocore.session.Session()
    if file := env.get("CPL_AWS_CREDENTIALS_FILE"):
        session.set_config_variable("credentials_file", file)
    if "AWS_NO_SIGN_REQUEST" not in env:  # a cloud machine's own role is used only if asked for
        session.get_component("credential_provider").remove("iam-role")
    if (endpoint := env.get("AWS_S3_ENDPOINT")) and "://" not in endpoint:
        endpoint = f"{'https' if _is_on('AWS_HTTPS', True) else 'http'}://{endpoint}"
    config = botocore.config.Config(
        signature_version=botocore.UNSIGNED if is_unsigned() else None,
        s3={"addressing_style": "virtual" if _is_on("AWS_VIRTUAL_HOSTING", True) else "path"},
        retries={"total_max_attempts": 1},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=READ_SECONDS,
    )
    return session.create_client("s3", env.get("AWS_REGION"), endpoint_url=endpoint, config=config)


def is_unsigned() -> bool:
    """Without credentials, signing would ask a cloud machine's metadata service for some."""
    files = (Path("~/.aws", name).expanduser() for name in ("credentials", "config"))
    has_credentials = any(map(os.environ.get, _AWS_VARIABLES)) or any(map(Path.exists, files))
    return _is_on("AWS_NO_SIGN_REQUEST", not has_credentials)


def _is_on(variable: str, default: bool) -> bool:
    return os.environ.get(variable, str(default)).upper() not in ("NO", "FALSE", "OFF", "0")


def persist(url: Url, action: Callable[[], T], reset: Callable[[], None] | None = None) -> T:
    """Try again after a fault that may pass. The libraries' messages hold tokens, so none leave."""
    text = ""
    for attempt, pause in enumerate((*PAUSES, None)):
        _thread.said = said = []
        try:
            if attempt and reset:
                if re.search(r"code\D{0,3}(429|503)", text):  # GDAL does not tell how long to wait
                    fetch(url, 1)
                reset()
            return action()
        except SwarmsegError:
            raise
        except Exception as error:
            said += [str(error), str(error.__cause__)]
        finally:
            _thread.said = None
        text = re.sub(r"\?\S*", "", "\n".join(said).replace(url.whole, ""))
        lasting = [why for sign, why in _LASTING_FAULTS.items() if re.search(sign, text)]
        asked = max(map(int, re.findall(r"retry after (\d+)", text)), default=0)
        if asked > _LONGEST_PAUSE:
            lasting.append(f"the server is busy, and asks you to come back in {asked} seconds")
        if lasting or pause is None:
            break
        time.sleep(max(pause, asked))
    raise InputError(f"{url} cannot be read: {lasting[0] if lasting else _passing_fault(text)}.")


def _passing_fault(text: str) -> str:
    tries = f"after {len(PAUSES) + 1} tries"
    if status := re.search(r"(?:code|status)\D{0,3}([45]\d\d)", text):
        return f"{tries}, the server still answers with the error {status[1]}"
    if network := re.search(r"(?:Could not|Failed to|SSL)[\w .:-]+", text):
        return f"{tries}, the server is still out of reach ({network[0].strip(' .')})"
    return f"{tries}, no answer has come, or only a damaged one"


class _Redactor(logging.Handler):
    """Takes the text out of what a library logs during `persist`, which finds the cause in it."""

    def emit(self, record: logging.LogRecord) -> None:
        if (said := getattr(_thread, "said", None)) is not None:
            if record.levelno > logging.DEBUG and record.name.startswith("rasterio"):
                said.append(record.getMessage())
            record.msg, record.args = "A message that may hold a token is left out.", ()
            record.levelno, record.exc_info = logging.DEBUG, None


for _library in ("rasterio", "urllib3", "botocore"):
    logging.getLogger(_library).addHandler(_Redactor())
