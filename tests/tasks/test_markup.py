"""Markup is not language: text is analysed as without it, and its offsets stay true."""

import json
import random

import pytest
import spacy

import nlpstruct

CASES = [
    ("The crew didn&#39;t mend the sail.", "The crew didn't mend the sail."),
    ("Ann &amp; Bo won&amp;#x27;t row.", "Ann & Bo won't row."),
    ("We did _not_ sink the boat.", "We did not sink the boat."),
    ("**Ann** *never* sold ~~it~~.", "Ann never sold it."),
    ("Pirates raided Malaga[7].", "Pirates raided Malaga."),
    ("They sank a ship.[1][2] It burned.[citation needed]", "They sank a ship. It burned."),
    ("@oar_1 @keel The club bought a boat.", "The club bought a boat."),
    ("RT @oar_1: we bought a boat", "we bought a boat"),
    ("The hull is <i>wet</i>.", "The hull is wet."),
    ('<p>Ann <a href="x y">rows</a> boats.</p><p>Bo sails.</p>', "Ann rows boats.\n\nBo sails."),
    ("Ann rows<br /><br />Bo sails", "Ann rows\n\nBo sails"),
    ("Ann read [the charts](https://example.org/a_b).", "Ann read the charts."),
]


def analysis(sentence):
    """The lemmas, tags, arcs and roles of the words that are language."""
    lemmas = sentence.lemmas
    words = [t for t in sentence.tokens if t.i not in sentence.markup]
    arcs = [(t.lemma, t.xpos, t.deprel, t.head is not None and lemmas[t.head]) for t in words]
    roles = [(f.roleset, [(a.label, a.head.lemma) for a in f.arguments]) for f in sentence.frames]
    return (
        arcs,
        roles,
        [(chunk.label, lemmas[chunk.start], lemmas[chunk.end - 1]) for chunk in sentence.chunks],
    )


@pytest.mark.parametrize(("marked", "plain"), CASES)
def test_text_is_analysed_as_without_its_marks(either, marked, plain):
    document = either(marked)
    assert list(map(analysis, document)) == list(map(analysis, either(plain)))
    tokens = [token for sentence in document for token in sentence.tokens]
    assert all(marked[token.start_char : token.end_char] == token.text for token in tokens)
    assert "".join("".join(token.text for token in tokens).split()) == "".join(marked.split())
    assert all(s.heads.count(-1) == 1 and None not in s.heads + s.upos + s.deprels for s in document)


@pytest.mark.parametrize(
    "text",
    ["It is 2*3*4 or a_b_c.", "As [3] shows, x[0] < y.", "AT&T; R&D;", "*** NOTE *****", "[s]he walk[ed]"],
)
def test_what_only_resembles_markup_stays(nlp, text):
    assert not any(sentence.markup for sentence in nlp.split(text))


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("@harbour closed the dock.", "@harbour"),
        ("@oar_1 @harbour closed the dock.", "@harbour"),
        ("u/old_oar closed the dock.", "u/old_oar"),
    ],
)
def test_a_name_may_be_the_agent(nlp, text, agent):
    assert nlp(text).sentences[0].frames[0].arguments[0].text == agent


@pytest.mark.parametrize(
    "sentences",
    [
        ['"Who rowed?" Ann asked.'],
        ["“Stop!” the old captain shouted at them.", " We stopped."],
        ['"Who rowed?"', " Ann asked the captain to leave."],
        ["Who would row it?--", "The mate took the oars."],
    ],
)
def test_sentence_breaks(nlp, sentences):
    assert [s.text for s in nlp.split("".join(sentences))] == list(map(str.strip, sentences))


def test_the_quotation_is_what_was_asked(nlp):
    ask = nlp('"Why now?" Ann asked.').sentences[0].frames[-1]
    assert {a.label: a.text.strip('"?') for a in ask.arguments} == {"ARG1": "Why now", "ARG0": "Ann"}


def test_any_mixture_of_marks_keeps_every_character_and_can_be_written(nlp, tmp_path):
    chance = random.Random(0)
    parts = [
        *"*_`[]>. \n",
        " ",
        " ",
        "**",
        "<b>",
        "</p>",
        "<br>",
        "&amp;",
        "&nbsp;",
        "&#39;",
        "[1]",
        "@a ",
        "Row",
    ]
    texts = ["".join(chance.choices([*parts, "we", "](a.b)", "?--"], k=14)) for _ in range(400)]
    for text, document in zip(texts, nlp.pipe(texts), strict=True):
        tokens = [token for sentence in document for token in sentence.tokens]
        assert "".join("".join(token.text for token in tokens).split()) == "".join(text.split())
        assert all(text[token.start_char : token.end_char] == token.text for token in tokens)
        nlpstruct.write(document, tmp_path / "a.conllu")
        assert [s.heads for s in nlpstruct.read(tmp_path / "a.conllu")] == [s.heads for s in document]


def test_k_best_confidences_and_rules_see_through_marks():
    nlp, (marked, plain) = nlpstruct.load(confidence=True), CASES[2]
    found, expected = (list(nlp.k_best(nlp.split(text), 3)) for text in (marked, plain))
    assert [(s.rank, s.score, analysis(s)) for s in found] == [
        (s.rank, s.score, analysis(s)) for s in expected
    ]
    assert len(found[0].confidences) == len(found[0])
    strict = nlpstruct.load(constraints={"parsing": {"forbid": ["punct"]}})
    assert "punct" not in strict(marked).sentences[0].deprels


def test_the_spacy_component_hides_marks_too():
    nlp = spacy.blank("en")
    nlp.add_pipe("nlpstruct")
    for texts in (CASES[i] for i in (0, 2, 4, 5, 6, 8)):
        marked, plain = (
            [(f.roleset, [(a.label, a.root.lemma_) for a in f.arguments]) for f in nlp(text)._.frames]
            for text in texts
        )
        assert marked == plain


MARKDOWN = """---
title: Log
---
# The log
We **rowed** home.

```python
oars = row(2)
```

    indented = code

> The tide
> turned.

- Ann sang.
- Bo slept.

| Day | Note |
|-----|------|
| One | It rained. |

![A boat](boat.png)

<!-- Hidden. -->
***
[link]: https://example.org
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_prose_of_markdown_is_read(cli, tmp_path, line_end):
    text = MARKDOWN.replace("\n", line_end)
    (tmp_path / "a.md").write_bytes(text.encode())
    rows = list(map(json.loads, cli("tag", tmp_path / "a.md", "--to", "jsonl").out.splitlines()))
    assert [row["text"].replace("\r", "") for row in rows] == [
        *("The log", "We **rowed** home.", "The tide\n> turned.", "Ann sang.", "Bo slept."),
        *("Day", "Note", "One", "It rained."),
    ]
    assert all(text[t["start_char"] : t["end_char"]] == t["text"] for row in rows for t in row["tokens"])
    assert [row["id"] for row in rows] == list(map(str, range(1, 10)))
