"""Whether an event happened, by a linear model on tags and trees. `en-factuality.md` is its card."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import islice

from nlpstruct.document import Frame
from nlpstruct.semantics.modality import Reason, reason_for_doubt
from nlpstruct.semantics.negation import is_word_negated
from nlpstruct.semantics.pronouns import subject_form
from nlpstruct.semantics.tree import Tree

STATUSES = (
    *("asserted", "reported", "negated", "future", "possible"),
    *("wanted", "conditional", "question", "unclear"),
)
HAPPENED = ("asserted", "reported")
WEIGHTS_FILE = "en-factuality.json"


def status_of(tree: Tree, frame: Frame) -> str:
    """Return "asserted", or why the event is no fact. Negation and speakers are decided elsewhere."""
    word, parent = frame.predicate, tree.parent(frame.predicate)
    if parent is not None and tree.has_relation(word, "cop", "aux"):
        word = parent
    reason = reason_for_doubt(tree, word)
    is_rated = tree.tag(word).startswith("V") or tree.children(word, "cop")  # People rated only clauses.
    if reason and (reason.is_firm or not is_rated):
        return reason.status
    weights = _weights()
    if not is_rated or sum(weights.get(feature, 0) for feature in features(tree, word, reason)) >= 0:
        return "asserted"
    return reason.status if reason else "unclear"


def features(tree: Tree, word: int, reason: Reason | None) -> set[str]:
    """Describe a predicate, its neighbours and its ancestors, given the tree's own reason for doubt."""
    path = [word, *islice(tree.ancestors(word), 2)]
    tag, relation, status = tree.tag(word), tree.relation(word), reason and reason.status
    found = {f"{level} {feature}" for level, own in enumerate(path) for feature in _clause(tree, own)}
    found |= {"bias", f"reason {status} {reason and reason.is_firm}", f"reason {status} tag {tag}"}
    found |= {f"adverb {form}" for form in tree.child_forms(word, "advmod")}
    found |= {f"{tag} has {tree.relation(child)}" for child in tree.children(word)}
    found.add(f"{tag} after {' '.join(sorted(tree.child_forms(word, 'aux', 'mark')))}")
    for step in (-2, -1, 1, 2):
        if 0 <= word + step < len(tree.forms):
            found.add(f"word {step:+} {tree.forms[word + step]}")
    for parent in path[1:2]:
        found.add(f"{relation} of {tree.lemma(parent).lower()}")
        found.add(f"{tag} {relation} of {tree.tag(parent)}")
        found.add(f"{relation} of negated {is_word_negated(tree, parent)}")
    for ancestor in islice(tree.ancestors(word), 6):
        above = reason_for_doubt(tree, ancestor)
        found |= {f"{own} under {above and above.status}" for own in (tag, relation)}
    if "?" in tree.forms[-1]:
        found.add(f"question {relation}")
    upwards = [word, *tree.ancestors(word)]
    subjects = (tree.forms[subject] for own in upwards for subject in tree.children(own, "nsubj"))
    person = next((subject_form(subject) or "noun" for subject in subjects), None)
    found |= {f"{tag} by {person}", f"reason {status} by {person}", f"{tag} of {tree.lemma(word).lower()}"}
    at_root = reason_for_doubt(tree, upwards[-1])
    found.add(f"{tag} with root {tree.tag(upwards[-1])} {at_root and at_root.status}")
    return found | {f"{tag} with {cue}" for cue in _cues(tree)}


def _cues(tree: Tree) -> Iterator[str]:
    """Yield what tells narrative from advice and speculation, anywhere in the sentence."""
    for word, form in enumerate(tree.forms):
        if tree.tag(word) in ("VBD", "VB"):
            yield tree.tag(word)
        elif tree.tag(word) == "MD" or form in ("?", "if", "you", "when"):
            yield form


def _clause(tree: Tree, word: int) -> Iterator[str]:
    yield f"lemma {tree.lemma(word).lower()}"
    yield f"tag {tree.tag(word)}"
    yield f"relation {tree.relation(word)}"
    yield f"tag {tree.tag(word)} relation {tree.relation(word)}"
    yield from (f"auxiliary {form}" for form in tree.child_forms(word, "aux", "cop"))
    yield from (f"marker {form}" for form in tree.child_forms(word, "mark", "cc"))
    for subject in tree.children(word, "nsubj"):
        yield f"subject {subject_form(tree.forms[subject]) or tree.tag(subject)}"
    if is_word_negated(tree, word):
        yield "negated"


@cache
def _weights() -> Mapping[str, float]:
    weights: dict[str, float] = json.loads((files("nlpstruct.pretrained") / WEIGHTS_FILE).read_bytes())
    return weights
