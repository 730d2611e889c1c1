"""What makes a tree.

- Every word has one head, and there is no cycle.
- Exactly one word depends on the root, and it alone has the root's label.
- With the decoder `eisner`, no two arcs cross, unless given heads force a second-order model to let them.
"""

from collections.abc import Iterator

from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import UsageError
from nlpstruct.formats.heads import find_cycle
from nlpstruct.structures import ProjectiveTree, Tree
from nlpstruct.task import Violation

DECODERS: dict[str, type[Tree]] = {"cle": Tree, "eisner": ProjectiveTree}


def tree_class(decoder: str) -> type[Tree]:
    if decoder not in DECODERS:
        raise UsageError(f"unknown decoder {decoder!r}: choose from {', '.join(DECODERS)}")
    return DECODERS[decoder]


def violations(sentence: Sentence) -> Iterator[str]:
    roots = sentence.heads.count(ROOT)
    if roots > 1 or (roots == 0 and sentence.heads and None not in sentence.heads):
        cause = f"the tree has {roots} roots"
        tops = [word for word, head in enumerate(sentence.heads) if head == ROOT]
        yield Violation.at(tops[1], cause) if tops else cause
    if cycle := find_cycle(sentence.heads):
        numbers = ", ".join(str(i + 1) for i in sorted(cycle))
        yield Violation.at(min(cycle), f"the words {numbers} form a cycle")
    for i, (head, label) in enumerate(zip(sentence.heads, sentence.deprels, strict=True), 1):
        if head is not None and label is not None and (head == ROOT) != (label.lower() == "root"):
            yield Violation.at(i - 1, f"word {i} has the head {head + 1} and the label {label}")
