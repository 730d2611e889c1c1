"""Chunks from Penn trees, by the conventions of the CoNLL-2000 shared task.

A phrase's chunk runs up to its last head word, and includes the modifiers before that head. Words after
the head, and inner phrases that are too large to absorb, form separate chunks.
"""

from dataclasses import dataclass
from itertools import groupby, pairwise

from nlpstruct.formats.columns.brackets import Tree

_TYPES = ("NP", "VP", "PP", "ADVP", "SBAR", "ADJP", "PRT", "CONJP", "INTJ", "LST", "UCP")
_NOMINALS = frozenset({"NML", "NX", "NAC"})
_TYPE_OF_PHRASE = {
    **{label: label for label in _TYPES},
    **{f"WH{label}": label for label in ("NP", "PP", "ADVP", "ADJP")},
    **dict.fromkeys((*_NOMINALS, "QP"), "NP"),
}
_PUNCTUATION = frozenset({".", ",", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"})
_VERBS = frozenset({"VB", "VBD", "VBG", "VBN", "VBP", "VBZ", "MD", "TO"})
_ADVERBS = frozenset({"RB", "RBR", "RBS", "ADVP"})
_DETERMINERS = frozenset({"DT", "PDT", "PRP$", "WDT", "WP$"})
_COMPLEMENTS = frozenset({"PP", "WHPP", "S", "SBAR", "SQ", "SINV", "SBARQ"})
_MODIFIERS = frozenset({"ADVP", "WHADVP", "ADJP", "WHADJP", "QP", "NML"})
_ABSORBED = {
    "NP": _MODIFIERS | {"NX", "NAC", "UCP", "CONJP", "PRN", "VP", "INTJ", "X"},
    "VP": frozenset({"ADVP", "CONJP"}),
    "ADJP": _MODIFIERS | {"CONJP"},
    "ADVP": _MODIFIERS | {"CONJP"},
    "PP": frozenset({"ADVP"}),
    "SBAR": frozenset({"ADVP"}),
}


@dataclass(eq=False)
class _Chunk:
    """The words that belong to one chunk all point to the same instance."""

    label: str


def derive_chunks(tree: Tree) -> list[tuple[int, int, str]]:
    """Return the (start, end, type) of each chunk of a sentence, in order."""
    tags = [node.label for node in tree.nodes() if node.is_word]
    word_chunks: list[_Chunk | None] = [None] * len(tags)
    _assign_words(tree, word_chunks)
    chunks = []
    for chunk, group in groupby(range(len(tags)), word_chunks.__getitem__):
        if chunk is None:
            continue
        run = list(group)
        possessives = [i for i in run if tags[i] == "POS" and chunk.label == "NP"]
        for start, end in pairwise([run[0], *possessives, run[-1] + 1]):
            words = [i for i in range(start, end) if tags[i] not in _PUNCTUATION]
            if words:
                chunks.append((words[0], words[-1] + 1, chunk.label))
    return chunks


def _assign_words(phrase: Tree, word_chunks: list[_Chunk | None], verb_group: _Chunk | None = None) -> None:
    """Assign each word under `phrase` to a chunk. `verb_group` is a VP chunk that continues into it."""
    chunk_type = _chunk_type(phrase)
    children = _flatten_nominals(phrase.children) if chunk_type == "NP" else phrase.children
    end = _end_of_heads(chunk_type, children)
    chunk = verb_group or _Chunk(chunk_type)
    next_verb = _next_verb_phrase(children, end) if verb_group or (chunk_type == "VP" and end) else None
    if next_verb is not None:
        end = next_verb
    interrupted = False
    for i, child in enumerate(children):
        if i < end and (child.is_word or _is_absorbed(child, chunk.label)):
            # "and" between an inner phrase and the head belongs to neither.
            interrupted = interrupted and (child.label == "CC" or child.label in _PUNCTUATION)
            if not interrupted:
                word_chunks[child.start : child.end] = [chunk] * (child.end - child.start)
        elif not child.is_word:
            _assign_words(child, word_chunks, chunk if i == next_verb else None)
            interrupted = True
            if chunk_type == "NP" and i < end and child.children[-1].label == "POS":
                word_chunks[child.end - 1] = chunk


def _chunk_type(phrase: Tree) -> str:
    """Return the chunk type of the words directly under a phrase, or "" if they form no chunk."""
    # A fronted auxiliary is outside, but "is" in "Is it new?" is the clause's only verb.
    if phrase.label in ("SQ", "SINV") and all(child.label != "VP" for child in phrase.children):
        return "VP" if any(child.label in _VERBS for child in phrase.children) else ""
    return _TYPE_OF_PHRASE.get(phrase.label, "")


def _flatten_nominals(children: list[Tree]) -> list[Tree]:
    """Flatten the inner structure of a noun phrase, which the CoNLL-2000 trees did not have."""
    flat = []
    for child in children:
        if child.label in _NOMINALS and not _is_hyphenated(child):
            flat += _flatten_nominals(child.children)
        else:
            flat.append(child)
    return flat


def _end_of_heads(chunk_type: str, children: list[Tree]) -> int:
    """Return the position after the last child that can head a chunk of this type, or 0 if none can."""
    if not chunk_type:
        return 0
    labels = [child.label for child in children]
    heads = [i for i, child in enumerate(children) if child.is_word and child.label not in _PUNCTUATION]
    is_coordination = chunk_type == "UCP" or any(_TYPE_OF_PHRASE.get(label) == chunk_type for label in labels)
    if chunk_type != "CONJP":
        # A conjunction is a head only where it stands in for one, as in "plus tax".
        heads = [i for i in heads if labels[i] != "CC" or (i == 0 and not is_coordination)]
    if chunk_type == "VP":
        verbs = [i for i in heads if labels[i] in _VERBS]
        heads = verbs or [i for i in heads if labels[i] not in _ADVERBS]
    elif chunk_type == "UCP":
        heads = [i for i in heads if labels[i] not in _ADVERBS]
    elif chunk_type == "NP":
        heads += [i for i, label in enumerate(labels) if label in _NOMINALS or label == "QP"]
        if "NP" in labels:
            heads = [i for i in heads if labels[i] not in _ADVERBS]
        elif all(labels[i] in _DETERMINERS for i in heads):
            heads += [i for i, label in enumerate(labels) if label in ("ADJP", "WHADJP")][:1]
    return max(heads, default=-1) + 1


def _next_verb_phrase(children: list[Tree], start: int) -> int | None:
    """Find the child that continues a verb group: a verb phrase or a clause with only adverbs before it."""
    for i in range(start, len(children)):
        child = children[i]
        if child.label == "VP" or (child.label == "S" and _next_verb_phrase(child.children, 0) is not None):
            return i
        if child.label not in _ADVERBS or not (child.is_word or _is_absorbed(child, "VP")):
            break
    return None


def _is_absorbed(phrase: Tree, chunk_type: str) -> bool:
    """Whether a phrase in front of a head becomes part of the head's chunk."""
    if phrase.label not in _ABSORBED.get(chunk_type, ()):
        return False
    return _is_hyphenated(phrase) or not any(node.label in _COMPLEMENTS for node in phrase.nodes())


def _is_hyphenated(phrase: Tree) -> bool:
    """Whether a phrase is a compound such as "face - to - face", which CoNLL-2000 has as one word."""
    tags = [node.label for node in phrase.nodes() if node.is_word]
    return len(tags) > 2 and all(tag in ("HYPH", "SYM") for tag in tags[1::2])
