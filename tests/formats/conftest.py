import io

import pytest

from nlpstruct import Frame, Sentence, Span, formats, output

# Columns are aligned here for the reader's sake, and joined with tabs below.
_SAMPLE = """\
# newdoc id = diary
# newpar
# sent_id = diary-1
#   a remark,  spaced  oddly
# text = Kim didn't give it up.
1    Kim     Kim   PROPN  NNP  Number=Sing   4  nsubj         _  Chunk=B-NP|Roles=4:B-ARG0
2-3  didn't  _     _      _    _             _  _             _  _
2    did     do    AUX    VBD  Tense=Past    4  aux           _  Chunk=B-VP|Roles=2:V|Roleset=do.01
3    n't     not   PART   RB   _             4  advmod        _  Chunk=I-VP|Roles=4:B-ARGM-NEG
4    give    give  VERB   VB   VerbForm=Inf  0  root          _  Chunk=I-VP|Roles=4:V|Roleset=give_up.07
5    it      it    PRON   PRP  _             4  obj           _  Chunk=B-NP|Roles=4:B-ARG1|Cxn=a=b
6    up      up    ADP    RP   _             4  compound:prt  _  Chunk=B-PRT|Roles=4:C-V|SpaceAfter=No
7    .       .     PUNCT  .    _             4  punct         _  Chunk=O

# sent_id = diary-2
# roles = unknown
# text = # café _ 10 000
0.1  saw     see     VERB  VBD  _  _  _         0:root  _
1    #       #       SYM   NN   _  2  compound  2:dep   _
2    café    café    NOUN  NN   _  0  root      0.1:obj  _
2.1  too     too     ADV   RB   _  _  _         2:dep   _
3    _       _       SYM   NFP  _  2  punct     2:dep   _
4    10 000  10 000  NUM   CD   _  2  nummod    2:dep   _

"""


@pytest.fixture(scope="session")
def sample():
    """Two CoNLL-U sentences with every layer, a range, empty nodes and awkward words."""
    return "\n".join(
        line if line.startswith("#") else "\t".join(cell.strip() for cell in line.split("  ") if cell)
        for line in _SAMPLE.split("\n")
    )


@pytest.fixture
def rated():
    """A sentence with a layer of entities, and a confidence on everything."""
    s = Sentence(["Kim", "Lee", "wants", "to", "go", "home"], id="a")
    s.lemmas, s.upos = list(s.words), ["PROPN", "PROPN", "VERB", "PART", "VERB", "ADV"]
    s.heads, s.deprels = [2, 0, -1, 4, 2, 4], ["nsubj", "flat", "root", "mark", "xcomp", "advmod"]
    s.confidences = [0.93, 0.123456, 1.0, 0.0, 0.85, 0.97]
    s.chunks = [Span(s, 0, 2, "NP", 0.99), Span(s, 2, 5, "VP", 0.5)]
    want, go = [Span(s, 0, 2, "ARG0", 0.81), Span(s, 3, 6, "ARG1", 0.9)], [Span(s, 0, 2, "ARG0", 0.4)]
    s.frames = [
        Frame(s, 2, (2,), "want.01", want, confidence=0.98),
        Frame(s, 4, (4,), "go.02", go, confidence=0.7),
    ]
    s.spans = {"entities": [Span(s, 0, 2, "PER", 0.66)]}
    return s


@pytest.fixture(scope="session")
def parsed():
    def parse(text, format="conllu", **choices):
        return list(formats.parse(formats.Source("in.txt", text), formats.ReadOptions(format, **choices)))

    return parse


@pytest.fixture(scope="session")
def written():
    def write(sentences, format="conllu"):
        stream = io.StringIO()
        output.write(sentences, stream, format)
        return stream.getvalue()

    return write
