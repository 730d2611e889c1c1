import io
import random

import pytest
from udtools import udeval

from nlpstruct import formats
from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import InputError
from nlpstruct.metrics import score_parsing, score_tagging
from nlpstruct.metrics.words import count_parsing

NAMES = {"upos": "UPOS", "xpos": "XPOS", "feats": "UFeats", "lemmas": "Lemmas", "tokens": "Tokens"}
NAMES |= {"sentences": "Sentences", "uas": "UAS", "las": "LAS"}
FEATURES = ["_", "Case=Nom", "Case=Nom|Typo=Yes", "Typo=Yes", "Case=Nom|Number=Sing", "Number=Sing|Case=Nom"]


def cut(rng, items, chance):
    cuts = [0, *(i for i in range(1, len(items)) if rng.random() < chance), len(items)]
    return [items[cuts[i] : cuts[i + 1]] for i in range(len(cuts) - 1)]


def analysis(text, layout, labels):
    """Random CoNLL-U for a text: `layout` draws the tokens, words and sentences, `labels` all else."""
    lines = []
    for tokens in cut(layout, cut(layout, text, 0.6), 0.2):
        count = 0
        for token in tokens:
            words = [token]
            if layout.random() < 0.25:
                words = cut(layout, token, 0.7)
                if len(words) == 1:
                    words = layout.choices(["a", "A", "b", "ab"], k=layout.randint(2, 3))
                lines.append(f"{count + 1}-{count + len(words)}\t{token}" + "\t_" * 8)
            for word in words:
                head = labels.randint(max(1, count - 1), count) if count else 0
                count += 1
                columns = [labels.choice(values) for values in ("xy_", ["NOUN", "VERB"], "NV", FEATURES)]
                label = labels.choice(["obl", "obl:tmod", "punct"])
                lines.append("\t".join([str(count), word, *columns, str(head), label, "_", "_"]))
        lines.append("")
    return "\n".join(lines) + "\n"


def assert_equal_to_udeval(gold, system):
    reference = udeval.evaluate(
        *(udeval.load_conllu(io.StringIO(p.read_text("utf-8")), "", {}) for p in (gold, system))
    )
    sides = list(formats.read(gold)), list(formats.read(system))
    expected = {ours: 100 * reference[theirs].f1 for ours, theirs in NAMES.items()}
    assert score_tagging(*sides) | score_parsing(*sides) == pytest.approx(expected)


@pytest.mark.parametrize("same_words", [True, False])
def test_random_analyses_score_as_in_udeval(tmp_path, same_words):
    gold, system = tmp_path / "gold.conllu", tmp_path / "system.conllu"
    for seed in range(150):
        rng = random.Random(seed)
        text = "".join(rng.choices("ab", k=50))
        gold.write_text(analysis(text, random.Random(seed), rng))
        system.write_text(analysis(text, random.Random(seed) if same_words else rng, rng))
        assert_equal_to_udeval(gold, system)


def test_a_retokenised_treebank_scores_as_in_udeval(corpora, tmp_path):
    gold = corpora / "ud-english-ewt/en_ewt-ud-dev.conllu"
    rng = random.Random(0)
    lines = []
    for line in gold.read_text("utf-8").split("\n"):
        row = line.split("\t")
        if len(row) == 10 and rng.random() < 0.3:
            if "-" in row[0]:
                continue
            row[rng.choice([2, 3, 4, 5, 7])] = "X"
        lines.append("\t".join(row))
    (tmp_path / "system.conllu").write_text("\n".join(lines), "utf-8")
    assert_equal_to_udeval(gold, tmp_path / "system.conllu")


def sentence(text, source=None, line=None, **columns):
    made = Sentence(text.split(), source=source, line=line)
    vars(made).update(columns)
    return made


def test_heads_that_are_no_tree_count_one_by_one():
    gold = sentence("a b c d", heads=[1, ROOT, 1, 2], deprels=["x", "root", "y", "z"])
    system = sentence("a b c d", heads=[1, 0, None, 2], deprels=["x", "root", "y", None])
    assert score_parsing([gold], [system]) == {"uas": 50, "las": 25}


def test_unannotated_sentences_are_left_out_and_absent_columns_have_no_score():
    gold = [sentence("ab c"), sentence("d", upos=["X"], xpos=["X"], heads=[ROOT])]
    system = [
        sentence("a b c", upos=["X"] * 3, heads=[ROOT, 0, 0]),
        sentence("d", upos=["X"], lemmas=["d"], heads=[ROOT]),
    ]
    scores = score_tagging(gold, system)
    assert [scores[name] for name in ("upos", "xpos", "feats", "lemmas")] == [100, None, None, None]
    assert count_parsing(gold, system)["uas"].tolist() == [[0, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("system", "message"),
    [
        (["Hi", "we ran home"], "has 'ran home' (system.conllu:7, sentence 2, word 2)"),
        (["Hi we"], "ends with 'Hi we' (system.conllu:7, sentence 1, word 2)"),
    ],
)
def test_texts_that_differ_are_shown(system, message):
    gold = [sentence("Hi"), sentence("we rowed home", "gold.conllu", 4)]
    with pytest.raises(InputError) as caught:
        score_tagging(gold, [sentence(text, "system.conllu", 7) for text in system])
    assert "has 'rowed home' (gold.conllu:4, sentence 2, word 2)" in str(caught.value)
    assert str(caught.value).endswith(message)


def test_an_empty_output_is_an_error():
    with pytest.raises(InputError, match="the system's is empty"):
        score_parsing([sentence("Hi")], [])
