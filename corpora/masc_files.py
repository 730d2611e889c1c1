"""Which files of MASC have both PropBank's roles and Penn trees."""

import re
from pathlib import PurePosixPath

_TREE_FILES = """
Day3PMSession NapierDianne PolkMaria ReidSandra RindnerBonnie sw2014-UTF16-ms98-a-trans
sw2015-ms98-a-trans sw2025-ms98-a-trans.ascii-1-NEW sw2071-UTF16-ms98-a-trans sw2078-UTF16-ms98-a-trans
110CYL067 110CYL068 110CYL069 110CYL070 110CYL071 110CYL072 110CYL200 112C-L012 112C-L013 112C-L014
112C-L015 112C-L016 113CWL017 113CWL018 114CUL057 114CUL058 114CUL059 114CUL060 115CVL035 115CVL036
115CVL037 116CUL032 116CUL033 116CUL034 117CWL008 118CWL048 118CWL049 118CWL050 119CWL041 20000410_nyt-NEW
20000415_apw_eng-NEW 20000419_apw_eng-NEW 20000424_nyt-NEW 602CZL285 A1.E1-NEW A1.E2-NEW Article247_327
Article247_328 Article247_3500 Article247_400 Article247_500 Article247_66 ENRON-pearson-email-25jul02
HistoryGreek HistoryJerusalem VOL15_3 chZ chapter-10 enron-thread-159550 lw1 pmed.0010029
"""


def document_name(path: str) -> str:
    """Return the name that a skeleton file and its tree file share, without any encoding suffix."""
    return re.sub(r"-UTF16|\.ascii.*", "", PurePosixPath(path).stem)


_TREES = [f"1/original-annotations/Penn_Treebank/{name}.mrg" for name in _TREE_FILES.split()]
_TREES.append("1/ptb/117CWL009.mrg")
MEMBERS = (*_TREES, *(f"data/oanc/masc/*/00/{document_name(path)}.gold_skel" for path in _TREES))
