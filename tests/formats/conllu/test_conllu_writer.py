import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlpstruct import formats
from nlpstruct.document import ROOT, Frame, Sentence, Span
from nlpstruct.errors import InputError

LABELS = st.sampled_from(["NP", "ARG0", "ARGM-TMP", "R-ARG0", "C-ARG1", "who, or|what\\s"])


@st.composite
def spans(draw, sentence, free):
    cuts = sorted(draw(st.sets(st.integers(0, len(sentence)))))
    pairs = [(a, b) for a, b in pairwise(cuts) if free >= set(range(a, b)) and draw(st.integers(0, 3))]
    return [Span(sentence, start, end, draw(LABELS)) for start, end in pairs]


@st.composite
def sentences(draw):
    word = st.sampled_from(["a", "#", "_", "10 000", "2\xa0kg", "é", "|", "1-2", "😀"])
    words = draw(st.lists(word, min_size=1, max_size=7))
    text = words[0] + "".join(draw(st.sampled_from(["", " "])) + word for word in words[1:])
    sentence = Sentence(words, text)
    positions = range(len(words))
    order = draw(st.permutations(positions))
    for rank, word in enumerate(order):
        sentence.heads[word] = draw(st.sampled_from(order[:rank] or [ROOT]))
    sentence.lemmas, sentence.upos = list(words), ["X"] * len(words)
    sentence.chunks = draw(st.none() | spans(sentence, set(positions)))
    if draw(st.booleans()):
        sentence.frames, sentence.partial_roles = [], draw(st.booleans())
        for predicate in sorted(draw(st.sets(st.sampled_from(positions), max_size=3))):
            own = {predicate} | draw(st.sets(st.sampled_from(positions), max_size=2))
            roleset = draw(st.sampled_from([None, "go.01", "a|b c.01"]))
            arguments = draw(spans(sentence, set(positions) - own))
            sentence.frames.append(Frame(sentence, predicate, tuple(sorted(own)), roleset, arguments))
    return sentence


def with_tree(sentence):
    rest = len(sentence) - 1
    sentence.heads, sentence.deprels = [ROOT] + [0] * rest, ["root"] + ["dep"] * rest
    sentence.upos, sentence.lemmas = ["X"] * len(sentence), list(sentence.words)
    return sentence


@given(st.lists(sentences(), max_size=3))
def test_what_is_written_is_read_back(parsed, written, originals):
    # Without a single role or roles comment, a file cannot tell no roles from unknown ones.
    originals = [*originals, with_tree(Sentence(["end"]))]
    output = written(originals)
    copies = parsed(output)
    for name in ["words", "text", "offsets", "lemmas", "heads", "chunks", "frames", "partial_roles"]:
        assert [getattr(s, name) for s in copies] == [getattr(s, name) for s in originals]
    assert written(copies) == output
    theirs = [[(token["form"], token["head"] - 1) for token in tokens] for tokens in conllu.parse(output)]
    assert theirs == [list(zip(s.words, s.heads, strict=True)) for s in originals]


def test_unchanged_layers_keep_their_spelling(parsed, written, sample):
    unusual = sample.replace("4:V", "4:B-V").replace("Chunk=B-PRT", "Chunk=S-PRT")
    assert parsed(unusual)[0].frames == parsed(sample)[0].frames
    assert written(parsed(unusual)) == unusual


