"""Score the columns `status` and `speaker` of the table of events.

Usage: python benchmarks/events.py [--quick] [factuality] [speakers]
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from common import QUICK, run_parts
from recording import record

import nlpstruct
from nlpstruct import Sentence
from nlpstruct.corpora.archives import read_members
from nlpstruct.corpora.catalogue import corpora_folder
from nlpstruct.corpora.it_happened import CLEAR, ratings
from nlpstruct.semantics.factuality import HAPPENED
from nlpstruct.semantics.names import plain_words
from nlpstruct.semantics.pronouns import subject_form

_MODELS = ("en-standard",) if QUICK else ("en-standard", "en-large")


def factuality() -> None:
    """Compare the status of each verb that has a row with people's clear ratings, on the dev split."""
    rated = islice(ratings(corpora_folder(), "dev"), 40 if QUICK else None)
    verbs = [
        (s, word, value > 0) for s, word, value in rated if abs(value) >= CLEAR and s.upos[word] == "VERB"
    ]
    sentences = list(dict.fromkeys(sentence for sentence, _, _ in verbs))
    table: list[list[object]] = [
        ["Model", "Rated verbs with a row", "`status`", "Neither `negated` nor `modal`"]
    ]
    for model in _MODELS:
        tagged = nlpstruct.load(model, "srl").annotate(sentences)
        rows = {(row["sentence_id"], row["start_char"]): row for row in nlpstruct.events(tagged)}
        pairs = [(row, truth) for s, w, truth in verbs if (row := rows.get((s.id, s.offsets[w][0])))]
        by_status = sum((row["status"] in HAPPENED) == truth for row, truth in pairs)
        by_flags = sum((row["negated"] or row["modal"]) != truth for row, truth in pairs)
        table.append(
            [f"`{model}`", f"{len(pairs):,}", 100 * by_status / len(pairs), 100 * by_flags / len(pairs)]
        )
    record("events-factuality", {"scores": table})


def _novels() -> Iterator[tuple[list[Sentence], list[tuple[range, set[str]]]]]:
    """Yield the sentences of LitBank's test excerpts, and each quotation's words with its speaker's nouns."""
    members = read_members(corpora_folder() / "litbank" / "litbank.tar.gz", "")
    files = {name: content.decode() for name, content in members}
    names = sorted(name for name in files if name.startswith("coref/") and name.endswith(".ann"))
    for name in names[9::10][: 1 if QUICK else None]:
        rows = [line.split("\t") for line in files[name].splitlines()]
        texts = {row[1]: row[6] for row in rows if row[0] == "MENTION"}
        nouns: dict[str, set[str]] = defaultdict(set)
        for _, mention, person in (row for row in rows if row[0] == "COREF"):
            nouns[person].update(plain_words(texts[mention]))
        stem = name.replace("coref/", "quotations/").removesuffix(".ann")
        sentences = [
            Sentence(line.split(), id=str(n)) for n, line in enumerate(files[f"{stem}.txt"].splitlines())
        ]
        starts = [sum(map(len, sentences[:number])) for number in range(len(sentences))]
        rows = [line.split("\t") for line in files[f"{stem}.ann"].splitlines()]
        speakers = {row[1]: row[2] for row in rows if row[0] == "ATTRIB"}
        yield (
            sentences,
            [
                (range(starts[int(r[2])] + int(r[3]), starts[int(r[4])] + int(r[5])), nouns[speakers[r[1]]])
                for r in rows
                if r[0] == "QUOTE" and r[1] in speakers
            ],
        )


def speakers() -> None:
    """Judge the commonest speaker of each quotation's rows. It is right if its mentions have those words."""
    kinds = ["Right", "Wrong", "A pronoun", "None"]
    table: list[list[object]] = [["Model", "Quotations with a row", *kinds]]
    for model in _MODELS:
        nlp, counts = nlpstruct.load(model), Counter[str]()
        for sentences, quotations in _novels():
            words = [(s.id, start) for s in sentences for start, _ in s.offsets]
            tagged = nlp.annotate([sentence for sentence in sentences if sentence.words])
            found = {
                (row["sentence_id"], row["start_char"]): row["speaker"] for row in nlpstruct.events(tagged)
            }
            for quoted, nouns in quotations:
                for speaker, _ in Counter(found[words[w]] for w in quoted if words[w] in found).most_common(
                    1
                ):
                    if not speaker or subject_form(speaker):
                        counts["A pronoun" if speaker else "None"] += 1
                    else:
                        counts["Right" if nouns.issuperset(plain_words(speaker)) else "Wrong"] += 1
        table.append(
            [f"`{model}`", counts.total(), *(100 * counts[k] / max(counts.total(), 1) for k in kinds)]
        )
    record("events-speakers", {"scores": table})


if __name__ == "__main__":
    run_parts({"factuality": factuality, "speakers": speakers})
