"""The catalogue of public corpora, with the pinned source and the local path of each file."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from nlpstruct.errors import InputError, UsageError

from . import gum_documents

GITHUB = "https://github.com"
_PROPBANK_RELEASE = "propbank/propbank-release/archive/4abade0b53ce4a181e1d98b3518101c1a44d395a.tar.gz"


@dataclass(frozen=True)
class File:
    """One file of a corpus.

    Attributes:
        path: its path within the folder of corpora.
        address: the URL to download, relative to GitHub or a mirror.
        checksum: its SHA-256. For an archive this covers the members' paths and contents, because GitHub
            makes archives on demand and their bytes vary.
        members: if the download is an archive, glob patterns for the files to keep.
        other_addresses: further archives that supply some of the members.
    """

    path: str
    address: str
    checksum: str
    members: tuple[str, ...] = ()
    other_addresses: tuple[str, ...] = ()

    @property
    def compressed(self) -> bool:
        """Whether the file is gzipped after downloading. The checksum is that of the download."""
        return not self.members and self.path.endswith(".gz") and not self.address.endswith(".gz")


@dataclass(frozen=True)
class Corpus:
    name: str
    description: str
    credit: str
    licence: str
    use: str
    files: tuple[File, ...]

    def missing(self, folder: Path) -> list[str]:
        return [file.path for file in self.files if not (folder / file.path).is_file()]


def _files(folder: str, upstream: str, checksums: dict[str, str]) -> tuple[File, ...]:
    return tuple(
        File(f"{folder}/{name}", f"{upstream}/{name.removesuffix('.gz')}", checksum)
        for name, checksum in checksums.items()
    )


# These files of MASC have both PropBank's roles and Penn trees.
_MASC_TREE_FILES = """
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


_MASC_TREES = [f"1/original-annotations/Penn_Treebank/{name}.mrg" for name in _MASC_TREE_FILES.split()]
_MASC_TREES.append("1/ptb/117CWL009.mrg")
_MASC_MEMBERS = (
    *_MASC_TREES,
    *(f"data/oanc/masc/*/00/{document_name(path)}.gold_skel" for path in _MASC_TREES),
)


