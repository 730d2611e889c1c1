"""Deriving names, as Universal NER delimits them, from the mentions of people, organisations and places."""

from collections.abc import Sequence

from nlpstruct.document import Mention, Sentence

_LABELS = {"person": "PER", "organization": "ORG", "place": "LOC"}
_CONNECTIVES = frozenset({
    "of", "the", "for", "and", "&", "-", "'s", "’s", "de", "del", "da", "di", "la", "le", "al", "el", "bin",
    "van", "von", "der", "upon",
})  # fmt: skip
_TITLES = frozenset({
    "mr", "mrs", "ms", "miss", "dr", "sir", "lady", "lord", "captain", "colonel", "general", "professor",
    "aunt", "uncle", "madame",
})  # fmt: skip


def add_names(sentences: Sequence[Sentence]) -> None:
    """Give the sentences partial names, which are unknown wherever a name's extent or type is in doubt."""
    named = [
        [m for m in s.mentions or () if m.label in _LABELS and m.head and m.head.upos == "PROPN"]
        for s in sentences
    ]
    # A country that acts is an organisation to these corpora, but a place to Universal NER.
    places = {_words(m) for own in named for m in own if m.label == "place"}
    for sentence, mentions in zip(sentences, named, strict=True):
        tags: list[str | None] = ["O"] * len(sentence)
        for mention in mentions:  # A name is visited before those that it contains.
            run = _capitalised_run(mention)
            if any(tag != "O" for tag in tags[run.start : run.stop]) or not run:
                continue
            name = _without_titles(sentence, run) if mention.label == "person" else run
            if name and not (mention.label == "organization" and _words(mention) in places):
                label = _LABELS[mention.label]
                tags[name.start : name.stop] = [f"B-{label}", *[f"I-{label}"] * (len(name) - 1)]
            else:
                tags[run.start : run.stop] = [None] * len(run)
        sentence.partial_spans["entities"] = tags


def _words(mention: Mention) -> tuple[str, ...]:
    return tuple(mention.sentence.words[i] for i in _capitalised_run(mention))


def _capitalised_run(mention: Mention) -> range:
    """Return the capitalised words around the mention's head, with the connectives between them."""
    words = mention.sentence.words

    def is_capitalised(i: int) -> bool:
        is_suffix = i > mention.start and words[i - 1] == "-" and mention.label == "person"
        return is_suffix or (words[i][0].isupper() and words[i] not in ("The", "A", "An"))

    capitals = list(filter(is_capitalised, range(mention.start, mention.end)))
    head = mention.head_word
    if head not in capitals:
        return range(0)
    runs: list[range] = []
    for word in capitals:
        if runs and _CONNECTIVES.issuperset(words[runs[-1].stop : word]):
            runs[-1] = range(runs[-1].start, word + 1)
        else:
            runs.append(range(word, word + 1))
    run = next(run for run in runs if head in run)
    is_coordinated = any(mention.sentence.deprels[i] == "conj" for i in run if i != head)
    return range(0) if is_coordinated and mention.label != "organization" else run


def _without_titles(sentence: Sentence, run: range) -> range | None:
    """Return a person's own name, or None if the words may be a title alone, or several people."""
    while run and (
        sentence.words[run.start].lower().rstrip(".") in _TITLES or sentence.deprels[run.start] == "nmod:desc"
    ):
        run = run[1:]
    if not run or {"of", "and", "the", "'s"}.intersection(sentence.words[run.start : run.stop]):
        return None
    if sentence.xpos[run[-1]] == "NNPS":
        return None
    relations = {sentence.deprels[i] for i in run[1:]}
    return run if relations <= {"flat", "punct"} else None
