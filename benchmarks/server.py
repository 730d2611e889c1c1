"""Measure the requests a second of `nlpstruct serve`, beside the same calls in Python.

Usage: python benchmarks/server.py [--quick]
"""

import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from common import ewt
from recording import record

import nlpstruct


def post_all(port: int, texts: list[str]) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    for text in texts:
        connection.request(
            "POST", "/annotate", json.dumps({"text": text}), {"Content-Type": "application/json"}
        )
        response = connection.getresponse()
        response.read()
        assert response.status == 200


def requests_per_second(port: int, texts: list[str], clients: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(post_all, [port] * clients, [texts[n::clients] for n in range(clients)]))
    return len(texts) / (time.perf_counter() - started)


def main() -> None:
    warm_up, texts = ([sentence.text for sentence in nlpstruct.read(ewt(split))] for split in ("test", "dev"))
    nlp = nlpstruct.load()
    list(nlp.pipe(warm_up + texts))
    started = time.perf_counter()
    for text in texts:
        nlp(text)
    in_python = len(texts) / (time.perf_counter() - started)
    command = [sys.executable, "-m", "nlpstruct", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(next(filter(None, map(re.compile(r":(\d+)/").search, server.stderr or ())))[1])
            post_all(port, ["\n\n".join(warm_up + texts)])
            table = [["Clients", "Requests a second", "Ratio to the same calls in Python"]]
            for clients in (1, 8):
                rate = requests_per_second(port, texts, clients)
                table.append([str(clients), f"{rate:,.0f}", f"{rate / in_python:.2f}"])
        finally:
            server.terminate()
    record("server", {"rates": table})


if __name__ == "__main__":
    main()
