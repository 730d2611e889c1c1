"""`nlpstruct serve`, in a process of its own on the loopback interface."""

import http.client
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

MARKUP = 'Kim wrote <img src=x onerror="document.title=1"> and <script>document.title=2</script> today.'
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def port():
    command = [sys.executable, "-m", "nlpstruct", "serve", "--port", "0", "--max-bytes", "20000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:(\d+)/", line) for line in process.stderr)
            yield int(next(filter(None, addresses))[1])
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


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
    assert ',"Kim","Kim","name",' in annotate(port, "Kim bought a boat.", "events")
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
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_in_a_browser(port):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requested = []
        page.on("request", lambda sent: requested.append(sent.url))
        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_label("Text", exact=True).fill(MARKUP)
        page.get_by_role("button", name="Annotate").click()
        expect(page.locator(".n-text").first).to_contain_text("<img src=x", timeout=60_000)
        assert page.locator("#result svg").count() and not page.locator("#result :is(img, script)").count()
        assert page.title() == "nlpstruct"

        page.get_by_label("Format to download").select_option("JSON")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert json.loads(download.value.path().read_bytes()) == annotate(port, MARKUP)

        page.get_by_label("Text", exact=True).fill("word " * 5000)
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("status")).to_contain_text("larger than 20,000 bytes", timeout=60_000)
        assert all(url.removeprefix("blob:").startswith(f"http://127.0.0.1:{port}/") for url in requested)
