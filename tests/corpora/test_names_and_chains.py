"""Universal NER, GUM, LitBank and GAP."""

import gzip

import nlpstruct
from nlpstruct import Mention
from nlpstruct.corpora import uner
from nlpstruct.corpora.mention_names import add_names

LITBANK = """\
MENTION\tT1\t0\t0\t0\t0\tAda\tPER\tPROP
MENTION\tT2\t0\t2\t0\t3\ta pilot\tPER\tNOM
MENTION\tT3\t1\t0\t1\t0\tShe\tPER\tPRON
COREF\tT1\tAda-0
COREF\tT3\tAda-0
COP\tT2\tT1
"""
GAP = """\
ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tA-coref\tB\tB-offset\tB-coref
one\tAda Holm met Eva. Then she left. Rain fell.\tshe\t23\tAda Holm\t0\tTRUE\tEva\t13\tFALSE
two\tAda met Eva. Then she left.\tshe\t18\tAda\t0\tFALSE\tEva\t8\tFALSE
"""


def mentions(path):
    sentences = nlpstruct.read(path)
    assert all(sentence.partial_mentions for sentence in sentences)
    return [[(m.text, m.chain) for m in sentence.mentions] for sentence in sentences]


def test_litbank_has_partial_mentions(folder, add_archive, build):
    text = "Ada was a pilot .\nShe sold it .\n"
    add_archive("litbank/litbank.tar.gz", {"coref/tsv/a_brat.ann": LITBANK, "coref/tsv/a_brat.txt": text})
    assert build("litbank").status == 0
    assert mentions(folder / "out" / "litbank-train.conllu") == [[("Ada", 1), ("a pilot", 1)], [("She", 1)]]


def test_gap_is_cut_after_the_pronoun(folder, build):
    (folder / "gap").mkdir()
    for name in ("development", "validation"):
        (folder / "gap" / f"gap-{name}.tsv.gz").write_bytes(gzip.compress(GAP.encode()))
    assert build("gap").status == 0
    assert mentions(folder / "out" / "gap-train.conllu") == [[("Ada Holm", 1), ("Eva", 2)], [("she", 1)]]


def test_names_are_derived_from_mentions(parse):
    sentence = parse(
        "Dr/NNP/2/nmod:desc Berg/NNP/3/nsubj left/VBD/0/root the/DT/5/det Bank/NNP/3/obj of/IN/7/case "
        "Norway/NNP/5/nmod"
    )
    spans = [(0, 2, "person", 1), (3, 7, "organization", 4), (6, 7, "place", 6)]
    sentence.mentions = [Mention(sentence, a, b, kind, head_word=head) for a, b, kind, head in spans]
    add_names([sentence])
    assert sentence.partial_spans["entities"] == ["O", "B-PER", "O", "O", "B-ORG", "I-ORG", "I-ORG"]


def test_universal_ner_has_the_published_number_of_names(corpora, tmp_path):
    assert "966 names" in uner.build(corpora, tmp_path)[1]


def test_gum_has_only_the_open_documents(cli, corpora, tmp_path):
    output = cli("corpus", "build", "gum", "--corpora", corpora, "-o", tmp_path).out
    assert "99,769 words" in output and "13,993 words" in output
