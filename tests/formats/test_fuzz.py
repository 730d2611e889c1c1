"""Damaged files give sentences or a clear error, and whatever is read can be written and tagged."""

import csv
import io
import json
import random
import re
import zlib
from contextlib import suppress

import openpyxl
import pytest
import srsly

from nlpstruct import InputError, Sentence, formats, output
from nlpstruct.formats import documents, pieces
from nlpstruct.inference.rule_files import RuleBook
from nlpstruct.tasks.srl.lexicon import read_rolesets

CELLS = ["", "_", "-", "0", "1", "2", "-1", "1-2", "0.1", "3-99", "²", "٣", "#", "|", "a.01", "XX"]
CELLS += ["*", "*)", "(V*)", "(V*", "(A0*)", "(C-V*)", "(*)", "B-", "I-NP", "O"]
CELLS += [" ", "a b", "\xa0", "\x0c", "\x1a", "\u2028", "\ufeff", "9" * 5000, "-DOCSTART-", "[WORD]", "word"]
CELLS += ["Chunk=_", "Roles=1:V", "Roles=2:I-X", "Roleset=", "Span[frames]=B-X", "Confidence=1", "a=b=c"]
LINES = ["", " ", "#", "# newdoc", "# rank = 2", "# text =", "# roles = partial", "#end document", "\x1a"]
LINES += ["-DOCSTART-", "word tag chunk", "ID FORM LEMMA", "\ufeff", "{}", "[" * 5000]
VALUES = [
    None,
    True,
    0,
    1,
    2,
    -1,
    99,
    10**30,
    0.5,
    float("nan"),
    "",
    " ",
    "V",
    "a\nb",
    "a\tb",
    "\0",
    "\ud800",
]
VALUES += [[], [[]], [0, 3], [0, 3, "V"], [None], {}, {"a": []}, {"start": 0, "end": 1}, "_", "a=b=c", "|"]
KEYS = ["id", "document", "root", "rank", "score", "partial_chunks", "partial_roles", "spans", "confidence"]
TEXT = "Kim slept. Lee woke up."
OFFSETS = [
    {
        "text": TEXT,
        "chunks": [{"start": 0, "end": 3, "label": "NP"}],
        "frames": [{"predicate": [4, 9], "arguments": [[0, 3, "ARG0"]]}],
    },
    {"text": TEXT, "label": [[0, 3, "ARG0"], [4, 9, "V"]], "id": 7},
    {"text": TEXT, "spans": {"entities": [{"start": 11, "end": 14, "label": "PER"}]}},
    {
        "text": TEXT,
        "entities": [{"id": n, "start": 4 * n, "end": 3 + 6 * n, "label": "X"} for n in (0, 1)],
        "relations": [{"from_id": 1, "to_id": 0, "type": "ARG0"}],
    },
]
KINDS = ["conllu", "conllx", "conll2000", "conll2012", "props", "tokens", "jsonl", "offsets", "spacy"]


def as_bytes(sentences, format):
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    output.write(sentences, stream, format)
    return stream.detach().getvalue()


def split(text):
    found = re.finditer(r"[^.\s][^.]*\.?", text)
    return [Sentence(re.findall(r"\w+|\S", m[0]), m[0].rstrip(), start_char=m.start()) for m in found]


@pytest.fixture
def seeds(sample, rated, toy, parsed):
    sentences = [*parsed(sample), rated, *toy(2)]
    sentences[3].new_document = True
    files = {kind: as_bytes(sentences, kind) for kind in KINDS if kind in output.FORMATS}
    files["conllx"] = re.sub(rb"(?m)^#.*\n|\t[^\t]*\t[^\t\n]*$", b"", as_bytes(sentences[2:], "conllu"))
    files["tokens"] = "\n\n".join(" ".join(sentence.words) for sentence in sentences * 2).encode()
    files["offsets"] = "\n".join(map(json.dumps, OFFSETS)).encode()
    return files


def changed_bytes(data, chance):
    at = chance.randrange(len(data) + 1)
    new = chance.choice([b"", b"\n", b"\r", b"\t", b" ", chance.randbytes(1), data[at - 9 : at]])
    return data[:at] + new + data[at + chance.choice([0, 1, 1, 8, len(data)]) :]


def changed_value(value, chance):
    if not value or not isinstance(value, dict | list) or chance.random() < 0.08:
        return changed_bytes(value, chance) if isinstance(value, bytes) else chance.choice(VALUES)
    if isinstance(value, dict):
        key = chance.choice([*value, *value, chance.choice(KEYS)])
        return value | {key: changed_value(value.get(key), chance)}
    at = chance.randrange(len(value))
    middle = chance.choice([[], [value[at]] * 2, *[[changed_value(value[at], chance)]] * 6])
    return value[:at] + middle + value[at + 1 :]


