"""What the user brings holds in the output: rules, kept annotation and whole spans."""

import json
import random
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest

import nlpstruct
from nlpstruct import Frame, InputError, Sentence, Span
from nlpstruct.structures import search
from nlpstruct.task import Run, task_class

STORY = (Path(__file__).parents[2] / "examples" / "story.txt").read_text("utf-8")
TEXT = (
    STORY + "\n\nYesterday at noon the mayor, the clerk and I quickly sold Lee two old vans for cash today."
)
SHORT = "At noon the mayor quickly sold Lee a van for cash. Prices may fall today, he said."
RULES = {
    "chunking": {"forbid": ["ADVP"], "at_most": {"NP": 3}, "requires": {"PP": "SBAR|ADJP"}},
    "parsing": {"forbid": ["advmod"], "at_most": {"nsubj|obl": 1, "punct": 1}, "requires": {"det": "amod"}},
    "srl": {"forbid": "ARGM-MOD", "at_most": {"ARGM-TMP|ARG2": 1}, "requires": {"ARG1": "ARG0"}},
}


def broken(sentence):
    """The tasks whose RULES a sentence breaks, spelt out by hand."""
    chunks = Counter(chunk.label for chunk in sentence.chunks)
    if chunks["ADVP"] or chunks["NP"] > 3 or (chunks["PP"] and not chunks["SBAR"] + chunks["ADJP"]):
        yield "chunking"
    for head in range(len(sentence)):
        n = Counter(t.deprel.partition(":")[0] for t in sentence.tokens if t.head == head)
        if n["advmod"] or n["nsubj"] + n["obl"] > 1 or n["punct"] > 1 or (n["det"] and not n["amod"]):
            yield "parsing"
    for frame in sentence.frames:
        n = Counter(argument.label for argument in frame.arguments)
        if n["ARGM-MOD"] or n["ARGM-TMP"] + n["ARG2"] > 1 or (n["ARG1"] and not n["ARG0"]):
            yield "srl"


def is_legal(sentence):
    return not any(any(task_class(name).violations(sentence)) for name in ("chunking", "parsing", "srl"))


def opened(nlp, **options):
    return nlpstruct.Pipeline(nlp.model, **options)


@pytest.mark.parametrize("branches", [200, 0])
def test_rules_hold_by_branching_and_by_the_ilp(either, branches, monkeypatch):
    monkeypatch.setattr(search, "MOST_BRANCHES", branches)
    assert {task for sentence in either(SHORT) for task in broken(sentence)} == set(RULES)
    sentences = opened(either, constraints=RULES, time_limit=300)(SHORT).sentences
    assert not [task for sentence in sentences for task in broken(sentence)]
    assert all(map(is_legal, sentences))


def test_labels_under_a_rule_are_the_best_of_all_that_obey(nlp):
    given = Sentence(["Kim", "sent", "Lee", "flowers"])
    given.heads = [1, -1, 1, 1]
    (sentence,) = nlp.annotate([given], "parsing")
    rules = {"parsing": {"at_most": {"nsubj|obj|iobj": 1}}}
    predictor, bare = nlp.model.task("parsing").predictors[-1], sentence.copy()
    predictor.step.erase(bare)
    scores = predictor.scorer.score(predictor.build_problem([bare], Run())).reshape(4, -1)[[0, 2, 3]]
    names = nlp.model.task("parsing").state["labels"]
    core = [name.partition(":")[0] in ("nsubj", "obj", "iobj") for name in names]
    options = (y for y in product(range(len(names)), repeat=3) if core[y[0]] + core[y[1]] + core[y[2]] <= 1)
    table = scores.tolist()
    best = max(options, key=lambda y: table[0][y[0]] + table[1][y[1]] + table[2][y[2]])
    (found,) = opened(nlp, constraints=rules).annotate([given], "parsing")
    assert found.deprels != sentence.deprels
    assert [found.deprels[i] for i in (0, 2, 3)] == [names[label] for label in best]


def test_given_labels_move_apart_to_obey_a_rule(nlp):
    sentence = Sentence(["Kim", "sent", "Lee", "flowers"])
    sentence.deprels = ["nsubj", None, "nsubj:odd", None]
    (found,) = opened(nlp, constraints={"parsing": {"at_most": {"nsubj": 1}}}).annotate(
        [sentence], ["parsing"]
    )
    assert found.deprels[::2] == ["nsubj", "nsubj:odd"] and found.heads[0] != found.heads[2]


