"""Dask's TLS, in which a peer that hangs up ends only its own connection.

OpenSSL answers a hang-up with an alert. From version 3.4 it keeps the error of that write, and
Python then reports it on every other connection of the thread (CPython's issue 148594).
The alert is not needed, because each of Dask's messages states its length.
"""

import ssl
from typing import Any

import distributed


class Security(distributed.Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _without_alert(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _without_alert(super().get_listen_args(role))


def _without_alert(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].options |= getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)  # OpenSSL 3
    return arguments
