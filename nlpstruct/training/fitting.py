"""Training one step of a task: its features, its problems and its dev score."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from nlpstruct.errors import UsageError
from nlpstruct.learning import Checkpoint, Outcome, Settings, Track, at_rest, fit, untracked
from nlpstruct.runtime.batching import batches
from nlpstruct.scoring import Block, LinearScorer, Problem, Scorer
from nlpstruct.structures.hidden import ARRAYS as HIDDEN_ARRAYS
from nlpstruct.task import Run, Step


def fit_step(
    step: Step[Any],
    train: Sequence[Any],
    dev: Sequence[Any],
    settings: Settings,
    *,
    features: Sequence[str] = (),
    local_only: bool = False,
    inference: bool = True,
    start: LinearScorer | None = None,
    track: Track = untracked,
    title: str = "training",
    checkpoint: Checkpoint | None = None,
) -> Outcome[LinearScorer]:
    """Train a step on its task's annotated examples.

    Args:
        features: the groups of templates to use; see `select_features`.
        local_only: leave out the arrays that no local decision covers.
        inference: whether the dev score is that of legal outputs, or of each decision alone.
        start: go on from these weights, with their templates in place of the step's.
        checkpoint: holds the last epoch, and in the end the outcome, which is then not learned again.
    """
    settings = step.settings(settings)
    step.hidden = settings.hidden if step.refined else 1
    start = start and start.relabelled(step.with_states(step.blocks()))
    blocks = start.blocks if start else select_features(step, features)
    if (outcome := _finished(checkpoint, blocks)) is None:
        problems = _problems(step, train, settings, track, title)
        if local_only and not start and problems and (local := problems[0].structure.local):
            blocks = {name: block for name, block in blocks.items() if name in (*local, *HIDDEN_ARRAYS)}
        scorer = start or LinearScorer(blocks)
        outcome = fit(scorer, problems, settings, dev_measure(step, dev, inference), track, title, checkpoint)
        if checkpoint:
            facts = {name: value for name, value in vars(outcome).items() if name != "scorer"}
            checkpoint.save({"outcome": facts, "arrays": list(blocks), "weights": outcome.scorer.weights})
    step.scorer = outcome.scorer  # A later step may need this one to fill gaps in its lessons.
    return outcome


def _finished(checkpoint: Checkpoint | None, blocks: Mapping[str, Block]) -> Outcome[LinearScorer] | None:
    state = checkpoint.load() if checkpoint else None
    if state is None or "outcome" not in state:
        return None
    scorer = LinearScorer({name: blocks[name] for name in state["arrays"]}, state["weights"])
    return Outcome(scorer, **state["outcome"])


def _problems(
    step: Step[Any], train: Sequence[Any], settings: Settings, track: Track, title: str
) -> list[Problem]:
    """A problem for each update. They are posed once, since posing costs about as much as an epoch."""
    run, lessons = Run(), list(step.exercises(step.lessons(train)))
    lessons += step.variations(lessons)
    if settings.batch > 1:
        random.Random(settings.seed).shuffle(lessons)
    groups = [lessons[start : start + settings.batch] for start in range(0, len(lessons), settings.batch)]
    problems = (step.problem(group, run) for group in track(groups, f"{title}, preparing"))
    return [at_rest(problem) for problem in problems if problem.compatible is not None]


def dev_measure(step: Step[Any], dev: Sequence[Any], inference: bool) -> Callable[[Scorer], float] | None:
    """A function that gives a scorer's score on `dev`, or None if that has nothing for the step."""
    gold = step.lessons(dev)
    system = [example.copy() for example in gold]
    for example in system:
        step.erase(example)
    posed = [(batch, step.problem(batch, Run())) for batch in batches(system, len)]

    def measure(scorer: Scorer) -> float:
        for batch, problem in posed:
            for example in batch:
                step.erase(example)
            step.write(batch, problem, step.answer(problem, scorer, inference))
        return step.measure(gold, system)

    return measure if gold else None


def _groups(step: Step[Any], blocks: Mapping[str, Block]) -> dict[str, str]:
    """Each group under both of its names: `words`, and `arcs.words`."""
    groups = [group for block in blocks.values() for group in block.templates.groups]
    return {name: group for group in groups for name in (group, f"{step.name}.{group}")}


def select_features(step: Step[Any], features: Sequence[str]) -> dict[str, Block]:
    """The step's blocks, without the groups named as `-group`. If any is named plainly, only those stay."""
    blocks = step.blocks()
    known = _groups(step, blocks)
    wanted = {known[name] for name in features if name in known} or set(known.values())
    wanted -= {known[name[1:]] for name in features if name.startswith("-") and name[1:] in known}
    if not wanted:
        raise UsageError(f"these features leave none for the step {step.name}")
    chosen = {
        name: {g: t for g, t in block.templates.groups.items() if g in wanted}
        for name, block in blocks.items()
    }
    kept = {name: blocks[name].with_templates(groups) for name, groups in chosen.items() if groups}
    return step.with_states(kept)


def check_features(steps: Iterable[Step[Any]], features: Sequence[str]) -> None:
    """Raise `UsageError` for a name that is no group of any step, or a choice that leaves a step nothing."""
    if not features:
        return
    steps = list(steps)
    known = [name for step in steps for name in _groups(step, step.blocks())]
    for name in features:
        if name.removeprefix("-") not in known:
            raise UsageError(
                f"unknown feature group {name!r}: choose from {', '.join(n for n in known if '.' in n)}"
            )
    for step in steps:
        select_features(step, features)
