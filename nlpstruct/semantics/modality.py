"""Reading from a tree why an event may not have happened."""

from typing import NamedTuple

from nlpstruct.semantics.tree import Tree


class Reason(NamedTuple):
    """A status that the tree suggests. A firm one holds whatever the model of factuality says."""

    status: str
    is_firm: bool = True


def _each(reason: Reason, words: str) -> dict[str, Reason]:
    return dict.fromkeys(words.split(), reason)


_AUXILIARIES = {
    **_each(Reason("future"), "will wo 'll ll shall sha"),
    **_each(Reason("possible"), "may might"),
    **_each(Reason("wanted"), "must should ought need"),
    **_each(Reason("possible", False), "can ca could"),
    **_each(Reason("conditional", False), "would"),
}
_ADVERBS = {
    **_each(Reason("possible", False), "maybe perhaps possibly probably likely potentially"),
    **_each(Reason("wanted"), "please hopefully"),
}
_CONDITIONS = frozenset({"if", "unless", "provided", "providing", "assuming", "lest"})
_WANTED = """want wish hope ask request urge call beg plead demand order instruct command require need tell
    advise recommend suggest propose encourage invite appeal plan intend aim mean seek try attempt promise
    pledge vow offer agree vote threaten prepare suppose strive oblige willing eager ready determined
    intention desire effort proposal goal commit commitment petition push press pressure warn"""
_BEFORE_INFINITIVES = {
    **_each(Reason("wanted"), _WANTED),
    **_each(Reason("future"), "be go gon about set due expect schedule slate predict project forecast"),
    **_each(Reason("wanted", False), "have get choose decide decision like love"),
    **_each(
        Reason("possible", False), "able possible likely unlikely seem appear allow permit authorize let"
    ),
    **_each(Reason("possible"), "ability right chance opportunity power permission capable"),
}
_BEFORE_CLAUSES = {
    **_each(Reason("wanted"), "hope wish want demand request urge recommend propose require pray ensure"),
    **_each(Reason("wanted"), "consider plan"),
    **_each(Reason("future"), "expect predict forecast"),
    **_each(
        Reason("possible", False), "possible likely unlikely fear doubt guess imagine suppose assume risk"
    ),
    **_each(Reason("question", False), "ask wonder question"),
}
_BEFORE_NOUNS = {
    **_each(Reason("wanted"), "want demand request urge seek propose plan promise pledge threaten recommend"),
    **_each(Reason("wanted"), "need require order attempt"),
    **_each(Reason("future"), "expect predict forecast schedule await face"),
    **_each(Reason("possible"), "fear risk prevent avoid ban prohibit"),
}
_BEFORE_FOR = frozenset({"call", "ask", "hope", "push", "appeal", "plan", "apply", "wait", "prepare", "need"})
_ADJECTIVES = {
    **_each(Reason("wanted"), "propose plan intend attempt"),
    **_each(Reason("future"), "future upcoming forthcoming expect schedule impending imminent"),
    **_each(Reason("possible"), "possible potential any"),
}


def reason_for_doubt(tree: Tree, word: int) -> Reason | None:
    """Return the nearest reason, from the word's own clause upwards, as long as the clauses depend on it."""
    is_firm = True
    for parent in [*tree.ancestors(word), None]:
        reason = _in_clause(tree, word)
        if not reason and parent is not None:
            reason = _from_governor(tree, word, parent)
        if reason:
            return Reason(reason.status, reason.is_firm and is_firm)
        if parent is None or not _shares_status(tree, word, parent):
            return None
        is_firm &= tree.has_relation(word, "xcomp") and tree.tag(word) != "VBN"  # Please find attached …
        word = parent
    return None


