"""Hidden sub-states for any step whose structure is a chain, a segmentation or a hierarchy."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nlpstruct.scoring.items import Items, Problem
from nlpstruct.scoring.linear.scorer import Block
from nlpstruct.structures import Hidden

_SHARED = {"links": ["bias"]}


def blocks_with_states(blocks: Mapping[str, Block], refined: str, states: int) -> dict[str, Block]:
    """Add the blocks of `Hidden`'s arrays. States and gates use the features of the array `refined`."""
    block = blocks[refined]
    labels = block.description()["labels"]
    facets = [[label] for label in range(labels)] if isinstance(labels, int) else labels
    zs = range(states)
    return {
        **blocks,
        "states": Block(
            block.templates.groups, [[f"{f}/{z}" for f in y] for y in facets for z in zs], block.bits
        ),
        "links": Block(_SHARED, [[f"{f}/{a}>{b}" for f in y] for y in facets for a in zs for b in zs], 1),
        "gates": Block(block.templates.groups, states, max(block.bits - 2, 1)),
        "gate_links": Block(_SHARED, states**2, 1),
    }


def problem_with_states(problem: Problem, states: int) -> Problem:
    """Wrap the problem's structure in `Hidden`. Its masks allow every state."""
    structure = Hidden(problem.structure, states)
    refined = problem.items[structure.refined]
    shared = Items.single(refined.table)
    items = {"states": refined, "gates": refined, "links": shared, "gate_links": shared}
    allowed, compatible = (
        None if mask is None else np.pad(mask, (0, structure.size - len(mask)), constant_values=True)
        for mask in (problem.allowed, problem.compatible)
    )
    return replace(
        problem, structure=structure, items={**problem.items, **items}, allowed=allowed, compatible=compatible
    )