def changed_docbin(data, chance):
    message = srsly.msgpack_loads(zlib.decompress(data))
    with suppress(ValueError, OverflowError):  # MessagePack cannot hold every value.
        if chance.random() < 0.4:
            message = changed_value(message, chance)
        elif chance.random() < 0.4:
            at = 8 * chance.randrange(len(message["tokens"]) // 8)
            cell = chance.choice([0, 1, 2, 3, -1, -2, 100, 1 << 32]).to_bytes(8, "little", signed=True)
            message["tokens"] = message["tokens"][:at] + cell + message["tokens"][at + 8 :]
        elif chance.random() < 0.5:
            notes = srsly.msgpack_loads(message["user_data"][0])
            message["user_data"][0] = srsly.msgpack_dumps(changed_value(notes, chance))
        else:
            groups = bytearray(message["span_groups"][2])
            groups[chance.randrange(len(groups))] = chance.choice([0, 1, 2, 5, 127, 255])
            message["span_groups"][2] = bytes(groups)
        return zlib.compress(srsly.msgpack_dumps(message))
    return changed_bytes(data, chance)


def changed(data, chance):
    if chance.random() < 0.15:
        return changed_bytes(data, chance)
    lines = data.split(b"\n")
    at = chance.randrange(len(lines))
    if chance.random() < 0.25:
        lines[at : at + chance.randrange(2)] = [chance.choice([chance.choice(LINES).encode(), *lines[::9]])]
    elif lines[at].startswith(b"{"):
        with suppress(ValueError):
            lines[at] = json.dumps(changed_value(json.loads(lines[at]), chance)).encode()
    else:
        cells = re.split(rb"([\t |])", lines[at])
        cells[chance.randrange(0, len(cells), 2)] = chance.choice(CELLS).encode()
        lines[at] = b"".join(cells)
    return b"\n".join(lines)


def damaged(seeds, kind, seed):
    chance, data = random.Random(seed), seeds[kind]
    if kind == "spacy":
        return changed_docbin(data, chance)
    for _ in range(chance.randint(1, 3)):
        data = changed(data, chance)
    return data


def check(path, kind, nlp=None):
    """Reads a file whole and in pieces, writes what it holds in every format, and perhaps tags it."""
    reading = formats.ReadOptions(kind.replace("offsets", "jsonl"), split=split, skip_bad=True)
    try:
        source = formats.open_source(path)
        formats.detect(source)
        sentences = list(formats.parse(source, reading))
    except InputError as error:
        assert error.source == str(path)
        return []
    if kind == "offsets":
        list(documents.texts(source, "jsonl", reading))
    again = [s for piece in pieces.pieces(path, reading) for s in formats.parse(piece, reading)]
    assert list(map(outline, again)) == list(map(outline, sentences))
    if not reading.skipped:  # A malformed sentence at the end of a piece takes its mark along.
        assert [s.new_document for s in again] == [s.new_document for s in sentences]
    results = [sentences]
    for keep in [(), ("tagging", "parsing", "chunking", "srl"), ("predicates",)] if nlp else ():
        with suppress(InputError):
            results.append(list(nlp.annotate(sentences, keep)))
    for result in results:
        for format in output.FORMATS:
            formats.losses(result, format)
            with suppress(InputError):
                as_bytes(result, format)
    return sentences


def outline(s):
    return s.line, s.start_char, s.new_paragraph, s.words, s.xpos, s.heads, s.chunks


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_files(seeds, nlp, monkeypatch, tmp_path, kind):
    monkeypatch.setattr(pieces, "_TEXT_SIZE", 150 if kind == "tokens" else 50_000)
    monkeypatch.setattr(pieces, "_ROWS_SIZE", 150)
    monkeypatch.setattr(pieces, "OPENING", 300)
    # The files are shorter than a real opening, which every piece would see whole.
    monkeypatch.setattr(pieces._Cutter, "_head", lambda cutter: formats.open_source(path).opening)
    path, read = tmp_path / "in", 0
    for seed in range(10):
        path.write_bytes(damaged(seeds, kind, seed))
        read += len(check(path, kind, nlp if seed == 0 else None))
    assert read > 10


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.xlsx"])
def test_damaged_tables(tmp_path, name):
    rows = [["id", "text", "note"], *([str(n), 'Kim said "no".\nLee, too.', "é"] for n in range(4))]
    path, book = tmp_path / name, openpyxl.Workbook()
    if name == "a.xlsx":
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif name == "a.json":
        path.write_text(json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]], indent=0))
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="," if name == "a.csv" else "\t").writerows(rows)
    whole, read = path.read_bytes(), 0
    for seed in range(100):
        path.write_bytes(changed_bytes(whole, random.Random(seed)))
        try:
            sentences = list(formats.read(path, formats.ReadOptions(split=split, skip_bad=True)))
        except InputError as error:
            assert error.source == str(path)
            continue
        read += len(sentences)
        for format in ("conllu", "jsonl"):
            (again := tmp_path / "again").write_bytes(as_bytes(sentences, format))
            assert len(list(formats.read(again, formats.ReadOptions(format)))) == len(sentences)
    assert read > 10


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("conllx", "1-" + "9" * 5000 + "\ta" + "\t_" * 8 + "\n1\ta" + "\t_" * 8, "ID: expected 1"),
        ("props", "a go (V*" + "a" * 1_000_000, "expected brackets"),
        ("jsonl", '{"tokens": ["a"], "id": ' + "9" * 5000 + "}", "too many digits"),
        ("jsonl", json.dumps({"tokens": ["a"], "start_char": 10**30}), "start_char"),
        ("jsonl", "[" * 100_000, "nested too deeply"),
    ],
    ids=["range", "cell", "digits", "start", "depth"],
)
def test_absurd_values_get_a_short_error(parsed, format, text, cause):
    with pytest.raises(InputError, match=f"in.txt:1: .*{cause}") as caught:
        parsed(text, format)
    assert len(str(caught.value)) < 500