def _in_clause(tree: Tree, word: int) -> Reason | None:
    markers = tree.child_forms(word, "mark")
    if markers == {"as", "if"}:
        return Reason("possible", False)
    if "whether" in markers or ("if" in markers and tree.has_relation(word, "ccomp", "csubj")):
        return Reason("question")
    if not markers.isdisjoint(_CONDITIONS):
        return Reason("conditional")
    if "?" in "".join(tree.child_forms(word, "punct")) and not _introduces_quotation(tree, word):
        # "Why did she leave?" takes it for granted that she left.
        return Reason("question", _asks_whether(tree, word))
    for auxiliary in tree.children(word, "aux"):
        if tree.forms[auxiliary] == "would" and tree.has_relation(word, "ccomp"):  # said that she would
            return Reason("future")
        if tree.forms[auxiliary] == "'d" and tree.tag(auxiliary) == "MD":
            return _AUXILIARIES["would"]
        if tree.forms[auxiliary] == "could" and tree.children(word, "cop"):
            return Reason("possible")
        if reason := _AUXILIARIES.get(tree.forms[auxiliary]):
            return reason
    for modifier in tree.children(word, "advmod", "discourse"):
        if reason := _ADVERBS.get(tree.forms[modifier]):
            return reason
    for modifier in tree.children(word, "amod", "det"):
        if not tree.children(word, "cop") and (reason := _ADJECTIVES.get(tree.lemma(modifier).lower())):
            return reason
    if tree.has_relation(word, "root", "ccomp", "parataxis") and tree.tag(word) == "VB":
        if "to" in markers and tree.children(word, "nsubj"):  # Mayor to resign
            return Reason("future")
        if not tree.children(word, "nsubj", "csubj", "expl"):
            return Reason("wanted", False)
    return None


def _asks_whether(tree: Tree, word: int) -> bool:
    """Recognise "Did she leave?" by its inversion, and "What is it?", which takes nothing for granted."""
    if tree.tag(word).startswith("W"):
        return True
    first = min(tree.children(word, "aux", "cop"), default=word)
    subjects = tree.children(word, "nsubj", "expl")
    is_inverted = first < word and all(first < subject for subject in subjects)
    return is_inverted and not any(tree.tag(w).startswith("W") for w in range(tree.extent(word)[0], first))


def _introduces_quotation(tree: Tree, verb: int) -> bool:
    return any(clause < verb for clause in tree.children(verb, "ccomp"))


def _from_governor(tree: Tree, word: int, parent: int) -> Reason | None:
    governor = tree.lemma(parent).lower()
    if not tree.has_relation(word, "xcomp", "ccomp", "advcl", "acl", "csubj"):
        if tree.children(word, "cop"):
            return None
        if tree.has_relation(word, "obj", "nsubj:pass"):
            return _BEFORE_NOUNS.get(governor)
        return (
            Reason("wanted") if governor in _BEFORE_FOR and "for" in tree.child_forms(word, "case") else None
        )
    is_infinitive = "to" in tree.child_forms(word, "mark") or (
        tree.has_relation(word, "xcomp") and tree.tag(word) == "VB"
    )
    if not is_infinitive:
        return _BEFORE_CLAUSES.get(governor) if not tree.has_relation(word, "advcl", "acl:relcl") else None
    if "have" in tree.child_forms(word, "aux"):  # is supposed to have left
        return None
    if governor in ("go", "gon") and tree.tag(parent) != "VBG":  # went on to win, or went home to sleep
        return None if "on" in tree.child_forms(parent, "compound", "advmod") else Reason("wanted")
    if governor in _BEFORE_INFINITIVES:
        return _BEFORE_INFINITIVES[governor]
    if tree.has_relation(word, "advcl"):  # A purpose, an outcome, or a cause, as in "glad to hear it".
        return Reason("wanted", False)
    return Reason("possible", False) if tree.has_relation(word, "acl", "csubj") else None


def _is_finite(tree: Tree, word: int) -> bool:
    verbs = (word, *tree.children(word, "aux", "cop"))
    return any(tree.tag(verb) in ("VBD", "VBP", "VBZ", "MD") for verb in verbs)


def _shares_status(tree: Tree, word: int, parent: int) -> bool:
    """A relative clause and a cause are taken for granted, even within a wish or a question."""
    if tree.has_relation(word, "conj"):
        is_in_condition = not tree.child_forms(parent, "mark").isdisjoint(_CONDITIONS)
        return is_in_condition or not (tree.children(word, "nsubj") and _is_finite(tree, word))
    if tree.has_relation(word, "advcl"):
        markers = tree.child_forms(word, "mark", "advmod")
        if not _is_finite(tree, word):
            return markers.isdisjoint({"after", "for", "of"})
        return tree.tag(word) != "VBD" and not markers.isdisjoint(
            {"when", "once", "until", "before", "after"}
        )
    if tree.has_relation(word, "obj"):  # will make a decision
        return not tree.children(word, "nmod:poss") and "the" not in tree.child_forms(word, "det")
    return tree.has_relation(word, "xcomp", "ccomp")
