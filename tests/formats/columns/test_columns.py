"""CoNLL-X, CoNLL-2012, props and named columns."""

import gzip
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from nlpstruct import formats
from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError, UsageError

WORDS = ["#", "#tag", "_", "10 000", "2\xa0kg", "a\u2028b\x85c\x0cé"]
ROLES = ["(A0*", "*)", "(V*)", "(R-A0*)", "(AM-TMP*)", "(C-V*)"]
FRAME = (2, (2, 5), [(0, 2, "ARG0"), (3, 4, "R-ARG0"), (4, 5, "ARGM-TMP")])


def rows(*columns):
    cells = (column.split() if isinstance(column, str) else column for column in columns)
    return "".join("\t".join(row) + "\n" for row in zip(*cells, strict=True))


TREE = ("1 2 3 4 5 6", WORDS, "_ " * 6, "N " * 6, "NN " * 6, "_ " * 6, "3 3 0 3 3 3", "a a root a a a")
START = ("doc " * 6, "0 " * 6, "0 1 2 3 4 5", WORDS, "NN " * 6, "(TOP(NP* *) * * * *)", "- - go - - -")
LAYOUTS = {
    "conllu": (rows(*TREE, "_ " * 6, "_ " * 6), "1\tOh\t_\tI\tUH\t_\t0\troot\t_\t_\n"),
    "conllx": (rows(*TREE, *TREE[-2:]), "1\tOh\t_\tI\tUH\t_\t0\troot\t0\troot\n"),
    "conll2000": (rows(WORDS, "NN " * 6, "B-NP I-NP B-VP O O O"), "Oh\tUH\tO\n"),
    "conll2012": (
        rows(*START, "- - 01 - - -", "- " * 6, "Kim " * 6, "(ORG) * * * * *", ROLES, "(1 1) - - - -"),
        "doc\t0\t0\tOh\tUH\t(TOP*)\t-\t-\t-\t-\t*\t-\n",
    ),
    "conll2012 of PropBank": (rows(*START, "- - go.01 - - -", ROLES), "doc\t1\t0\tOh\tUH\t(TOP*)\t-\t-\n"),
    "props": (rows(WORDS, "- - go - - -", ROLES), "Oh\t-\n"),
}
HEADERS = {
    "conllu": "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC",
    "conllx": "ID FORM LEMMA CPOSTAG POSTAG FEATS HEAD DEPREL PHEAD PDEPREL",
    "conll2000": "word pos chunk",
    "conll2012": "doc part number word pos parse lemma frameset sense speaker entities args coref",
    "props": "word target args",
}
SAVED = {
    "plain": lambda a, b, header: f"{a}\n{b}\n".encode(),
    "no last blank line": lambda a, b, header: f"{a}\n{b[:-1]}".encode(),
    "blank lines": lambda a, b, header: f"\n{a} \t\n\n\n{b}\n\n".encode(),
    "crlf": lambda a, b, header: f"{a}\n{b}".replace("\n", "\r\n").encode(),
    "joined": lambda a, b, header: f"\ufeff{a}\ufeff{b}".encode(),
    "utf-16": lambda a, b, header: f"{a}\n{b}".encode("utf-16"),
    "gzip": lambda a, b, header: gzip.compress(f"{a}\n{b}".encode()),
    "aligned": lambda a, b, header: f"{a}\n{b}".replace("\t", "   ").encode(),
    "trailing tab": lambda a, b, header: f"{a}\n{b}".replace("\n", "\t\n").encode(),
    "header": lambda a, b, header: f"{header}\n{a}\n{b}".encode(),
    "docstart": lambda a, b, header: f"-DOCSTART- -X- O O\n\n{a}\n-DOCSTART-\n{b}".encode(),
    "marks": lambda a, b, header: f"#begin document (a); part 0\n{a}\n{b}#end document\n".encode(),
}


def frames(sentence):
    return [
        (f.predicate, f.predicate_tokens, [(a.start, a.end, a.label) for a in f.arguments])
        for f in sentence.frames
    ]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_however_it_was_saved(tmp_path, layout, saved):
    format = layout.split()[0]
    (path := tmp_path / "data").write_bytes(SAVED[saved](*LAYOUTS[layout], HEADERS[format]))
    assert formats.detect(formats.open_source(path)) == format
    first, second = formats.read(path)
    assert (first.words, second.words) == (WORDS, ["Oh"])
    if format in ("conllu", "conllx"):
        assert first.heads == [2, 2, -1, 2, 2, 2]
    elif format == "conll2000":
        assert [(c.start, c.end, c.label) for c in first.chunks] == [(0, 2, "NP"), (2, 3, "VP")]
    else:
        assert (frames(first), second.frames) == ([FRAME], [])
        assert first.frames[0].roleset == (None if format == "props" else "go.01")


