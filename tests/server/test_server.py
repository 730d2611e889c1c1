"""`nlpstruct serve`, in a process of its own on the loopback interface."""

import asyncio
import http.client
import json
import re
import select
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from nlpstruct.server.limits import WorkQueue

MARKUP = 'Kim wrote <img src=x onerror="document.title=1"> and <script>document.title=2</script> today.'
JSON = {"Content-Type": "application/json"}


@contextmanager
def server(*options):
    command = [sys.executable, "-m", "nlpstruct", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:(\d+)/", line) for line in process.stderr)
            yield int(next(filter(None, addresses))[1])
        finally:
            process.terminate()
        assert "Traceback" not in process.communicate(timeout=120)[1]


@pytest.fixture(scope="module")
def port():
    with server("--max-bytes", "20000") as port:
        yield port


def request(port, path, body=None, headers=JSON):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def annotate(port, text, to="json"):
    status, answer = request(port, f"/annotate?to={to}", json.dumps({"text": text}))
    assert status == 200
    return json.loads(answer) if to == "json" else answer


def test_concurrent_clients_get_what_python_gives(port, nlp, toy):
    texts = [
        "",
        "Café 😀 opened.\n\nIt closed.",
        "It rained. " * 600,
        *(sentence.text for sentence in toy(40)),
    ]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: annotate(port, text), texts)) == [
            nlp(text).to_dict() for text in texts
        ]
    assert annotate(port, "Half \ud83d")["sentences"][0]["text"] == "Half \ufffd"


def test_the_other_routes_and_formats(port):
    assert json.loads(request(port, "/health")[1])["status"] == "ok"
    assert "413" in json.loads(request(port, "/openapi.json")[1])["paths"]["/annotate"]["post"]["responses"]
    assert "//" not in re.sub(r"(?m)^\s*//.*", "", request(port, "/")[1])
    assert ',"Kim","Kim","name","Kim",' in annotate(port, "Kim bought a boat.", "events")
    assert "<img" not in annotate(port, MARKUP, "fragment") + annotate(port, MARKUP, "html")


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "cause"),
    [
        ("/annotate", "{", JSON, 422, "the body: JSON decode error"),
        ("/annotate", "[]", JSON, 422, 'send {"text"'),
        ("/annotate", '{"body": "\\ud83d"}', JSON, 422, "text: Field required"),
        ("/annotate", '{"text": 5}', JSON, 422, "text: Input should be a valid string"),
        ("/annotate", b'{"text": "\xff"}', JSON, 400, "parsing the body"),
        ("/annotate", "Kim slept.", {"Content-Type": "text/plain"}, 422, "Content-Type: application/json"),
        ("/annotate?to=pdf", '{"text": ""}', JSON, 422, "to: Input should be 'json'"),
        ("/annotate", b" " * 3_000_000, JSON, 413, "larger than 20,000 bytes"),
        ("/annotate", [b" " * 8000] * 3, JSON, 413, "larger than 20,000 bytes"),  # Sent without a length.
    ],
    ids=range(9),
)
def test_a_bad_request_is_explained(port, path, body, headers, status, cause):
    found, answer = request(port, path, body, headers)
    assert found == status and cause in json.loads(answer)["detail"]


def test_a_port_in_use_is_explained(port, cli):
    status, _, err = cli("serve", "--port", port)
    assert status == 1 and f"cannot listen on 127.0.0.1, port {port}" in err


