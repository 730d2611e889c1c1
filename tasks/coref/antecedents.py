"""The step in which each mention chooses an earlier one, or none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Reals
from nlpstruct.batching import batches
from nlpstruct.document import Mention, Referent, Sentence, Span
from nlpstruct.formats.mention_brackets import in_order
from nlpstruct.scoring import Block, Head, Problem
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.semantics.names import Name
from nlpstruct.step import Run, Step

from . import constraints, features
from .candidates import Candidate, Tree, match_mentions
from .chains import Link
from .context import Window
from .pairs import Pairs

_NEGLIGIBLE = 0.002


class Antecedents(Step[Sentence]):
    """The annotation gives only chains, so the antecedent is hidden: each one in the chain is compatible.

    An example is a sentence with its `context`, and so does not depend on what is predicted for the others.
    """

    name = "antecedents"
    metric = "F1"
    cross_validated = False
    target_precision = 0.92

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.PAIRS, 1, bits=20)}

    def heads(self) -> dict[str, Head]:
        return {"options": Head(["mention", "antecedent"], features.EMBEDDED, 192, 64, bits=11, embedding=8)}

    def training_examples(self, examples: Sequence[Sentence]) -> Sequence[Sentence]:
        Window().give_context(examples)
        return examples

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        pairs = Pairs(examples)
        legal = constraints.legal_choices(pairs)
        items, compatible = pairs.items(legal), None
        if pairs.is_known().any():
            compatible = pairs.compatible()
            # Where the annotation can only be had by breaking a constraint, the annotation wins.
            legal = legal | (compatible & ~pairs.has_any(compatible & legal)[pairs.owners])
        structure = constraints.LegalChoice(pairs.offsets, legal)
        return Problem(structure, {"options": items}, compatible=compatible, notes=pairs)

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        pairs: Pairs = problem.notes
        for place, sentence in enumerate(examples):
            _add_mentions(sentence, pairs.trees[place], pairs.candidates[place])
        rows = parts[~pairs.is_first[parts]]
        _set_antecedents(examples, pairs, rows, np.ones(len(rows)))

    def set_confidences(
        self,
        examples: Sequence[Sentence],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        pairs: Pairs = problem.notes
        rows = np.flatnonzero((marginals > _NEGLIGIBLE) & ~pairs.is_first)
        _set_antecedents(examples, pairs, rows, np.minimum(marginals[rows], 1 - _NEGLIGIBLE))

    def erase(self, example: Sentence) -> None:
        example.mentions, example.partial_mentions = None, False

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        """Return the F1 of the links. One is right if its antecedent is in the mention's chain."""
        correct = total = 0
        for batch in batches(zip(gold, system, strict=True), lambda pair: len(pair[0])):
            pairs = Pairs([expected for expected, _ in batch])
            right, links = pairs.compatible() & ~pairs.is_first, _links([found for _, found in batch], pairs)
            for mention in np.flatnonzero(pairs.is_known()).tolist():
                first, end = pairs.offsets[mention : mention + 2]
                rows = first + np.flatnonzero(right[first:end])
                expected = set(zip(pairs.distances[rows].tolist(), pairs.numbers[rows].tolist(), strict=True))
                chosen = links[mention].antecedents if mention in links else {}
                total += bool(expected) + bool(chosen)
                correct += max(chosen, key=chosen.__getitem__, default=None) in expected
        return 200 * correct / max(total, 1)


def _links(examples: Sequence[Sentence], pairs: Pairs) -> dict[int, Link]:
    """Return the link of each candidate that has one, by its number in the batch."""
    return {
        int(pairs.starts[place]) + mention.link.number: mention.link
        for place, sentence in enumerate(examples)
        for mention in sentence.mentions or ()
        if mention.link and mention.link.number >= 0
    }


def _set_antecedents(examples: Sequence[Sentence], pairs: Pairs, rows: Indices, probabilities: Reals) -> None:
    links = _links(examples, pairs)
    for link in links.values():
        link.antecedents = {}
    columns: Any = (pairs.owners[rows], pairs.distances[rows], pairs.numbers[rows], probabilities)
    for mention, distance, number, probability in zip(*(column.tolist() for column in columns), strict=True):
        if mention in links:
            links[mention].antecedents[distance, number] = probability


def _add_mentions(sentence: Sentence, tree: Tree, candidates: Sequence[Candidate]) -> None:
    """Give a link to each mention that is kept, and add the other candidates unless those are complete."""
    tree.sentence = sentence  # It may be a copy of the one for which the problem was built.
    is_complete = sentence.mentions is not None and not sentence.partial_mentions
    given = match_mentions(tree, candidates)
    mentions = {(mention.start, mention.end): mention for mention in sentence.mentions or ()}
    for place, mention in enumerate(sentence.mentions or ()):
        mention.link = Link(-1 - place, given=mention.chain)
    added = []
    for number, candidate in enumerate(candidates):
        link, start, end = _describe(tree, candidate, number)
        if number in given:
            link.given, given[number].link = given[number].chain, link
        elif not is_complete and (start, end) not in mentions:
            mentions[start, end] = Mention(sentence, start, end, head_word=candidate.head, link=link)
            added.append(mentions[start, end])
    sentence.mentions, sentence.partial_mentions = in_order([*(sentence.mentions or ()), *added]), False


def _describe(tree: Tree, candidate: Candidate, number: int) -> tuple[Link, int, int]:
    """Return a candidate's link, and its extent, which includes the whole of any name that it heads."""
    if candidate.is_pronoun:
        return Link(number, candidate.kind), candidate.start, candidate.end
    sentence = tree.sentence
    span = _name_of(tree, candidate)
    name = None
    if span:
        name = Name.of(span.text, span.label, "".join(sentence.words[span.start - 1 : span.start]))
    else:
        span = Span(sentence, *tree.short_phrase(candidate), "")
    link = Link(number, phrase=Referent(span.text, span.start_char, span.end_char), name=name)
    return link, min(candidate.start, span.start), max(candidate.end, span.end)


def _name_of(tree: Tree, candidate: Candidate) -> Span | None:
    """Return the name that a candidate is: one from the layer of names, or else its run of proper nouns."""
    sentence, head = tree.sentence, candidate.head
    parts = tree.dependents(head, "flat")
    for span in sentence.spans.get("entities", ()):
        # In "President Berg", the title may be the head, and the name only a part.
        if tree.highest(span.start, span.end) in (head, *parts) and candidate.word < span.end:
            return span
    if candidate.kind != "name":
        return None
    start = head
    while start > candidate.start and tree.relations[start - 1] in ("compound", "amod"):
        if not sentence.words[start - 1][0].isupper():
            break
        start -= 1
    is_person = bool(parts) and "entities" not in sentence.spans
    return Span(sentence, start, max([head, *parts]) + 1, "PER" if is_person else "")
