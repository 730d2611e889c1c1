"""Hostile inputs, under a cap on memory and a generous one on time."""

import gzip
import json
import random
import sys

import pytest

from nlpstruct import formats, output

# The peak comes from /proc, since `getrusage` starts from that of the parent process.
CAP = """
import os, threading, time
def watch():
    while int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) < 1 << 20:
        time.sleep(0.05)
    os._exit(99)
threading.Thread(target=watch, daemon=True).start()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads its memory from /proc")
@pytest.mark.slow
def test_hostile_files_are_tagged_or_refused_within_a_gigabyte(nlp, start, toy, tmp_path):
    nlp("Compiling would count towards the cap.")
    chance, million = random.Random(0), 1_000_000
    long = [word for sentence in toy(200) for word in sentence.words]
    tagged = {
        "letters": "a" * million,
        "dots": "." * million,
        "brackets": "".join(chance.choices("()[]{}", k=million)),
        "spaced-brackets": " ".join("".join(chance.choices("()[]", k=290)) for _ in range(30)),
        "accents": "e" + "\u0301\u0316" * (million // 4),
        "blank": " " * million + "end" + "\n" * million,
    }
    given = tmp_path / "in"
    given.mkdir()
    for name, text in tagged.items():
        (given / f"{name}.txt").write_text(text, encoding="utf-8")
    (given / "longest.jsonl").write_text(json.dumps({"tokens": long[:1000]}))
    (given / "binary.txt").write_bytes(chance.randbytes(million))
    (given / "cut.txt.gz").write_bytes(gzip.compress(b"Kim slept.\n" * 100)[:-9])
    # Each expands to a row of ten gigabytes.
    for name, unit in [("word.txt", b"a"), ("gap.txt", b" "), ("row.conllu", b"1\t"), ("line.jsonl", b"[ ")]:
        (given / f"{name}.gz").write_bytes(gzip.compress(b"\n") + gzip.compress(unit * 10 * million) * 1000)
    process = start("tag", given, "-o", tmp_path / "out", "--to", "jsonl", prelude=CAP)
    err = process.communicate(timeout=600)[1].decode()
    assert process.returncode == 1, err
    for name, text in tagged.items():
        rows = map(json.loads, (tmp_path / f"out/{name}.jsonl").read_text("utf-8").splitlines())
        assert "".join(token["text"] for row in rows for token in row["tokens"]) == "".join(text.split())
    longest = json.loads((tmp_path / "out/longest.jsonl").read_text())
    assert [token["deprel"] == "root" for token in longest["tokens"]].count(True) == 1
    assert len(longest["frames"]) > 50
    assert "binary.txt: this is a binary file" in err
    assert "cut.txt.gz: the compressed file is damaged or incomplete" in err
    for place in ("word.txt.gz:2", "gap.txt.gz:2", "row.conllu.gz:2", "line.jsonl.gz:2"):
        assert f"{place}: this " in err
    assert (err.count("longer than the limit of 5,000,000"), "7 tagged, 6 failed" in err) == (4, True)


def test_a_file_that_is_read_whole_has_a_longest_line(cli, tmp_path):
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(b"a" * 10_000_000) * 1000)
    status, _, err = cli("convert", tmp_path / "a.conllu.gz")
    assert status == 1
    assert "a.conllu.gz:1: this line is longer than the limit" in err


def test_a_transcript_is_split_with_one_warning(cli, small_pieces, monkeypatch, toy):
    monkeypatch.setattr(formats.pieces, "_TEXT_SIZE", 3000)
    words = [word.lower() for sentence in toy(300) for word in sentence.words[:-1]]
    status, out, err = cli("tag", "--to", "jsonl", stdin=b"Hello.\n\n" + " ".join(words).encode())
    sentences = [[token["text"] for token in json.loads(line)["tokens"]] for line in out.splitlines()][1:]
    assert (status, [word for sentence in sentences for word in sentence]) == (0, words)
    assert max(map(len, sentences[:-1])) <= 40
    assert err.count("runs on") == err.count("<stdin>:3: the text runs on") == 1


@pytest.mark.parametrize("to", output.FORMATS)
@pytest.mark.parametrize("options", [(), ("--k-best", 2)], ids=["best", "ranked"])
def test_a_sentence_that_is_too_long_passes_through(cli, tmp_path, to, options):
    text = b"Dogs bark .\n" + b"very " * 1001 + b"\nCats purr .\n"
    status, _, err = cli("tag", "--from", "tokens", "--to", to, "-o", tmp_path / "a", *options, stdin=text)
    assert status == 1
    assert "error: <stdin>:2: this sentence has 1,001 words, and the limit is 1,000" in err
    if to in ("conllu", "jsonl", "spacy"):
        found = list(formats.read(tmp_path / "a"))
        (long,) = [sentence for sentence in found if len(sentence) > 3]
        assert (long.words, set(long.heads), set(long.upos)) == (["very"] * 1001, {None}, {None})
        assert None not in found[0].heads + found[-1].heads