_ALL = (
    Corpus(
        name="ewt",
        description="UD English EWT 2.16",
        credit="its Universal Dependencies contributors",
        licence="CC BY-SA 4.0",
        use="bundled models",
        files=_files(
            "ud-english-ewt",
            "UniversalDependencies/UD_English-EWT/raw/r2.16",
            {
                "LICENSE.txt": "b3d1b0f4c6ae151f7eb78738f46ebd5ee140f8a7f76501ba26af123140d35ae7",
                "en_ewt-ud-dev.conllu": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
                "en_ewt-ud-test.conllu": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
                "en_ewt-ud-train.conllu": "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
            },
        ),
    ),
    Corpus(
        name="propbank",
        description="EWT's roles, and rolesets 3.1",
        credit="the PropBank project",
        licence="CC BY-SA 4.0",
        use="bundled models",
        files=(
            File(
                "propbank/propbank-release-ewt.tar.gz",
                _PROPBANK_RELEASE,
                "7167e005cc372009b9b6796dbc6d502637094e4b3cc06637871ae4a68db11ed3",
                ("LICENSE", "data/google/ewt/*.gold_skel"),
            ),
            File(
                "propbank/propbank-frames-3.1.tar.gz",
                "propbank/propbank-frames/archive/v3.1.tar.gz",
                "afd830c9e302169a4a226fb616a19c10e19f8b7039bc253af0a84963507bd017",
                ("LICENSE", "frames/*.xml"),
            ),
        ),
    ),
    Corpus(
        name="masc",
        description="MASC, for its text",
        credit="Nancy Ide and the American National Corpus project",
        licence="open, commercial use too",
        use="bundled models",
        files=(
            File(
                "masc/masc-tagged.tar.gz",
                "nltk/nltk_data/raw/dc2656bad8b4e862f364bba4aedf9b9af6a80167/packages/corpora/masc_tagged.zip",
                "c0ef1a01c8bd7db5e77d389cd24ba56e6100d076d2324a578d2d9661b9e7ae5b",
                ("categories.txt", "written/*.txt"),
            ),
        ),
    ),
    Corpus(
        name="masc-roles",
        description="MASC's roles and Penn trees",
        credit="the PropBank project and the American National Corpus project",
        licence="CC BY-SA 4.0",
        use="bundled models",
        files=(
            File(
                "propbank/masc-skeletons-and-trees.tar.gz",
                _PROPBANK_RELEASE,
                "ec1d68ab044d76e5664aa09fe422024ae1290a309d78cae841c1ba086a270a36",
                _MASC_MEMBERS,
                ("oanc/masc/archive/7a718b01af317f7ed8e330b0edd8db30c162da24.tar.gz",),
            ),
        ),
    ),
    Corpus(
        name="frame-examples",
        description="the frame files' examples",
        credit="the PropBank project",
        licence="CC BY-SA 4.0",
        use="bundled models",
        files=(
            File(
                "propbank/propbank-frames-c66e0cc.tar.gz",
                "propbank/propbank-frames/archive/c66e0ccf28b53f00051b187db83e937b5bee2e32.tar.gz",
                "b9e074f7d030d36b79c1a000b40e06ca47f375d7ab2caca69f0d424d791a75ba",
                ("LICENSE", "frames/*.xml"),
            ),
        ),
    ),
    Corpus(
        name="atis",
        description="UD English Atis",
        credit="its Universal Dependencies contributors",
        licence="CC BY-SA 4.0",
        use="bundled models",
        files=_files(
            "ud-english-atis",
            "UniversalDependencies/UD_English-Atis/raw/d1b43fe134cae17f65147e69accdf57c521d8af8",
            {
                "LICENSE.txt": "899b1804a12ebc090b96339614eede1b64b686721b650a71430b55b5235f7f79",
                "en_atis-ud-dev.conllu.gz": (
                    "ba9ed59a6cf862c695043b64053194277023270ac46ad7b5182b90baee7cfee0"
                ),
                "en_atis-ud-test.conllu.gz": (
                    "5d076b73ee57d30170f8e43434e14012f472d3af323b4f04d49a57d44c38b59a"
                ),
                "en_atis-ud-train.conllu.gz": (
                    "bf34cac75bf90593720fb7e06fcecb4f3fbaf325e7a2ceefbcca10771f56ac72"
                ),
            },
        ),
    ),
    Corpus(
        name="eslspok",
        description="UD English ESLSpok",
        credit="its Universal Dependencies contributors",
        licence="CC BY-SA 4.0",
        use="bundled models",
        files=_files(
            "ud-english-eslspok",
            "UniversalDependencies/UD_English-ESLSpok/raw/51b8a8e38db85e82cca9887d72f0de6e859b052f",
            {
                "LICENSE.txt": "899b1804a12ebc090b96339614eede1b64b686721b650a71430b55b5235f7f79",
                "en_eslspok-ud-dev.conllu.gz": (
                    "7034c651d3deec369149139a75da31a61e673b9735ae88589695ab1d2d235000"
                ),
                "en_eslspok-ud-test.conllu.gz": (
                    "7d3b37af353205dc3b2964937e7c511e7763cdca25ec9c830638a2540ffe04be"
                ),
                "en_eslspok-ud-train.conllu.gz": (
                    "2d98d2a9520fbc9e20154ab0b51bb688d704c3c59b0e9ae09d82df0a4b1c6330"
                ),
            },
        ),
    ),
    Corpus(
        name="uner",
        description="Universal NER's names in EWT",
        credit="the Universal NER project",
        licence="CC BY-SA 4.0",
        use="bundled models",
        files=(
            *_files(
                "uner-english-ewt",
                "UniversalNER/UNER_English-EWT/raw/8ed072de2fd24022cc62458997fe96a8fe191ea4",
                {
                    "en_ewt-ud-dev.iob2.gz": (
                        "0cafd881cf31d39897b6d588420fab8fbbe4423d271725c59921ac9dd49c0713"
                    ),
                    "en_ewt-ud-test.iob2.gz": (
                        "821ad826d5f503ac03b4edc3fbc2174f21fbb005ec25863caf2051c434616d6e"
                    ),
                },
            ),
            File(
                "uner-english-ewt/en_ewt-ud-train.2022.iob2.gz",
                "UniversalNER/UNER_English-EWT/raw/0c7ce0debb13a7d304da656f16309397e8ff36ef/en_ewt-ud-train.iob2",
                "2d986b063bb92df99540e37de34b1415eb2a22958b86de3e4698ec3be05e339f",
            ),
        ),
    ),
    Corpus(
        name="gum",
        description="GUM's open documents",
        credit="Amir Zeldes and GUM's annotators at Georgetown University",
        licence="CC BY 4.0; texts CC BY(-SA)",
        use="bundled models",
        files=(
            File(
                "gum-open/gum-open.tar.gz",
                "amir-zeldes/gum/archive/72ce5ac14978a324c2fd18d49484e65292cbe316.tar.gz",
                "70bf4aba032f76540d198d8066946a8544abb6b49233b5480dc6f13d7e565198",
                tuple(gum_documents.SPLITS),
            ),
        ),
    ),
    Corpus(
        name="litbank",
        description="LitBank's mentions in novels",
        credit="David Bamman, Olivia Lewke and Anya Mansoor",
        licence="CC BY 4.0",
        use="bundled models",
        files=(
            File(
                "litbank/litbank.tar.gz",
                "dbamman/litbank/archive/3e50db0ffc033d7ccbb94f4d88f6b99210328ed8.tar.gz",
                "30d0a35e8757e742a9282b35f4dad304dd9cadba6d1cfad0497316f959b207aa",
                ("coref/tsv/*", "quotations/tsv/*"),
            ),
        ),
    ),
    Corpus(
        name="gap",
        description="GAP's pronouns in Wikipedia",
        credit="Kellie Webster, Marta Recasens, Vera Axelrod and Jason Baldridge",
        licence="Apache 2.0",
        use="bundled models",
        files=_files(
            "gap",
            "google-research-datasets/gap-coreference/raw/83135f26025cdd705c04f77e940d0c9201116b80",
            {
                "LICENSE": "cfc7749b96f63bd31c3c42b5c471bf756814053e847c10f3eb003417bc523d30",
                "gap-development.tsv.gz": "b9a01434fcf58d8c2f9bc762480c27e58ce466cf1ffe8b09cfecbc7a20d2d634",
                "gap-validation.tsv.gz": "2d784f66b390404f554704b9aef6dcde8845e79dda9886b8391cf7e9a24fdb98",
            },
        ),
    ),
    Corpus(
        name="conll2000",
        description="CoNLL-2000 chunking",
        credit="Tjong Kim Sang and Buchholz",
        licence="WSJ text, research use",
        use="benchmarks only",
        files=_files(
            "conll2000",
            "teropa/nlp/raw/f89bc5a15b516208de1cfe2abe9692b7ed9a43e2/resources/corpora/conll2000",
            {
                "test.txt": "73b7b1e565fa75a1e22fe52ecdf41b6624d6f59dacb591d44252bf4d692b1628",
                "train.txt": "82033cd7a72b209923a98007793e8f9de3abc1c8b79d646c50648eb949b87cea",
            },
        ),
    ),
    Corpus(
        name="hungarian",
        description="UD Hungarian Szeged",
        credit="its Universal Dependencies contributors",
        licence="CC BY-NC-SA 3.0",
        use="benchmarks only",
        files=_files(
            "ud-hungarian-szeged",
            "UniversalDependencies/UD_Hungarian-Szeged/raw/8f08ba648e6f6345212a721b7cb1ad78c5924f0e",
            {
                "LICENSE.txt": "d0555fe66e793bf2609de31c72b6028ce4c7ea197089928a0d0bb00001641e1d",
                "hu_szeged-ud-dev.conllu": (
                    "8cb5b630e09d5d938ce624b06fe3abe57a631533f5aef186ba533daca6e4ab5b"
                ),
                "hu_szeged-ud-test.conllu": (
                    "9031ec98f775ceae6940580a1bb4ef8a2a9e9bee38c40eb9e8ce0f006b56fa59"
                ),
                "hu_szeged-ud-train.conllu": (
                    "1e9d02111d6e842ad60d20cccfb43d8f758b4cc311d13e2044af2e285372847a"
                ),
            },
        ),
    ),
    Corpus(
        name="vietnamese",
        description="UD Vietnamese VTB",
        credit="its Universal Dependencies contributors",
        licence="CC BY-SA 4.0",
        use="benchmarks only",
        files=_files(
            "ud-vietnamese-vtb",
            "UniversalDependencies/UD_Vietnamese-VTB/raw/e8fa54835582fb5d0c767f19f0992675726fa084",
            {
                "LICENSE.txt": "df653272772ee86b0098bfc640b0ab583f6ecf59bb6254b82feaba3aed3ed93c",
                "vi_vtb-ud-dev.conllu": "0b779257b9225575b3b30e15d64cc4ef9945a77f8cceb9f92d794b483a2752dd",
                "vi_vtb-ud-test.conllu": "abc1b0ea98661bbb494a8c0da123ba2fe1a3ef71322c380fe66468884d9b4285",
                "vi_vtb-ud-train.conllu": "1df180722db99b724f7368aca50597133bee28606de3394cd8d12a57da89978d",
            },
        ),
    ),
)
CORPORA = {corpus.name: corpus for corpus in _ALL}


