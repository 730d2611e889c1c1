import subprocess
import sys

import pytest

from nlpstruct import formats, output
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats import Source, detect


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Kim slept.\n",
        "Take the I-95",
        "SEND AN E-MAIL\nOR A U-BOAT\n",
        "Blood type O\nVitamin C\n",
        "Room B-A1\nRoom B-A2\nRoom B-A3\n",
        "# Title\n\n1 Mix the flour with two eggs and some milk\n",
        "1 Mix the flour and then 2 eggs with milk\n",
        "1\tIntroduction\n2\tMethods\n",
        "1\tAda\tLee\t1990\tLeeds\tUK\t3\tyes\tno\tnone\n",
    ],
)
def test_prose_is_never_taken_for_columns(text):
    assert detect(Source("a.txt", text)) == "text"


@pytest.mark.parametrize(
    "text",
    [
        "Hello UH B-INTJ",
        "Kim\tB-NP\r\nslept\tB-VP\r\n",
        "word pos chunk\n-DOCSTART- -X- O\n\n# # B-NP\n5 CD I-NP\n",
        "Kim NNP B-NP\nslept VBD\nwell RB B-ADVP\n",
        "Ada x S-name\nis x O\nhere x O\n",
    ],
)
def test_chunk_columns_are_detected(text):
    assert detect(Source("a.txt", text)) == "conll2000"


def test_conllu_is_detected_even_when_malformed(sample):
    bare = "".join(line for line in sample.splitlines(keepends=True) if line[0] != "#")
    for text in [sample, bare, bare.replace("\t", "  "), "# sent_id = 1\n1\tKim\tKim\n"]:
        assert detect(Source("<stdin>", text)) == "conllu"
    with pytest.raises(InputError, match=r"A.CONLLU:1: expected a row"):
        list(formats.parse(Source("A.CONLLU", "Kim slept.")))


@pytest.mark.parametrize("format", [None, *formats.INPUT_FORMATS])
def test_empty_input_has_no_sentences(parsed, format):
    assert parsed("", format) == parsed(" \r\n\n", format) == []


def test_raw_text_and_unknown_formats_are_refused(parsed, written):
    with pytest.raises(InputError, match="raw text"):
        parsed("Kim slept.", None)
    with pytest.raises(UsageError, match=r"'xml'.*conll2000"):
        parsed("", "xml")
    with pytest.raises(UsageError, match=r"'xml'.*jsonl"):
        written([], "xml")


def test_the_ending_chooses_the_output():
    names = ["a.conllu", "dir/A.JSONL", "a.txt", "a.conllu.bak", "a"]
    assert [output.format_for(name) for name in names] == ["conllu", "jsonl", "pretty", None, None]


def test_importing_loads_no_heavy_library():
    code = "import sys, nlpstruct.formats; print(*{'rich', 'numba', 'spacy', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