@pytest.mark.slow
def test_a_stalled_upload_does_not_block_the_shutdown():
    with socket.socket() as client, server() as port:
        client.connect(("127.0.0.1", port))
        client.sendall(b"POST /annotate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        assert request(port, "/health")[0] == 200


class Client:
    """Stands for a request whose connection stays open until `leave` is set."""

    def __init__(self):
        self.leave = asyncio.Event()
        self.receive = self.leave.wait


def test_a_queue_is_bounded_holds_one_thread_and_drops_the_work_of_clients_that_left():
    release, done = threading.Event(), []

    def work(number, abandoned):
        release.wait(60)
        done.append(number)
        return threading.get_ident()

    async def main():
        queue, clients = WorkQueue(60), [Client() for _ in range(61)]
        calls = [asyncio.ensure_future(queue.run(c, partial(work, n))) for n, c in enumerate(clients)]
        for client in clients[2:60]:
            client.leave.set()
        refused = await asyncio.gather(*calls[2:], return_exceptions=True)
        assert [error.status_code for error in refused] == [499] * 58 + [503]
        last = asyncio.ensure_future(queue.run(Client(), partial(work, "last")))
        await asyncio.sleep(0)
        release.set()
        assert len(set(await asyncio.gather(*calls[:2], last))) == 1

    asyncio.run(main())
    assert done == [0, 1, "last"]


@pytest.mark.slow
def test_short_texts_pass_a_full_queue_of_long_ones():
    body = json.dumps({"text": "The baker lifted a cake. " * 8000})
    with server() as port, ExitStack() as stack:
        address = ("127.0.0.1", port, 120)
        waiting = [stack.enter_context(closing(http.client.HTTPConnection(*address))) for _ in range(45)]
        for connection in waiting:
            connection.request("POST", "/annotate", body, JSON)
        assert annotate(port, "Kim slept.")["sentences"][0]["text"] == "Kim slept."
        answered, _, _ = select.select([connection.sock for connection in waiting], [], [], 120)
        statuses = [c.getresponse().status for c in waiting if c.sock in answered]
        assert 503 in statuses and statuses.count(200) < 30


@pytest.fixture
def page(port):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        expect.set_options(timeout=60_000)
        requested = []
        page.on("request", lambda sent: requested.append(sent.url))
        page.goto(f"http://127.0.0.1:{port}/")
        yield page
        assert all(url.removeprefix("blob:").startswith(f"http://127.0.0.1:{port}/") for url in requested)


def submit(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.keyboard.press("Control+Enter")


@pytest.mark.slow
def test_the_page_shows_and_downloads_an_analysis(page, port):
    page.get_by_label("Text", exact=True).fill(MARKUP)
    page.get_by_role("button", name="Annotate").click()
    expect(page.locator(".n-text").first).to_contain_text("<img src=x")
    assert page.locator("#result svg").count() and not page.locator("#result :is(img, script)").count()
    assert page.title() == "nlpstruct"

    page.get_by_label("Text", exact=True).fill("Another text.")
    page.get_by_label("Format to download").select_option("JSON")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert json.loads(download.value.path().read_bytes()) == annotate(port, MARKUP)
    page.reload()
    expect(page.get_by_label("Text", exact=True)).to_have_value("Another text.")


@pytest.mark.slow
def test_the_page_explains_failures_and_keeps_its_result(page):
    page.get_by_role("button", name="a sale").click()
    expect(page.locator("#result")).to_contain_text("ARG3 price paid")
    status = page.get_by_role("status")
    submit(page, "  \n ")
    expect(status).to_contain_text("some text first")
    submit(page, "word " * 5000)
    expect(status).to_contain_text("larger than 20,000 bytes")
    page.route("**/annotate*", lambda route: route.fulfill(status=502, body="<html>Bad Gateway</html>"))
    submit(page, "Kim left.")
    expect(status).to_contain_text("the status 502")
    page.route("**/annotate*", lambda route: route.abort())
    submit(page, "Kim left.")
    expect(status).to_contain_text("does not answer")
    expect(page.locator("#result")).to_contain_text("ARG3 price paid")


@pytest.mark.slow
def test_a_slow_answer_does_not_replace_a_newer_one(page):
    held = []
    page.route("**/annotate*", lambda route: held.append(route), times=1)
    with page.expect_request("**/annotate*"):
        submit(page, "Kim left.")
    page.wait_for_timeout(100)
    with page.expect_event("requestfailed"):
        submit(page, "Lee ran.")
    expect(page.locator(".n-text")).to_have_text("Lee ran.")
    held[0].fulfill(body="<p class='n-text'>Kim left.</p>")
    expect(page.locator(".n-text")).to_have_text("Lee ran.")


@pytest.mark.slow
def test_the_page_fits_a_phone_and_paper_and_has_a_dark_theme(page):
    def colour():
        return page.locator(".n-text").first.evaluate("element => getComputedStyle(element).color")

    submit(page, "The old council of the town sold the hall by the river to a developer for a high price.")
    expect(page.locator("#result svg").first).to_be_visible()
    light = colour()
    page.emulate_media(color_scheme="dark")
    assert colour() != light
    for media, width, shown in (("screen", 360, ".n-outline"), ("print", 700, "svg")):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        page.locator(".n-tree").scroll_into_view_if_needed()
        box = page.locator(f"#result {shown}").first.bounding_box()
        assert box["x"] + box["width"] <= width == page.evaluate("document.documentElement.scrollWidth")
    assert colour() == light