def test_the_time_limit_is_reported_and_the_rules_still_hold(cli, tmp_path):
    (tmp_path / "rules.toml").write_text("\ufeff[chunking]\r\nat_most = { NP = 1 }\r\n", "utf-8")
    flags = "--constraints", tmp_path / "rules.toml", "--time-limit", "1e-9", "--tasks", "chunking"
    result = cli("tag", *flags, "--to", "jsonl", stdin=b"Kim gave Lee a book.")
    assert result.status == 0 and "<stdin>:1: the solver ran into its time limit" in result.err
    assert [chunk["label"] for chunk in json.loads(result.out)["chunks"]].count("NP") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[parsing]\n# subj\nforbid = ['nsubjj']",
            "rules.toml:3: parsing has no label 'nsubjj' for a rule; did you mean nsubj?",
        ),
        ("[srl]\n\nat_most = { ARG0 = -1 }", "rules.toml:3: write this rule as at_most ="),
        ("[srl]\nforbids = 'ARG0'", "rules.toml:2: unknown rule 'forbids'"),
        ("[roles]\nforbid = 'ARG0'", "rules.toml:1: the model has no task 'roles'"),
        ("forbid = ['NP']", "rules.toml:1: forbid must stand under the name of a task"),
        ("[srl]\nforbid = ARG0\n", "rules.toml:2: not TOML"),
    ],
)
def test_a_bad_rules_file_is_named_with_its_line(cli, tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text)
    result = cli("tag", "--constraints", tmp_path / "rules.toml", stdin=b"Hello.")
    assert result.status == 1 and message in result.err


@pytest.mark.parametrize("seed", range(3))
def test_whatever_is_given_stands_and_the_rest_is_legal(either, seed):
    """The given parts come from unlikely analyses, so the model has to work around them."""
    chance = random.Random(seed)
    for whole in opened(either, constraints={"parsing": RULES["parsing"], "srl": RULES["srl"]})(STORY):
        given = Sentence(whole.words)
        for column in ("upos", "heads", "deprels"):
            setattr(
                given, column, [value if chance.random() < 0.5 else None for value in getattr(whole, column)]
            )
        chunk = chance.choice(whole.chunks)
        given.partial_chunks = [None] * len(whole)
        given.partial_chunks[chunk.start] = "B-MINE"
        given.frames, given.partial_roles = whole.copy().frames[:1], True
        for frame in given.frames:
            frame.arguments = frame.arguments[:1]
        (found,) = either.annotate([given], ["tagging", "chunking", "parsing", "srl"])
        for column in ("upos", "heads", "deprels"):
            pairs = zip(getattr(given, column), getattr(found, column), strict=True)
            assert all(new is not None and old in (None, new) for old, new in pairs)
        assert (chunk.start, "MINE") in [(c.start, c.label) for c in found.chunks]
        frames = {frame.predicate: frame for frame in found.frames}
        assert all(a in frames[frame.predicate].arguments for frame in given.frames for a in frame.arguments)
        assert is_legal(found) and found.partial_chunks is None


def test_whole_spans_are_cut_by_nothing(either):
    chance, sentences = random.Random(0), either.split(TEXT)
    for sentence in sentences:
        start = chance.randrange(len(sentence) - 3)
        sentence.spans["entities"] = [Span(sentence, start, start + 3, "X")]

    def cuts(sentence):
        (span,) = sentence.spans["entities"]
        words = range(span.start, span.end)
        spans = [*sentence.chunks, *(argument for frame in sentence.frames for argument in frame.arguments)]
        edges = sum(edge in words[1:] for other in spans for edge in (other.start, other.end))
        return edges, sum(sentence.heads[word] not in words for word in words) - 1

    assert np.sum([cuts(sentence) for sentence in either.annotate(sentences, "ner")], 0).all()
    found = list(opened(either, keep_whole=["entities"]).annotate(sentences))
    assert {cuts(sentence) for sentence in found} == {(0, 0)} and all(map(is_legal, found))