def find_corpus(name: str) -> Corpus:
    if name not in CORPORA:
        raise UsageError(f"unknown corpus {name!r}: choose from {', '.join(CORPORA)}")
    return CORPORA[name]


def corpora_folder(given: Path | None = None) -> Path:
    """Return `given`, or else NLPSTRUCT_CORPORA, or else a folder in the user's data directory."""
    if chosen := given or os.environ.get("NLPSTRUCT_CORPORA"):
        return Path(os.path.expanduser(chosen))
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_DATA_HOME"
    default = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return Path(os.environ.get(variable) or Path.home() / default) / "nlpstruct" / "corpora"


def check_build_paths(corpora: Path, sources: Sequence[str], output: Path) -> None:
    """Raise InputError if a source file is missing from the folder `corpora`, or if `output` is a file."""
    if missing := [name for name in sources if not (corpora / name).is_file()]:
        names = [name for name, corpus in CORPORA.items() if set(corpus.missing(corpora)) & set(missing)]
        cause = f"missing {', '.join(missing)}" if corpora.is_dir() else "no such folder of corpora"
        option = "" if corpora == corpora_folder() else f" --corpora {shlex.quote(str(corpora))}"
        advice = f"run: nlpstruct corpus fetch {' '.join(names)}{option}" if names else "see docs/corpora.md"
        raise InputError(f"{cause}; {advice}", str(corpora))
    if output.exists() and not output.is_dir():
        raise InputError("the output must be a folder, but this is a file", str(output))
