"""PropBank's roles for MASC, joined to the words of MASC's Penn trees."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from nlpstruct.document import Sentence, Span
from nlpstruct.editing import subsentence, unescape
from nlpstruct.errors import InputError
from nlpstruct.output import write_corpus

from . import held_out
from .archives import read_members
from .catalogue import check_build_paths, document_name
from .chunk_rules import derive_chunks
from .propbank import Skeleton, is_well_formed, parse_skeletons

ARCHIVE = "propbank/masc-skeletons-and-trees.tar.gz"
_LEAF_OR_BRACKET = re.compile(r"\(([^\s()]+)\s+([^\s()]+)\s*\)|[()]")
_MARKUP_TAGS = ("CODE", "SU")
"""The tags of markup in transcripts, such as turns and the ends of utterances."""
_INCOMPATIBLE_TAGS = ("TO", "XX", "-LSB-", "-RSB-")
"""Tags that MASC uses differently from EWT, and that are left unknown. It tags prepositional "to" as TO."""


def build(corpora: Path, output: Path) -> list[str]:
    """Write masc-roles.conllu, with XPOS, chunks and the verbs' frames. Other words' frames are unknown."""
    check_build_paths(corpora, (ARCHIVE, *held_out.SOURCES), output)
    archive = corpora / ARCHIVE
    held_out_sentences = held_out.HeldOut(corpora)
    trees = {document_name(name): content for name, content in read_members(archive, ".mrg")}
    joined: list[Sentence] = []
    total = 0
    for name, content in sorted(read_members(archive, ".gold_skel")):
        skeletons = parse_skeletons(content, f"{archive}/{name}")
        total += len(skeletons)
        joined += _join(document_name(name), skeletons, trees.get(document_name(name), b""))
    kept = [sentence for sentence in joined if sentence.words and sentence.words not in held_out_sentences]
    return [
        write_corpus(kept, output / "masc-roles.conllu"),
        f"  left out {total - len(joined):,} that are malformed or match no tree",
        f"  left out {len(joined) - len(kept):,} that are only markup, or are in EWT's dev or test split",
    ]


def _join(document: str, skeletons: list[Skeleton], trees: bytes) -> Iterator[Sentence]:
    """Yield the annotated sentences of a document. Skeletons have no words, so they are aligned by tags."""
    leaves = list(_leaves(trees.decode("utf-8", "replace")))
    tree_tags = [tuple(tag for tag, _ in sentence) for sentence in leaves]
    matcher = SequenceMatcher(None, [tuple(s.tags) for s in skeletons], tree_tags, autojunk=False)
    for first, first_tree, count in matcher.get_matching_blocks():
        for offset in range(count):
            words = [unescape(word) for _, word in leaves[first_tree + offset]]
            try:
                yield _annotate(
                    Sentence(words, id=f"{document}-{first + offset + 1}"), skeletons[first + offset]
                )
            except InputError:
                continue  # A few of the pinned skeletons have brackets that do not balance.


def _annotate(sentence: Sentence, skeleton: Skeleton) -> Sentence:
    sentence.xpos = [None if tag in _INCOMPATIBLE_TAGS else tag for tag in skeleton.tags]
    sentence.chunks = [Span(sentence, *chunk) for chunk in derive_chunks(skeleton.tree())]
    sentence.frames = list(filter(is_well_formed, skeleton.frames(sentence)))
    sentence.partial_roles = True
    for frame in sentence.frames:
        frame.complete = True
    return subsentence(sentence, [tag not in _MARKUP_TAGS for tag in skeleton.tags])


def _leaves(trees: str) -> Iterator[list[tuple[str, str]]]:
    """Yield the (tag, word) pairs of each bracketed tree, without its empty elements."""
    depth, leaves = 0, []
    for match in _LEAF_OR_BRACKET.finditer(trees):
        if match[1] is None:
            depth += 1 if match[0] == "(" else -1
        elif match[1] != "-NONE-":
            leaves.append((match[1], match[2]))
        if depth == 0 and leaves:
            yield leaves
            leaves = []