def contradictory(kind):
    s = Sentence(["Kim", "gave", "Lee", "a", "book"], source="a.conllu", line=7)
    s.spans["entities"] = [Span(s, 2, 4, "X")] if kind.startswith("whole") else []
    s.frames, s.partial_roles = [Frame(s, 1, (1,), "give.01")], True
    if kind == "roots":
        s.deprels = [None, "root", None, "det", "root"]
    elif kind == "crossing":
        s.heads = [2, 3, None, None, 3]
    elif kind in ("rule", "whole tree"):
        s.heads, s.deprels = (
            [1, -1, 1, 4, 1],
            ["nsubj", "root", "obj" if kind == "rule" else "iobj", "det", "obj"],
        )
    elif kind == "whole chunk":
        s.partial_chunks = ["B-NP", None, None, "B-NP", None]
    else:
        s.frames[0].arguments = [
            Span(s, 0, 1, "ARG1"),
            Span(s, 2, 4 if kind == "overlap" else 3, "ARG2"),
            Span(s, 3, 5, "ARG1"),
        ]
    return s


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("roots", ": word 2 'gave' is root; word 5 'book' is root"),
        (
            "crossing",
            ": word 1 'Kim' depends on word 3; word 2 'gave' depends on word 4; the option "
            '`decoder="eisner"`',
        ),
        ("rule", ": word 3 'Lee' is obj; word 5 'book' is obj; the rule 'at most 1 obj' under one head"),
        ("whole tree", ": word 3 'Lee' depends on word 2; word 4 'a' depends on word 5; 'Lee a' stays whole"),
        ("whole chunk", ": word 4 'a' is B-NP; 'Lee a' stays whole"),
        ("twice", ": 'Kim' is ARG1 of 'gave'; 'a book' is ARG1 of 'gave'"),
        ("overlap", "give.01 at word 2: ARG2 and ARG1 overlap"),
    ],
)
def test_a_contradiction_is_named_and_nothing_else(either, kind, cause):
    strict = opened(
        either, constraints={"parsing": {"at_most": {"obj": 1}}}, keep_whole="entities", decoder="eisner"
    )
    with pytest.raises(InputError) as error:
        list(strict.annotate([Sentence(["Fine"]), contradictory(kind)], "chunking,parsing,srl"))
    assert str(error.value).startswith("a.conllu:7: ") and str(error.value).endswith(cause)


@pytest.mark.slow
def test_joint_decoding_leaves_no_crossing_and_cuts_no_noun_chunk(either):
    """Shuffled words make the predicates disagree often."""
    chance = random.Random(0)
    sentences = [Sentence(chance.sample(s.words, len(s))) for s in either.split(TEXT) for _ in range(40)]
    words = [word for sentence in either.split(TEXT) for word in sentence.words]
    sentences += [Sentence(chance.choices(words, k=60)) for _ in range(100)]

    def faults(pipeline):
        crossing = cutting = 0
        for s in pipeline.annotate(sentences):
            pairs = sorted((a.start, a.end, frame.predicate) for frame in s.frames for a in frame.arguments)
            crossing += sum(a < c < b < d for (a, b, _), (c, d, _) in combinations(pairs, 2))
            nouns = [range(chunk.start, chunk.end) for chunk in s.chunks if chunk.label == "NP"]
            cutting += sum(
                e in noun[1:] and p not in noun for *edges, p in pairs for e in edges for noun in nouns
            )
            assert is_legal(s)
        return crossing, cutting

    crossing, cutting = faults(opened(either, joint=False))
    assert cutting and (crossing or either.model.name != "en-fast")  # The neural models agree unaided.
    assert faults(opened(either, tasks="srl", joint=True)) == (0, 0)


@pytest.mark.parametrize("requires", [{"iobj": ["obj", "nsubj"]}, {"iobj": "obj", "obj": "nsubj"}])
def test_a_given_label_gets_all_the_siblings_that_it_needs(nlp, requires):
    given = Sentence(["Give", "Lee", "a", "book"])
    given.deprels[1] = "iobj"
    strict = opened(nlp, constraints={"parsing": {"requires": requires}})
    for found in [*strict.annotate(given, "parsing"), *strict.k_best(given, 3, keep="parsing")]:
        assert {t.deprel.partition(":")[0] for t in found.tokens if t.head == found.heads[1]} == {
            "iobj",
            "obj",
            "nsubj",
        }


def test_a_rule_that_overturns_a_long_sentence_needs_no_solver(nlp, caplog):
    (found,) = opened(nlp, tasks="tagging", constraints={"tagging": {"at_most": {"NOUN|PROPN": 1}}}).annotate(
        Sentence("the cat saw a dog and Kim fed the birds some bread in the park".split() * 2)  # noqa: SIM905
    )
    assert found.upos.count("NOUN") + found.upos.count("PROPN") == 1 and not caplog.records


def test_a_malformed_sentence_is_refused(nlp):
    given = Sentence(["Kim", "left"])
    given.heads[0] = 17
    with pytest.raises(InputError, match="out of range"):
        list(nlp.annotate([given], "parsing"))
