"""A loopback server for files, over HTTP and as an S3 bucket, with faults on demand."""

import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

CUT_OFF, HANG_UP = "cut off", "hang up"


class FileServer(ThreadingHTTPServer):
    """`fault(number)` gives a status, CUT_OFF, HANG_UP or None for each request, from 0."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.address = folder, f"127.0.0.1:{self.server_port}"
        self.requests, self.sent = [], 0
        self.routes, self.fault_headers = {}, {}  # a route gives the file for a query or a body
        self.token, self.fault, self.sends_parts, self.sends_etag = "", lambda _: None, True, True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, name):
        return f"http://{self.address}/{name}" + (f"?{self.token}" if self.token else "")

    def aws_environment(self):
        """Sends all that might be asked of AWS here, a search for credentials included."""
        return {
            "AWS_S3_ENDPOINT": self.address,
            "AWS_HTTPS": "NO",
            "AWS_VIRTUAL_HOSTING": "FALSE",
            "CPL_AWS_EC2_API_ROOT_URL": f"http://{self.address}/metadata",
            "CPL_AWS_AUTODETECT_EC2": "NO",  # this skips only the local check, hence the line above
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{self.address}/metadata",
            "HOME": str(self.folder),
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        fault = server.fault(len(server.requests))
        server.requests.append((self.command, address.path, self.headers))
        self.close_connection = fault in (CUT_OFF, HANG_UP)
        if fault == HANG_UP:
            return
        status, headers, body = (
            self._answer(address)
            if fault in (None, CUT_OFF)
            else (fault, server.fault_headers, b"")
        )
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            server.sent += len(body)
            self.wfile.write(body[: len(body) // 2] if fault else body)

    do_HEAD = do_POST = do_PUT = do_GET

    def _answer(self, address):
        server = self.server
        posted = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        routed = server.routes.get(posted or address.query)
        path = server.folder / (routed or unquote(address.path).lstrip("/"))
        if not routed and address.query != server.token:
            return 403, {}, b""
        if not path.is_file():
            return 404, {}, b"No such file."
        size, changed = path.stat().st_size, path.stat().st_mtime_ns
        etag = f'"{size}-{changed}"'
        if self.headers.get("If-Match", etag) != etag:
            return 412, {}, b""
        headers = {"ETag": etag} if server.sends_etag else {}
        asked = server.sends_parts and re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if self.command == "HEAD":
            return 200, headers, range(size)
        if not asked:
            return 200, headers, path.read_bytes()
        first, last = int(asked[1]), min(int(asked[2]), size - 1)
        with path.open("rb") as file:
            file.seek(first)
            body = file.read(last + 1 - first)
        return 206, headers | {"Content-Range": f"bytes {first}-{last}/{size}"}, body
