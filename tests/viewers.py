"""Starting `swarmseg view` as a user does, and asking it things."""

import json
import os
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from subprocess import PIPE
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect

from tests.browsers import colours_across
from tests.workflows import swarmseg_command

RUN_SECONDS = 180


@contextmanager
def viewing(results, *options):
    """Give the address that is printed, and the one that the user's browser is started with."""
    command = swarmseg_command("view", results, *options)
    environment = os.environ | {"BROWSER": "echo"}
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, env=environment) as viewer:
        try:
            yield [viewer.stdout.readline().strip() for _ in range(2)]
        finally:
            viewer.terminate()
            said = viewer.communicate()[1]
            assert "Traceback" not in said, said
    assert viewer.returncode == 0


@contextmanager
def opened(browser, address):
    """Give a page, which must ask no other site for anything, and raise no error."""
    page, faults, site = browser.new_page(), [], address.partition("?")[0]
    page.on("request", lambda request: request.url.startswith(site) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda x: x.accept() if x.type == "beforeunload" else faults.append(x))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


def drawn(page, side):
    """The colours across a pane, once its tiles have come."""
    page.wait_for_timeout(100)
    expect(page.locator('#panes .view[aria-busy="true"]')).to_have_count(0, timeout=60_000)
    return colours_across(page.locator(f".{side} .view"), (0.17, 0.42, 0.83))


def fetch(address, path="/", body=None, headers=(), **query):
    url = urlsplit(address)
    query = {"token": url.query.removeprefix("token=")} | query
    connection = HTTPConnection(url.hostname, url.port)
    method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
    connection.request(method, f"{path}?{urlencode(query)}", content, dict(headers))
    response = connection.getresponse()
    return response.status, response.read()
