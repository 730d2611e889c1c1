"""Exact samples from any structure that has marginals."""

import numpy as np

from nlpstruct.arrays import Indices, Scores
from nlpstruct.structures import Structure

_CERTAIN = 1 - 1e-12


def draw(structure: Structure, scores: Scores, count: int, random: np.random.Generator) -> list[Indices]:
    """Draw each local decision in turn, from its marginals given the earlier ones.

    Samples share the work for as long as they agree. Each costs at most one sum for every decision.
    """
    starts, ends = (edges.tolist() for edges in structure.groups())
    samples, waiting = [], [(scores, 0, count)]
    while waiting:
        masked, decision, copies = waiting.pop()
        marginals = structure.marginals(masked)[1]
        while decision < len(starts) and marginals[starts[decision] : ends[decision]].max() > _CERTAIN:
            decision += 1
        if decision == len(starts):
            samples += [structure.best(masked)] * copies
            continue
        options = slice(starts[decision], ends[decision])
        counts = random.multinomial(copies, marginals[options] / marginals[options].sum())
        for option in np.flatnonzero(counts).tolist():
            branch = masked.copy()
            branch[options] = -np.inf
            branch[options.start + option] = masked[options.start + option]
            waiting.append((branch, decision + 1, int(counts[option])))
    return [samples[number] for number in random.permutation(count)]
