"""Training one step with linear features: selecting them, building its problems and scoring it on dev."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nlpstruct.batching import batches
from nlpstruct.errors import UsageError
from nlpstruct.learning import Checkpoint, Outcome, Settings, Track, compact, fit, untracked
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, LinearScorer, Problem, Scorer
from nlpstruct.step import Run, Step
from nlpstruct.structures.hidden import ARRAYS as HIDDEN_ARRAYS


def fit_step(
    predictor: Predictor[Any],
    train: Sequence[Any],
    dev: Sequence[Any],
    settings: Settings,
    *,
    features: Sequence[str] = (),
    local_only: bool = False,
    initial: LinearScorer | None = None,
    track: Track = untracked,
    title: str = "training",
    checkpoint: Checkpoint | None = None,
) -> Outcome[LinearScorer]:
    """Train a step on its task's annotated examples, and give its predictor the resulting scorer.

    Args:
        features: the groups of templates to use; see `select_features`.
        local_only: leave out the arrays that no local decision covers, such as transitions.
        initial: continue from these weights, with their templates in place of the step's.
        checkpoint: holds the latest epoch, and in the end the outcome, which is then not trained again.
    """
    step = predictor.step
    settings = step_settings(step, settings)
    predictor.hidden = settings.hidden if step.refined else 1
    predictor.averages_states = settings.averages_states
    blocks = initial.blocks if initial else predictor.with_hidden_states(select_features(step, features))
    outcome = _saved_outcome(checkpoint, blocks)
    if outcome is None:
        problems = _build_problems(predictor, train, settings, track, title)
        if local_only and not initial and problems and (local := problems[0].structure.local):
            blocks = {name: block for name, block in blocks.items() if name in (*local, *HIDDEN_ARRAYS)}
        measure = dev_measure(predictor, dev, settings.uses_inference)
        outcome = fit(initial or LinearScorer(blocks), problems, settings, measure, track, title, checkpoint)
        if checkpoint:
            summary = {name: value for name, value in vars(outcome).items() if name != "scorer"}
            checkpoint.save({"outcome": summary, "arrays": list(blocks), "weights": outcome.scorer.weights})
    predictor.scorer = outcome.scorer
    return outcome


def step_settings(step: Step[Any], settings: Settings) -> Settings:
    """Return a step's own settings. A pruning step needs log-odds, so it is always a local softmax."""
    if step.prunes:
        epochs = min(settings.epochs, 2)
        return Settings("local", epochs, seed=settings.seed, scores="softmax", batch=settings.batch)
    return settings


def _saved_outcome(
    checkpoint: Checkpoint | None, blocks: Mapping[str, Block]
) -> Outcome[LinearScorer] | None:
    state = checkpoint.load() if checkpoint else None
    if state is None or "outcome" not in state:
        return None
    scorer = LinearScorer({name: blocks[name] for name in state["arrays"]}, state["weights"])
    return Outcome(scorer, **state["outcome"])


def _build_problems(
    predictor: Predictor[Any], train: Sequence[Any], settings: Settings, track: Track, title: str
) -> list[Problem]:
    """Build a problem for each update. This is done once, since it costs about as much as an epoch."""
    step, run = predictor.step, Run(inference=settings.uses_inference)
    examples = list(step.split_examples(step.training_examples(train)))
    examples += step.augment(examples)
    if settings.batch > 1:
        random.Random(settings.seed).shuffle(examples)
    groups = [examples[start : start + settings.batch] for start in range(0, len(examples), settings.batch)]
    problems = (predictor.build_problem(group, run) for group in track(groups, f"{title}, preparing"))
    return [compact(problem) for problem in problems if problem.compatible is not None]


def dev_measure(
    predictor: Predictor[Any], dev: Sequence[Any], inference: bool
) -> Callable[[Scorer], float] | None:
    """Return a function that scores a scorer on `dev`, or None if `dev` has no examples for the step."""
    step = predictor.step
    gold = step.training_examples(dev)
    if not gold:
        return None
    system = [example.copy() for example in gold]
    for example in system:
        step.erase(example)
    run = Run(inference=inference)
    problems = [(batch, predictor.build_problem(batch, run)) for batch in batches(system, len)]

    def measure(scorer: Scorer) -> float:
        for batch, problem in problems:
            for example in batch:
                step.erase(example)
            decode = problem.structure.best if inference else problem.structure.best_locally
            step.write(batch, problem, decode(predictor.masked_scores(problem, scorer)))
        return step.measure(gold, system)

    return measure


def _feature_groups(step: Step[Any], blocks: Mapping[str, Block]) -> dict[str, str]:
    """Map both names of each group, such as `words` and `arcs.words`, to the group."""
    groups = [group for block in blocks.values() for group in block.templates.groups]
    return {name: group for group in groups for name in (group, f"{step.name}.{group}")}


def select_features(step: Step[Any], features: Sequence[str]) -> dict[str, Block]:
    """Return the step's blocks with only the named groups, if any, and without those named as `-group`."""
    blocks = step.blocks()
    known = _feature_groups(step, blocks)
    wanted = {known[name] for name in features if name in known} or set(known.values())
    wanted -= {known[name[1:]] for name in features if name.startswith("-") and name[1:] in known}
    if not wanted:
        raise UsageError(f"these features leave none for the step {step.name}")
    selected = {}
    for name, block in blocks.items():
        groups = {group: templates for group, templates in block.templates.groups.items() if group in wanted}
        if groups:
            selected[name] = block.with_templates(groups)
    return selected


def check_features(steps: Sequence[Step[Any]], features: Sequence[str]) -> None:
    """Raise `UsageError` for an unknown feature group, or for a choice that leaves a step no features."""
    if not features:
        return
    known = [name for step in steps for name in _feature_groups(step, step.blocks())]
    for name in features:
        if name.removeprefix("-") not in known:
            choices = ", ".join(group for group in known if "." in group)
            raise UsageError(f"unknown feature group {name!r}: choose from {choices}")
    for step in steps:
        select_features(step, features)
