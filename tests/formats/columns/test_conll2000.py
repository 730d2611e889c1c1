import pytest

from nlpstruct import formats
from nlpstruct.errors import InputError

FIRST = "Kim NNP B-NP\nowes VBZ B-VP\nLee NNP B-NP\n# # B-NP\n5 CD I-NP\n. . O\n"
SECOND = "#tag NN B-NP\n_ SYM O\n"
PLAIN = f"{FIRST}\n{SECOND}\n"
CHUNKS = [(0, 1, "NP"), (1, 2, "VP"), (2, 3, "NP"), (3, 5, "NP")]


def spans(sentence):
    return [(chunk.start, chunk.end, chunk.label) for chunk in sentence.chunks]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        f"\n\n{FIRST} \t\n\n\n{SECOND}",
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(" ", "\t").replace("\n", "\t\n"),
        PLAIN.replace(" ", "    "),
        f"{FIRST}\ufeff{SECOND}",
        f"Word POS Chunk\n{FIRST}\nWord POS Chunk\n{SECOND}",
        f"-DOCSTART- -X- -X- O\n\n{FIRST}-DOCSTART-\n{SECOND}",
        f"#begin document (a); part 0\n# sent_id = 1\n{PLAIN}#end document\n",
    ],
)
def test_however_it_was_saved(parsed, text):
    first, second = parsed(text, None)
    assert (first.words, spans(first)) == (["Kim", "owes", "Lee", "#", "5", "."], CHUNKS)
    assert (second.words, second.xpos, second.id) == (["#tag", "_"], ["NN", "SYM"], "2")
    assert second.upos == [None, None] and second.frames is None


@pytest.mark.parametrize(
    "tags", ["I-NP I-VP I-NP B-NP I-NP O", "S-NP S-VP S-NP B-NP E-NP O", "U-NP U-VP U-NP B-NP L-NP O"]
)
def test_every_scheme_gives_the_same_chunks(parsed, tags):
    [sentence] = parsed("".join(f"w {tag}\n" for tag in tags.split()), "conll2000")
    assert spans(sentence) == CHUNKS


def test_awkward_words_and_labels(parsed):
    text = "10 000\tCD\tB-R-ARG0\na\u2028b\x85c NN I-R-ARG0\n2\xa0kg NN O\nNew York   NNP   O\n"
    [sentence] = parsed(text, "conll2000")
    assert sentence.words == ["10 000", "a\u2028b\x85c", "2\xa0kg", "New York"]
    assert spans(sentence) == [(0, 2, "R-ARG0")]


def test_other_columns(parsed, caplog):
    [tagged] = parsed("Kim NNP\nslept VBD\n", "conll2000")
    assert (tagged.xpos, tagged.chunks) == (["NNP", "VBD"], None)
    [named] = parsed("chunk word\nB-NP Kim\n", "conll2000")
    assert (named.words, spans(named)) == (["Kim"], [(0, 1, "NP")])
    [wide] = parsed("Kim NNP B-NP B-PER\n", "conll2000")
    assert spans(wide) == [(0, 1, "NP")] and "fourth is left out" in caplog.text


def test_documents_and_lines(parsed):
    sentences = parsed(f"{PLAIN}-DOCSTART- O O\n\n{SECOND}", "conll2000")
    assert [(s.line, s.new_document) for s in sentences] == [(1, True), (8, False), (13, True)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Lee NNP", "expected 3 columns .* found 2"),
        ("New York NNP B-NP", "found 4.*with tabs"),
        ("Lee NNP NP", "chunk: 'NP' is not a chunk tag"),
    ],
)
def test_a_bad_row_is_named(parsed, row, cause):
    with pytest.raises(InputError, match=f"in.txt:3: .*{cause}"):
        parsed(PLAIN.replace("Lee NNP B-NP", row), None)


def test_the_shared_task_s_counts(corpora):
    sentences = list(formats.read(corpora / "conll2000/test.txt"))
    assert len(sentences) == 2012
    assert sum(map(len, sentences)) == 47377
    assert sum(len(sentence.chunks) for sentence in sentences) == 23852