def test_many_spans_join_only_the_sentences_that_they_cross(parsed):
    edges = [(0, 9000), *((at, at + 2) for at in range(9000, 18000, 3))]
    row = {"text": "a. " * 6000, "chunks": [{"start": a, "end": b, "label": "X"} for a, b in edges]}
    first, *others = parsed(json.dumps(row), "jsonl", split=split)
    assert (first.words, first.offsets[-1]) == (["a", "."] * 3000, (8998, 8999))
    assert [chunk.text for sentence in others for chunk in sentence.chunks] == ["a."] * 3000


@pytest.mark.parametrize("gap", ["\ufeff", "#end document", ""])
@pytest.mark.parametrize("line", ["Dogs bark .", "Dogs bark " * 9])
def test_what_stands_before_a_sentence_stays_with_it(monkeypatch, tmp_path, gap, line):
    monkeypatch.setattr(pieces, "_TEXT_SIZE", 40)
    monkeypatch.setattr(pieces, "OPENING", 40)
    (path := tmp_path / "a").write_text(f"{line}\n{gap}\n" * 20, "utf-8")
    reading = formats.ReadOptions("tokens")
    found = [s for piece in pieces.pieces(path, reading) for s in formats.parse(piece, reading)]
    assert [s.new_paragraph for s in found] == [True] * 20
    assert sum(s.new_document for s in found) == (20 if "document" in gap else 1)


def test_a_stray_nul_is_placed_or_read_as_a_space(tmp_path, caplog):
    (path := tmp_path / "a").write_bytes(b"Dogs bark.\n" * 9000 + b"Cats\0 purr.\n")
    with pytest.raises(InputError, match="line 9001 has a NUL"):
        formats.open_source(path)
    source = formats.Source("a", json.dumps({"text": "Dogs\0bark."}))
    assert [found.text for found in documents.texts(source, "jsonl", formats.ReadOptions())] == ["Dogs bark."]
    assert "a:1: a NUL" in caplog.text


@pytest.mark.parametrize("value", ["[" * 100_000, "9" * 5000], ids=["depth", "digits"])
def test_absurd_rules_and_rolesets(tmp_path, value):
    with pytest.raises(InputError, match=r"a\.toml"):
        RuleBook(formats.Source("a.toml", f"x = {value}"))
    (path := tmp_path / "a.json").write_text(value)
    with pytest.raises(InputError, match=r"a\.json"):
        read_rolesets(path)


def test_a_piece_compares_document_names_as_the_whole_file_does(parsed):
    first, second = "x 0 0 Dogs N * - -\nd 0 1 bark V * - -", "\n\nd 0 0 Yes U * - -\n"
    piece = formats.Source("a", second, before=first.split("\n")[-1])
    [alone] = formats.parse(piece, formats.ReadOptions("conll2012"))
    assert alone.new_document == parsed(first + second, "conll2012")[1].new_document
