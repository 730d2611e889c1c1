import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from nlpstruct import output
from nlpstruct.document import ROOT, Frame, Sentence, Span

EXPECTED = """\
── in.txt, sentence diary-1 ────────────────────────────────────────────────────
Kim didn't give it up.

roles   give … up (give_up.07)
          agent     ARG0      Kim (abandoner)
          negation  ARGM-NEG  n't
          patient   ARG1      it (project)

chunks  [NP Kim] [VP did n't give] [NP it] [PRT up] .

tree    1  ┌─ Kim  nsubj         PROPN  NNP
        2  ├─ did  aux           AUX    VBD
        3  ├─ n't  advmod        PART   RB
        4  give    root          VERB   VB
        5  ├─ it   obj           PRON   PRP
        6  ├─ up   compound:prt  ADP    RP
        7  └─ .    punct         PUNCT  .
"""


class Terminal(io.StringIO):
    def isatty(self):
        return True


def annotated(words, heads, label="ARGM-TMP"):
    sentence = Sentence(words, source=words[0], id=words[0])
    sentence.heads, sentence.deprels = list(heads), [label] * len(words)
    sentence.upos = sentence.xpos = sentence.deprels
    sentence.chunks = [Span(sentence, 0, len(words), label)]
    sentence.frames = [Frame(sentence, 0, (0,), words[0], [Span(sentence, 1, len(words), label)])]
    return sentence


def test_the_view(parsed, written, sample):
    assert written(parsed(sample)[:1], "pretty") == EXPECTED


def test_the_frame_s_functions_give_the_gloss(parsed, written, sample):
    sentence = parsed(sample)[0]
    sentence.frames[1].functions = {"ARG1": "GOL"}
    assert re.search("goal +ARG1 +it", written([sentence], "pretty"))


def test_unknown_layers_are_left_out(parsed, written):
    assert written([Sentence(["Hi", "!"])], "pretty").splitlines()[1:] == ["Hi !"]
    chunked = written(parsed("Hi UH B-INTJ\n", "conll2000"), "pretty")
    assert chunked.splitlines()[1:] == ["Hi", "", "chunks  [INTJ Hi]", "", "tags    Hi/UH"]


def test_branches_join_across_nested_words(written):
    sentence = Sentence(list("abcdefg"))
    sentence.heads = [1, 3, 1, ROOT, 5, 3, 5]
    drawn = [line[11:] for line in written([sentence], "pretty").splitlines()[3:]]
    assert drawn == ["   ┌─ a", "┌─ b", "│  └─ c", "d", "│  ┌─ e", "└─ f", "   └─ g"]


@given(st.data(), st.sampled_from(["dep", "a-label-that-is-far-too-long-for-a-column"]))
def test_any_sentence_fits_and_shows_every_word(written, data, label):
    word = st.sampled_from(["a", "international", "日本語", "x" * 100, "\x1b\n"])
    words = data.draw(st.lists(word, min_size=2, max_size=40))
    order = data.draw(st.permutations(range(len(words))))
    heads = {word: data.draw(st.sampled_from(order[:i][-2:] or [ROOT])) for i, word in enumerate(order)}
    view = written([annotated(words, [heads[i] for i in range(len(words))], label)], "pretty")
    assert max(map(cell_len, view.splitlines())) <= 80
    numbers = re.findall(r"^(?:tree)? +(\d+)  ", view[view.index("\ntree") :], re.MULTILINE)
    assert sorted(map(int, numbers)) == list(range(1, len(words) + 1))


def test_a_very_deep_tree_names_its_heads(written):
    view = written([annotated(["word"] * 1500, range(-1, 1499))], "pretty")
    assert max(map(len, view.splitlines())) <= 80
    assert "… 1499└ word" in view.splitlines()[-1]


def test_users_text_stays_text(written):
    view = written(
        [annotated(["[/red]", ":smile:", "\x1b[2J\x07\x9b\u202e"], [ROOT, 0, 0], "\x1b")], "pretty"
    )
    assert "[/red] :smile: \\x1b[2J\\x07\\x9b\\u202e" in view
    assert view.replace("\n", "").isprintable()


@pytest.mark.parametrize("no_colour", [False, True])
def test_a_terminal_gets_the_same_view_in_colour(parsed, sample, monkeypatch, no_colour):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1" if no_colour else "")
    if not no_colour:
        monkeypatch.delenv("NO_COLOR")
    terminal = Terminal()
    output.write(parsed(sample)[:1], terminal, "pretty")
    plain, codes = re.subn(r"\x1b\[[\d;]*m", "", terminal.getvalue())
    assert [line.rstrip() for line in plain.splitlines()] == EXPECTED.splitlines()
    assert bool(codes) != no_colour


@pytest.mark.parametrize(("encoding", "word"), [("ascii", "caf\\xe9"), ("cp1252", "café")])
def test_a_stream_without_box_characters(parsed, sample, encoding, word):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    output.write(parsed(sample), stream, "pretty")
    stream.seek(0)
    view = stream.read()
    assert ",- Kim" in view and word in view
