import io
import os
import random
import sys
import tempfile
from collections import namedtuple
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

import nlpstruct
from nlpstruct import Frame, Mention, Sentence, Span, structures
from nlpstruct.cli import main
from nlpstruct.formats import pieces

Result = namedtuple("Result", "status out err")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class TorchModule(pytest.Module):
    """A test file that imports PyTorch. It counts as slow, and is skipped before it is imported."""

    def collect(self):
        if self.config.getoption("quick") or not find_spec("torch"):
            pytest.skip(f"{self.path.name} needs PyTorch; `make test-all` runs it")
        self.add_marker("slow")
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.name in ("encoder", "nn"):
        return TorchModule.from_parent(parent, path=module_path)
    return None


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip the tests that are marked slow.")


def pytest_configure(config):
    """Keep the tests offline, and their quantised encoders out of the user's cache."""
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ.update(HF_HUB_OFFLINE="1", HF_ASSETS_CACHE=folder.name)


@pytest.hookimpl(tryfirst=True)  # The marks must be in place before `-m` selects by them.
def pytest_collection_modifyitems(config, items):
    """Mark the tests on real corpora as slow, and skip all slow tests under --quick."""
    for item in items:
        if "corpora" in item.fixturenames:
            item.add_marker("slow")
        if config.getoption("quick") and item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip(reason="slow; `make test-all` runs it"))


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    folder = os.environ.get("NLPSTRUCT_CORPORA")
    if not folder:
        pytest.skip("NLPSTRUCT_CORPORA is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def hide_corpora(request, monkeypatch, tmp_path_factory):
    """Hide the real corpora unless a test asks for them."""
    if "corpora" not in request.fixturenames:
        monkeypatch.setenv("NLPSTRUCT_CORPORA", str(tmp_path_factory.getbasetemp() / "no-corpora"))


NOUNS = ["baker", "child", "pilot", "robot", "farmer", "singer"]
THINGS = ["cake", "book", "boat", "lamp", "letter", "garden"]
VERBS = {"lifted": "lift", "painted": "paint", "wanted": "want", "cleaned": "clean"}


def toy_sentence(rng):
    """Return a sentence such as "The baker [often] lifted a cake [in the garden] .", with every layer."""
    verb = rng.choice(list(VERBS))
    adverb, place = rng.random() < 0.4, rng.random() < 0.5
    v = 3 if adverb else 2
    rows = [("The", "DET", "DT", 1, "det"), (rng.choice(NOUNS), "NOUN", "NN", v, "nsubj")]
    if adverb:
        rows += [("often", "ADV", "RB", v, "advmod")]
    rows += [(verb, "VERB", "VBD", -1, "root"), ("a", "DET", "DT", v + 2, "det")]
    rows += [(rng.choice(THINGS), "NOUN", "NN", v, "obj")]
    location = rng.choice(THINGS)
    if place:
        rows += [("in", "ADP", "IN", v + 5, "case"), ("the", "DET", "DT", v + 5, "det")]
        rows += [(location, "NOUN", "NN", v, "obl")]
    rows += [(".", "PUNCT", ".", v, "punct")]
    words, *columns = map(list, zip(*rows, strict=True))
    s = Sentence(words, " ".join(words[:-1]) + ".")
    s.upos, s.xpos, s.heads, s.deprels = columns
    s.lemmas = [VERBS.get(word, word.lower()) for word in words]
    s.feats = ["Tense=Past" if word == verb else "" for word in words]
    chunks = [(0, 2, "NP"), (v, v + 1, "VP"), (v + 1, v + 3, "NP")]
    roles = [(0, 2, "ARG0"), (v + 1, v + 3, "ARG1")]
    if adverb:
        chunks.insert(1, (2, 3, "ADVP"))
        roles.insert(1, (2, 3, "ARGM-TMP"))
    if place:
        chunks += [(v + 3, v + 4, "PP"), (v + 4, v + 6, "NP")]
        roles += [(v + 3, v + 6, "ARGM-LOC")]
    s.chunks = [Span(s, *chunk) for chunk in chunks]
    s.frames = [Frame(s, v, (v,), f"{VERBS[verb]}.01", [Span(s, *role) for role in roles])]
    return s


@pytest.fixture(scope="session")
def toy():
    """A function that generates `count` sentences from a tiny grammar."""

    def make(count, seed=0):
        rng = random.Random(seed)
        return [toy_sentence(rng) for _ in range(count)]

    return make


FIRST_NAMES = {"She": ["Ola", "Mia", "Eva"], "He": ["Tom", "Ben", "Ivo"]}
SURNAMES = ["Berg", "Lund", "Holm", "Dahl", "Moen", "Vik"]


def story_sentence(subject, verb, thing, chains):
    """Return a sentence such as "Ola Berg lifted a cake ." or "She lifted it .", with names and chains."""
    is_name, v = subject[0] not in FIRST_NAMES, len(subject)
    tags = ("PROPN", "NNP") if is_name else ("PRON", "PRP")
    rows = [(subject[0], *tags, v, "nsubj"), *((word, *tags, 0, "flat") for word in subject[1:])]
    rows.append((verb, "VERB", "VBD", -1, "root"))
    if thing == "it":
        rows.append((thing, "PRON", "PRP", v, "obj"))
    else:
        rows += [("a", "DET", "DT", v + 2, "det"), (thing, "NOUN", "NN", v, "obj")]
    words, *columns = map(list, zip(*rows, (".", "PUNCT", ".", v, "punct"), strict=True))
    s = Sentence(words, " ".join(words[:-1]) + ".")
    s.upos, s.xpos, s.heads, s.deprels = columns
    s.lemmas, s.feats = [VERBS.get(word, word) for word in words], [""] * len(words)
    s.spans["entities"] = [Span(s, 0, v, "PER")] if is_name else []
    s.mentions = [Mention(s, 0, v, chain=chains[0]), Mention(s, v + 1, len(words) - 1, chain=chains[1])]
    return s


def story(rng, name):
    """Return a document in which a woman and a man are named, and then called by pronouns and surnames."""
    people = {
        pronoun: (chain, rng.choice(FIRST_NAMES[pronoun]), surname)
        for chain, pronoun, surname in zip((1, 2), FIRST_NAMES, rng.sample(SURNAMES, 2), strict=True)
    }
    sentences, thing = [], 2
    for turn, pronoun in enumerate([*rng.sample(list(people), 2), *rng.choices(list(people), k=3)]):
        chain, first, surname = people[pronoun]
        subject = [first, surname] if turn < 2 else rng.choice([[pronoun], [pronoun], [surname]])
        noun = "it" if turn and rng.random() < 0.4 else rng.choice(THINGS)
        thing += noun != "it"
        sentences.append(story_sentence(subject, rng.choice(list(VERBS)), noun, (chain, thing)))
        sentences[-1].document, sentences[-1].new_document = name, turn == 0
    return sentences


@pytest.fixture(scope="session")
def stories():
    """A function that generates the sentences of `count` tiny documents."""

    def make(count, seed=0):
        rng = random.Random(seed)
        return [sentence for number in range(count) for sentence in story(rng, f"d{number}")]

    return make


@pytest.fixture(scope="session")
def story_model(stories, tmp_path_factory):
    """The path of a linear model of names and coreference, trained on `stories`."""
    path = tmp_path_factory.mktemp("stories") / "stories.model"
    nlpstruct.train("ner,coref", stories(60), stories(20, 1), epochs=4, folds=2, output=path)
    return path


@pytest.fixture(scope="session")
def parse():
    """A function that builds a sentence from items such as `ran/VBD/0/root`, with any lemma at the end."""
    universal = {"NNP": "PROPN", "NN": "NOUN", "PRP": "PRON", "WP": "PRON", "VB": "VERB", "MD": "AUX"}
    universal |= {"DT": "DET", "IN": "ADP", "JJ": "ADJ", "RB": "ADV", "CC": "CCONJ", "CD": "NUM"}
    universal |= {"TO": "PART", "POS": "PART"}

    def make(text):
        rows = [item.split("/") for item in text.split()]
        s = Sentence([row[0] for row in rows])
        s.xpos, s.deprels = [row[1] for row in rows], [row[3] for row in rows]
        s.heads = [int(row[2]) - 1 for row in rows]
        s.lemmas = [row[4] if len(row) > 4 else row[0] for row in rows]
        s.upos = [next((u for x, u in universal.items() if tag.startswith(x)), "PUNCT") for tag in s.xpos]
        s.feats = ["Number=Plur" if tag in ("NNS", "NNPS") else "" for tag in s.xpos]
        return s

    return make


@pytest.fixture(scope="session")
def nlp():
    """The default model."""
    return nlpstruct.load()


@pytest.fixture(scope="session")
def fast():
    """The bundled linear model."""
    return nlpstruct.load("en-fast")


@pytest.fixture(scope="session")
def accurate():
    """The bundled transformer."""
    return nlpstruct.load("en-accurate")


@pytest.fixture(params=["nlp", "fast", "accurate"])
def either(request):
    """Each bundled model."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def small_pieces(monkeypatch):
    """Inputs are cut every few hundred characters."""
    monkeypatch.setattr(pieces, "_TEXT_SIZE", 400)
    monkeypatch.setattr(pieces, "_ROWS_SIZE", 400)
    monkeypatch.setattr(pieces, "OPENING", 1500)


@pytest.fixture
def forbid_decoders(monkeypatch):
    """A function that makes the decoders of these structures raise; by default all but `Choice`."""

    def fail(structure, *_):
        raise AssertionError(f"the decoder of {type(structure).__name__} was called")

    def forbid(*kinds):
        classes = (getattr(structures, name) for name in structures.__all__)
        for kind in kinds or [c for c in classes if issubclass(c, structures.Structure)]:
            if kind not in (structures.Structure, structures.Choice):
                for method in ("decode", "decode_under", "sum_over", "sum_under", "solve"):
                    monkeypatch.setattr(kind, method, fail)

    return forbid


@pytest.fixture
def cli(monkeypatch, capfd):
    """A function that runs a command in this process, and returns its status, output and errors."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["nlpstruct", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capfd.readouterr())

    return run