@pytest.mark.parametrize(
    ("layout", "old", "new", "message"),
    [
        ("conllu", "_\t3\ta", "_\t9\ta", ":1: HEAD: 9 is out of range"),
        ("conllx", "_\t3\ta", "_\t9\ta", ":1: HEAD: 9 is out of range"),
        ("conllx", "0\troot", "1\troot", ":1: HEAD: .*cycle"),
        ("conllx", "10 000\t_", "10 000", ":4: expected 10 columns"),
        ("conll2000", "#tag\tNN\tI-NP", "#tag\tNN", ":2: .*ends before chunk"),
        ("conll2012", "(AM-TMP*)", "(AM-TMP*", ":5: roles of word 3: .*never closed"),
        ("conll2012", "\t1)", "", ":2: expected 13 columns"),
        ("conll2012 of PropBank", "go.01", "-", ":1: roles: .*0 predicates, found 1"),
        ("conll2012", "(TOP(NP*", "NP", ":1: parse: expected part"),
        ("props", "(A0*", "*", ":2: roles of word 3: .*not open"),
        ("props", "\t(R-A0*)", "", ":4: .*ends before roles"),
    ],
)
def test_a_bad_sentence_is_named_or_skipped(parsed, layout, old, new, message):
    first, second = LAYOUTS[layout]
    text, format = f"{first.replace(old, new, 1)}\n{second}", layout.split()[0]
    with pytest.raises(InputError, match=message):
        parsed(text, format)
    reading = formats.ReadOptions(format, skip_bad=True)
    assert [s.words for s in formats.parse(formats.Source("a", text), reading)] == [["Oh"]]
    assert reading.skipped == 1


def test_the_outer_role_stands_and_leaves_out_the_predicate(parsed, caplog):
    [sentence] = parsed(rows("- - - go -", "(A0(AM-LOC*) *) (A1* (V*) *)"), None)
    assert frames(sentence) == [(3, (3,), [(0, 2, "ARG0"), (2, 3, "ARG1"), (4, 5, "C-ARG1")])]
    assert "AM-LOC is nested" in caplog.text and "covers its predicate" in caplog.text


def test_all_the_columns_of_conll_2005(parsed):
    [sentence] = parsed("Kim NNP (S(NP*) (PER*) - - (A0*)\nslept VBD (VP*)) * 01 sleep (V*)\n", None)
    assert (sentence.words, sentence.xpos) == (["Kim", "slept"], ["NNP", "VBD"])
    assert sentence.frames[0].roleset == "sleep.01"


@pytest.mark.parametrize("words", ["Kim\nslept\n\nOh\n", "Kim slept\nOh\nand more\n", "Kim\n\nOh\n"])
def test_a_words_file_must_line_up(parsed, tmp_path, words):
    (path := tmp_path / "words").write_text(words)
    text = "-\t(A0*)\nsleep\t(V*)\n\n-\n"
    if " " not in words and "slept" in words:
        assert parsed(text, None, words=path)[0].frames[0].arguments[0].text == "Kim"
    else:
        with pytest.raises(InputError, match=r"words:3: words are left over|2 rows, but 1 words"):
            parsed(text, None, words=path)


def test_named_columns(parsed, written):
    text = "# note\n1-2 _ _ du\n1 B-PP 0 de\n2 B-NP 1 le\n2.1 _ _ x\n"
    [sentence] = parsed(text, None, columns="id,chunk,head,word")
    assert (sentence.words, sentence.heads, len(sentence.chunks)) == (["de", "le"], [-1, 0], 2)
    assert [row.split("\t")[0] for row in written([sentence]).split("\n") if "\t" in row] == [
        "1-2",
        "1",
        "2",
        "2.1",
    ]
    for columns in ["word,colour", "tag,chunk", "word,word", "word,predicate", "roles,word"]:
        with pytest.raises(UsageError, match="`columns=`"):
            parsed(text, None, columns=columns)


@st.composite
def sentences(draw):
    words = st.sampled_from([*WORDS, "-", "*", "(", "(V*)", "O", "word", "1", "tag"])
    made = Sentence(draw(st.lists(words, min_size=1, max_size=6)))
    size = len(made)
    made.xpos = draw(st.lists(st.sampled_from(["NN", "#", "-LRB-"]), min_size=size, max_size=size))

    def spans(labels, taken=None):
        edges = sorted(draw(st.sets(st.integers(0, size))))
        pairs = [(a, b) for a, b in pairwise(edges) if taken not in range(a, b)]
        return [Span(made, a, b, draw(st.sampled_from(labels))) for a, b in pairs]

    made.chunks = spans(["NP", "B-X"])
    made.frames = [
        Frame(made, i, (i,), "go_on.01", spans(["ARG0", "R-ARG1", "C-ARGM-TMP", "Buyer"], i))
        for i in sorted(draw(st.sets(st.integers(0, size - 1))))
    ]
    return made


@pytest.mark.parametrize(
    ("format", "layers"),
    [
        ("conllu", "words xpos chunks frames"),
        ("jsonl", "words xpos chunks frames"),
        ("conll2000", "words xpos chunks"),
        ("conll2012", "words xpos frames"),
        ("props", ""),
    ],
)
@settings(
    derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
@given(corpus=st.lists(sentences(), max_size=3))
def test_round_trips(parsed, written, format, layers, corpus):
    if format == "conllu":
        # Valid CoNLL-U has no U+2028 in a word, and a file without any frame has unknown roles.
        assume(any(s.frames for s in corpus) and not any(WORDS[-1] in s.words for s in corpus))
    for before, after in zip(corpus, parsed(written(corpus, format), format), strict=True):
        assert len(after) == len(before)
        assert format == "conll2000" or frames(after) == frames(before)
        for layer in layers.split():
            assert getattr(after, layer) == getattr(before, layer)
