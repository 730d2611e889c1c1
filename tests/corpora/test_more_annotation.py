"""MASC's roles, the frame files' examples, and the small treebanks."""

import gzip

import pytest

import nlpstruct
from nlpstruct.corpora import catalogue, fetching, frame_examples, masc_roles
from nlpstruct.corpora.ewt import FRAME_FILES
from nlpstruct.corpora.held_out import HeldOut

SKELETON = """\
talk 0 0 [WORD] CODE (TOP*) - -

talk 1 0 [WORD] UH (TOP(INTJ*)) - -

talk 2 0 [WORD] CODE (TOP(S* - - *
talk 2 1 [WORD] NNS (NP*) - - (ARG0*)
talk 2 2 [WORD] VBD (VP* sail sail.01 (V*)
talk 2 3 [WORD] TO (PP* - - (ARGM-GOL*
talk 2 4 [WORD] NN (NP*))) - - *
talk 2 5 [WORD] SU *)) - - *)

talk 3 0 [WORD] NNP (TOP(S(NP*) - - (ARG0*)
talk 3 1 [WORD] VBD (VP* row row.01 (V*)
talk 3 2 [WORD] NN (NP*)))) - - (ARGM-GOL*)
"""
TREES = """\
( (CODE <TURN>))
( (S (CODE <x>) (NP-SBJ (NNS boats))
     (VP (VBD sailed) (NP (-NONE- *T*-1)) (PP (TO to) (NP (NN port)))) (SU /)))
( (NP (DT no) (NN skeleton)))
( (S (NP (NNP Kim)) (VP (VBD rowed) (NP (NN home)))))
"""


def test_masc_is_joined_by_tags_and_stripped_of_markup(folder, add_archive, build):
    assert "corpus fetch masc-roles" in build("masc-roles").err
    add_archive(masc_roles.ARCHIVE, {"data/talk.gold_skel": SKELETON, "1/talk-UTF16.mrg": TREES})
    assert "left out 1 that are malformed or match no tree\n  left out 2" in build("masc-roles").out
    [sentence] = nlpstruct.read(folder / "out" / "masc-roles.conllu")
    assert repr(sentence.frames) == "[<Frame sail.01 ARG0='boats' ARGM-GOL='to port'>]"
    assert sentence.partial_roles and sentence.frames[0].complete
    assert sentence.xpos == ["NNS", "VBD", None, "NN"]
    assert [chunk.label for chunk in sentence.chunks] == ["NP", "VP", "PP", "NP"]
    assert sentence.heads == [None] * 4


def frame_file(examples="", second="oar", name="row.01"):
    roles = f'<role n="0" descr="rower" f="pag"/><role n="1" descr="{second}" f="{second}"/>'
    return f'<frameset><roleset id="{name}"><roles>{roles}</roles>{examples}</roleset></frameset>'


def example(text, at, *arguments, source=""):
    words = text.split()
    listed = "".join(
        f'<arg type="{label}" start="{start}" end="{end}">{" ".join(words[start : end + 1])}</arg>'
        for label, start, end in arguments
    )
    relation = f'<rel relloc="{at}">rowed</rel>'
    return f'<example src="{source}"><text>{text}</text><propbank>{relation}{listed}</propbank></example>'


@pytest.fixture
def examples(folder, add_archive, build):
    """Builds from one frame file, and returns the report and the sentences."""

    def run(content):
        add_archive(FRAME_FILES, {"frames/row.xml": frame_file()})
        add_archive(frame_examples.ARCHIVE, {"frames/row.xml": content, "frames/bad.xml": "<frameset>"})
        result, path = build("frame-examples"), folder / "out" / "frame-examples.conllu"
        assert result.status == 0
        return result.out, nlpstruct.read(path) if path.stat().st_size else []

    return run


def test_examples_of_one_sentence_are_merged_and_given_references(examples):
    text = "Monks who rowed rowed -LRB- slowly -RRB-"
    first, second = example(text, 2, ("ARG0", 0, 0)), example(text, 3, ("ARG0", 0, 2), ("ARGM-PNC", 5, 5))
    _, [sentence] = examples(frame_file(second + first))
    assert sentence.text == "Monks who rowed rowed ( slowly )"
    assert list(map(repr, sentence.frames)) == [
        "<Frame row.01 ARG0='Monks' R-ARG0='who'>",
        "<Frame row.01 ARG0='Monks who rowed' ARGM-PRP='slowly'>",
    ]
    assert sentence.partial_roles and all(frame.complete for frame in sentence.frames)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        *(
            (frame_file(example("We rowed", 1, ("ARG0", 0, 0), source=source)), "not open")
            for source in ("ontonotes nw/x", "ON sense 2", "BOLT-7", "THYME-x", "medi-tmprl", "SMS")
        ),
        (frame_file(example("Kim rowed home", 1, ("ARG0", 0, 0))), "dev or test"),
        (frame_file(example("We rowed *T*-1", 1, ("ARG0", 0, 0))), "traces"),
        (frame_file(example("We rowed", 0, ("ARG0", 1, 1))), "offsets"),
        (frame_file(example("We rowed it", 1, ("ARG0", 0, 0), ("ARG1", 2, 5))), "offsets"),
        (frame_file(example("We rowed it", 1, ("ARG0", 0, 2))), "overlapping"),
        (frame_file(example("We never rowed", 2, ("ARG0", 0, 0))), "negation"),
        (frame_file(example("We rowed it", 1, ("ARG1", 2, 2)), second="boat"), "number a role otherwise"),
        (frame_file(example("We rowed", 1, ("ARG0", 0, 0)), name="row.09"), "3.1 lacks"),
    ],
)
def test_an_unusable_example_is_left_out_with_its_reason(examples, content, reason):
    report, sentences = examples(content)
    assert reason in report and not sentences


def test_a_small_treebank_keeps_only_its_tags_and_trees(folder, build, toy):
    (folder / "ud-english-atis").mkdir()
    nlpstruct.write(toy(3), folder / "toy.conllu")
    for split in ("train", "dev"):
        packed = gzip.compress((folder / "toy.conllu").read_bytes())
        (folder / "ud-english-atis" / f"en_atis-ud-{split}.conllu.gz").write_bytes(packed)
    assert build("atis").status == 0
    sentences = nlpstruct.read(folder / "out" / "atis.conllu")
    assert [(s.upos, s.heads) for s in sentences] == [(s.upos, s.heads) for s in toy(3)]
    assert {value for s in sentences for value in (*s.lemmas, *s.feats)} == {None}


def test_ten_shared_words_are_held_out(folder):
    words = list("abcdefghijkl")
    nlpstruct.write([nlpstruct.Sentence(words)], folder / "ud-english-ewt" / "en_ewt-ud-test.conllu")
    held_out = HeldOut(folder)
    assert ["x", "B", ",", *words[2:11], "y"] in held_out
    assert ["x", *words[2:11], "y"] not in held_out


@pytest.mark.parametrize("name", ["masc-roles", "frame-examples", "atis", "eslspok"])
def test_the_real_corpora_are_the_pinned_ones(corpora, name):
    assert all(fetching.is_intact(file, corpora) for file in catalogue.CORPORA[name].files)
