"""The comments on one of a sentence's k best analyses: `# rank = 2` and `# score = -1.234`."""

import re
from collections.abc import Sequence

from nlpstruct.formats.scores import rounded

_RANK = re.compile(r"#\s*rank\s*=\s*([1-9][0-9]{0,8})\s*$")
_SCORE = re.compile(r"#\s*score\s*=\s*([-+]?[0-9]{0,99}\.?[0-9]{1,99}(?:[eE][-+]?[0-9]{1,2})?)\s*$")
# These comments would be false or invalid if each analysis repeated them.
_FIRST_ANALYSIS_ONLY = re.compile(r"#\s*(?:newdoc|newpar|begin document|parallel_id|global\.columns)\b")


def split(comments: Sequence[str]) -> tuple[int | None, float | None, list[str]]:
    """Return the rank, the score and the other comments. A score without a rank is another tool's."""
    others = list(comments)
    for position, comment in enumerate(comments):
        if rank := _RANK.match(comment):
            del others[position]
            # We write the score after the rank, so look there first.
            for i in [*range(position, len(others)), *range(position)]:
                if score := _SCORE.match(others[i]):
                    del others[i]
                    return int(rank[1]), float(score[1]), others
            return int(rank[1]), None, others
    return None, None, others


def update(rank: int | None, score: float | None, comments: list[str]) -> list[str]:
    """Return the comments, updated to a sentence's present rank and score."""
    old_rank, old_score, others = split(comments)
    if (rank, score) == (old_rank, old_score):
        return comments
    if rank is None:
        return others
    if rank > 1:
        others = [comment for comment in others if not _FIRST_ANALYSIS_ONLY.match(comment)]
    others.append(f"# rank = {rank}")
    return others if score is None else [*others, f"# score = {rounded(score)}"]
