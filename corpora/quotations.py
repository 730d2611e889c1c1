"""Reported speech with the speaker last, derived by rules: news is full of it, and web text has little."""

from collections.abc import Iterator, Sequence

from nlpstruct.document import ROOT, Frame, Sentence, Span

_SPEECH_VERBS = frozenset(
    {"say", "add", "explain", "write", "note", "report", "warn", "claim", "state", "insist"}
)
_MARKS = {"open": ('"', "``"), "close": ('"', "''"), "comma": (",", ","), "stop": (".", ".")}

_Piece = int | str
"""A word of the original, or one of `_MARKS`."""


def speaker_last(sentence: Sentence) -> Iterator[Sentence]:
    """From `Kim said that it rained.`: `"It rained," said Kim.` and `It rained, Kim said.`"""
    if sentence.frames is None or sentence.chunks is None or ROOT not in sentence.heads:
        return
    verb = sentence.heads.index(ROOT)
    children = {sentence.deprels[i]: i for i, head in enumerate(sentence.heads) if head == verb}
    if (
        sentence.lemmas[verb] not in _SPEECH_VERBS
        or "aux" in children
        or not {"nsubj", "ccomp"} <= set(children)
    ):
        return
    speaker, clause = (_phrase(sentence, children[relation]) for relation in ("nsubj", "ccomp"))
    if sentence.words[clause[0]].lower() == "that" and sentence.upos[clause[0]] == "SCONJ":
        clause = clause[1:]
    named = sentence.upos[children["nsubj"]] != "PRON"
    orders: list[list[_Piece]] = [
        ["open", *clause, "comma", "close", *([verb, *speaker] if named else [*speaker, verb]), "stop"],
        [*clause, "comma", *([verb, *speaker] if named and len(clause) % 2 else [*speaker, verb]), "stop"],
    ]
    for order in orders:
        kept = {i for i in order if isinstance(i, int)}
        if all(sentence.heads[i] in kept for i in kept - {verb}):
            yield _rearranged(sentence, order, verb, children["ccomp"])


def _phrase(sentence: Sentence, top: int) -> list[int]:
    """The words under `top`, without quotation marks, and without punctuation at the edges."""
    words = {top}
    while more := {i for i, head in enumerate(sentence.heads) if head in words} - words:
        words |= more
    content = [i for i in words if sentence.upos[i] != "PUNCT"] or [top]
    return [
        i for i in sorted(words) if min(content) <= i <= max(content) and sentence.xpos[i] not in ("``", "''")
    ]


def _rearranged(old: Sentence, order: Sequence[_Piece], verb: int, clause: int) -> Sentence:
    place: dict[int | None, int] = {piece: i for i, piece in enumerate(order) if isinstance(piece, int)}
    words = [old.words[piece] if isinstance(piece, int) else _MARKS[piece][0] for piece in order]
    for origin, i in place.items():
        if i == min(place.values()):
            words[i] = words[i][0].upper() + words[i][1:]
        elif (
            words[i].istitle()
            and old.upos[origin or 0] in ("DET", "PRON")
            and words[i] != "I"
            and i > place[clause]
        ):
            words[i] = words[i].lower()
    text = ""
    for i, (word, piece) in enumerate(zip(words, order, strict=True)):
        before = order[i - 1] if i else "open"
        touches = (
            isinstance(piece, int)
            and before == piece - 1
            and old.offsets[piece - 1][1] == old.offsets[piece][0]
        )
        text += word if touches or before == "open" or isinstance(piece, str) else " " + word
    new = Sentence(words, text, id=f"{old.id}-{'quoted' if order[0] == 'open' else 'fronted'}")
    for i, piece in enumerate(order):
        if isinstance(piece, int):
            for column in ("lemmas", "upos", "xpos", "feats", "deprels"):
                getattr(new, column)[i] = getattr(old, column)[piece]
            new.heads[i] = place.get(old.heads[piece], ROOT)
        else:
            (new.lemmas[i], new.xpos[i]), new.upos[i], new.feats[i] = _MARKS[piece], "PUNCT", ""
            new.heads[i], new.deprels[i] = place[verb if piece == "stop" else clause], "punct"

    def moved(spans: Sequence[Span]) -> list[Span]:
        """Those that still have words, and whose words are still together."""
        groups = [([place[i] for i in range(s.start, s.end) if i in place], s.label) for s in spans]
        whole = [
            Span(new, min(g), max(g) + 1, label) for g, label in groups if g and max(g) - min(g) < len(g)
        ]
        return sorted(whole, key=lambda span: span.start)

    new.chunks = moved(old.chunks or ())
    frames = [
        Frame(
            new,
            place[f.predicate],
            tuple(place[i] for i in f.predicate_tokens),
            f.roleset,
            moved(f.arguments),
        )
        for f in old.frames or ()
        if all(i in place for i in f.predicate_tokens)
    ]
    new.frames = sorted(frames, key=lambda frame: frame.predicate)
    return new
