"""Agreement and binding.

- A pronoun agrees with a pronoun antecedent in gender, and outside quotations in person.
- *He* and *she* do not refer to a plural.
- A reflexive of the third person has its antecedent in its own sentence (Principle A).
- No other argument of a verb refers to that verb's subject (Principles B and C).
- A noun phrase does not refer to a phrase that contains it.

Each is a function that marks the pairs of a mention and an antecedent that break it.
"""

from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, apply_mask
from nlpstruct.semantics.pronouns import THIRD_PERSON
from nlpstruct.structures import Choice
from nlpstruct.structures.ilp import Program

from .pairs import Pairs, is_one_of


def _gender(mention: Any, antecedent: Any) -> Any:
    kinds = mention["kind"], antecedent["kind"]
    are_third_person = is_one_of(kinds[0], *THIRD_PERSON) & is_one_of(kinds[1], *THIRD_PERSON)
    has_gender = is_one_of(kinds[0], "he", "she") | is_one_of(kinds[1], "he", "she")
    return are_third_person & has_gender & (kinds[0] != kinds[1])


def _person(mention: Any, antecedent: Any) -> Any:
    differ = is_one_of(mention["kind"], *THIRD_PERSON) != is_one_of(antecedent["kind"], *THIRD_PERSON)
    are_pronouns = mention["is_pronoun"] & antecedent["is_pronoun"]
    return are_pronouns & differ & ~mention["is_quoted"] & ~antecedent["is_quoted"]


def _number(mention: Any, antecedent: Any) -> Any:
    return is_one_of(mention["kind"], "he", "she") & antecedent["is_plural"]


def _reflexive_is_bound(mention: Any, antecedent: Any) -> Any:
    is_reflexive = mention["is_reflexive"] & is_one_of(mention["kind"], *THIRD_PERSON)
    return is_reflexive & (mention["sentence"] != antecedent["sentence"])


def _others_are_free(mention: Any, antecedent: Any) -> Any:
    is_object = is_one_of(mention["relation"], "obj", "iobj") & ~mention["is_reflexive"]
    is_its_subject = is_one_of(antecedent["relation"], "nsubj") & (
        mention["governor"] == antecedent["governor"]
    )
    return is_object & is_its_subject


def _not_within_itself(mention: Any, antecedent: Any) -> Any:
    is_within = (antecedent["start"] <= mention["start"]) & (mention["end"] <= antecedent["end"])
    return is_within & ~mention["is_pronoun"]


CONSTRAINTS = (_gender, _person, _number, _reflexive_is_bound, _others_are_free, _not_within_itself)


def legal_choices(pairs: Pairs) -> Mask:
    broken = np.any([constraint(pairs.mention, pairs.antecedent) for constraint in CONSTRAINTS], axis=0)
    legal: Mask = pairs.is_first | ~broken
    return legal


class LegalChoice(Choice):
    """A choice among the rows that `legal` marks. Only a local decision may take another."""

    def __init__(self, offsets: Indices, legal: Mask) -> None:
        super().__init__(offsets, 1)
        self._legal = legal

    def decode(self, scores: Scores) -> tuple[Indices, Indices]:
        return super().decode(apply_mask(self._legal, scores))

    def sum_over(self, scores: Scores) -> tuple[Reals, Reals]:
        return super().sum_over(apply_mask(self._legal, scores))

    def is_legal(self, decisions: Indices) -> bool:
        return bool(self._legal[decisions].all())

    def formulate(self, program: Program, member: int) -> None:
        parts = [part for part in self.rows(member) if self._legal[part]]
        program.require(program.sum(map(program.choice, parts)) == 1)
