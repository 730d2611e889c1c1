import re

import pytest

from nlpstruct.corpora.chunk_rules import derive_chunks
from nlpstruct.formats.columns.brackets import build_tree, read_brackets

CASES = {
    "[NP Ada] [VP may not want to sell] [NP the very old boat] .": (
        "(S (NP Ada/NNP) (VP may/MD not/RB (VP want/VB (S (VP to/TO (VP sell/VB"
        " (NP the/DT (ADJP very/RB old/JJ) boat/NN)))))) ./.)"
    ),
    "[VP asked] [NP us] [VP to row]": "(VP asked/VBD (S (NP us/PRP) (VP to/TO (VP row/VB))))",
    "[VP has often sailed] [ADVP alone]": "(VP has/VBZ (ADVP often/RB) (VP sailed/VBN (ADVP alone/RB)))",
    "[VP will eat] [NP figs] and [VP sleep]": (
        "(VP will/MD (VP (VP eat/VB (NP figs/NNS)) and/CC (VP sleep/VB)))"
    ),
    "[VP is] not [NP ten days] [ADJP old]": "(VP is/VBZ not/RB (ADJP (NP ten/CD days/NNS) old/JJ))",
    "[NP Ada] [NP 's aunt] [NP 's boat]": "(NP (NP (NP Ada/NNP 's/POS) aunt/NN 's/POS) boat/NN)",
    "[NP oars and ropes] [PP out of] [NP reach]": (
        "(NP (NP oars/NNS and/CC ropes/NNS) (PP out/IN of/IN (NP reach/NN)))"
    ),
    "[NP the oar] and [NP a rope]": "(NP (NP the/DT oar/NN) and/CC (NP a/DT rope/NN))",
    "[NP the Isle] [PP of] [NP Figs] [NP ferry]": (
        "(NP the/DT (NML (NML Isle/NNP) (PP of/IN (NP Figs/NNPS))) ferry/NN)"
    ),
    "[NP a door - to - door trip]": (
        "(NP a/DT (NML (NML door/NN) -/HYPH (PP to/IN -/HYPH (NP door/NN))) trip/NN)"
    ),
    "[NP the most useful]": "(NP the/DT (ADJP most/RBS useful/JJ))",
    "[NP something] [ADJP blue]": "(NP (NP something/NN) (ADJP blue/JJ))",
    "`` [NP about six] ''": "(NP ``/`` (QP about/RB six/CD) ''/'')",
    "[SBAR even if] [NP it] [VP breaks] [PRT up]": (
        "(SBAR (ADVP even/RB) if/IN (S (NP it/PRP) (VP breaks/VBZ (PRT up/RP))))"
    ),
    "[ADVP Why] did [NP she] [VP row] ?": (
        "(SBARQ (WHADVP Why/WRB) (SQ did/VBD (NP she/PRP) (VP row/VB)) ?/.)"
    ),
    "[VP Is] [NP it] [ADJP far]": "(SQ Is/VBZ (NP it/PRP) (ADJP far/JJ))",
    "[LST 1] . [INTJ oh dear]": "(FRAG (LST 1/LS ./.) (INTJ oh/UH dear/UH))",
    "[NP figs] [CONJP as well as] [NP tea]": "(NP (NP figs/NNS) (CONJP as/RB well/RB as/IN) (NP tea/NN))",
    "[UCP wood or plastic]": "(UCP wood/NN or/CC plastic/JJ)",
    "[ADJP wet] and not [PP in] [NP port]": "(UCP (ADJP wet/JJ) and/CC not/RB (PP in/IN (NP port/NN)))",
}


@pytest.mark.parametrize("expected", CASES)
def test_conventions(expected):
    rows = re.findall(r"((?:\(\S+ )*)(\S+)/([^\s)]+)(\)*)", CASES[expected])
    cells = [f"{opening.replace(' ', '')}*{closing}" for opening, _, _, closing in rows]
    words = [row[1] for row in rows]
    for start, end, label in derive_chunks(build_tree([row[2] for row in rows], read_brackets(cells))):
        words[start] = f"[{label} {words[start]}"
        words[end - 1] += "]"
    assert " ".join(words) == expected