def test_changed_columns_are_written_and_the_rest_stays(parsed, written, sample):
    first, second = parsed(sample)
    first.xpos[4], first.chunks, first.frames = "NN", None, first.frames[1:]
    second.frames = [Frame(second, 1, (0, 1, 3), None)]
    lines = written([first, second]).split("\n")
    assert lines[:5] == sample.split("\n")[:5]
    assert lines[6] == sample.split("\n")[6]
    assert lines[7].endswith("aux\t_\t_")
    assert lines[10] == "5\tit\tit\tPRON\tNN\t_\t4\tobj\t_\tCxn=a=b|Roles=4:B-ARG1"
    assert "# roles = unknown" not in lines
    assert [(cells[0], *cells[8:]) for cells in (line.split("\t") for line in lines[16:22])] == [
        ("0.1", "0:root", "_"),
        ("1", "2:dep", "Roles=2:V"),
        ("2", "0.1:obj", "Roles=2:V"),
        ("2.1", "2:dep", "_"),
        ("3", "2:dep", "_"),
        ("4", "2:dep", "Roles=2:C-V"),
    ]


def test_unknown_roles_are_marked_only_beside_known_ones(parsed, written, caplog):
    plain = "1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n\n" * 300
    treebank = parsed(plain)
    assert written(treebank) == written(iter(treebank)) == plain
    treebank[-1].frames = []
    for output, unknown in [(written(treebank), 299), (written(iter(treebank[-3:])), 2)]:
        assert [sentence.frames for sentence in parsed(output)] == [None] * unknown + [[]]
    assert not caplog.text
    written(iter(treebank))
    assert "first 299 sentences" in caplog.text


def test_overlapping_roles_are_refused(written):
    sentence = Sentence(["a", "b", "c"])
    sentence.frames = [Frame(sentence, 0, (0,), None, [Span(sentence, 1, 3, "X"), Span(sentence, 2, 3, "Y")])]
    with pytest.raises(InputError, match="overlapping"):
        written([sentence])


def test_a_range_carries_the_space_after_it(written):
    sentence = Sentence(["I", "do", "n't", "."], "I\r\n  don't.", source="my story.txt", id="4")
    sentence.extra_rows = [(1, ["2-3", "don't", *"________"])]
    sentence.new_document = sentence.new_paragraph = True
    [tokens] = conllu.parse(written([sentence]))
    assert [token["misc"] for token in tokens] == [None, {"SpaceAfter": "No"}, None, None, None]
    assert tokens.metadata == {
        "newdoc id": "my_story",
        "newpar": None,
        "sent_id": "my_story-4",
        "text": "I don't.",
        "roles": "unknown",
    }
    assert sentence.extra_rows[0][1][9] == "_"


def test_awkward_input_passes_the_validator(parsed, written, sample, tmp_path):
    def story(source):
        first = Sentence(["Cafe\u0301", "is", "n't", "!"], "Cafe\u0301\u2028\tisn't!", source=source, id="1")
        first.extra_rows = [(1, ["2-3", "isn't", *"________"])]
        first.new_document = first.new_paragraph = True
        words = ["e", "\u0301", "a\n b", "10\xa0000", "_", "#"]
        second = Sentence(words, "e\u0301 a\n b\u200b10\xa0000_#", source=source, id="a b/c/d")
        return [with_tree(first), with_tree(second)]

    bare = [with_tree(sentence) for sentence in parsed("1\tHi\t_\t_\t_\t_\t_\t_\t_\t_\n")]
    given = parsed(sample)[:1]
    output = written([*story("a/x y.txt"), *given, *story("b/x y.txt"), *given, *bare, *story("<stdin>")])
    (tmp_path / "out.conllu").write_text(output, encoding="utf-8")
    validator = Path(sys.executable).with_name("udvalidate")
    command = [validator, "--lang", "en", "--level", "2", tmp_path / "out.conllu"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_real_treebanks_are_written_back_byte_for_byte(corpora, written):
    paths = sorted(corpora.glob("ud-*/*-test.conllu"))
    assert paths
    for path in paths:
        assert written(formats.read(path)).encode() == path.read_bytes()


def test_a_long_word_is_composed_without_quadratic_work(written):
    word = "cafe\u0301" * 777
    assert written([Sentence([word])]).count("caf\u00e9" * 777) == 2
    assert written([Sentence(["x" + "\u0301\u0316" * 500_000])]).count("\u0316") == 1_000_000
