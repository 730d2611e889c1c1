"""The command `nlpstruct info`."""

import json
import textwrap
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.terminal import printable
from nlpstruct.pretrained import DEFAULT_MODEL


def info(
    model: Annotated[
        str, typer.Argument(metavar="[MODEL]", help="A model file, or the name of a bundled model.")
    ] = DEFAULT_MODEL,
    as_json: options.Json = False,
) -> None:
    """Show a model's tasks, labels and training conditions. With --json, also show its feature templates."""
    from nlpstruct.errors import reporting_damage
    from nlpstruct.model import Model
    from nlpstruct.task import task_class

    opened = Model.open(model)
    tasks = {}
    for name, conditions in opened.conditions.items():
        description = opened.description(name)
        with reporting_damage(model):
            labels = task_class(name)(description["state"]).labels()
        templates, groups = {}, []
        for step, arrays in description["steps"].items():
            templates[step] = {array: block["templates"] for array, block in arrays.items()}
            groups += [f"{step}.{group}" for block in arrays.values() for group in block["templates"]]
        tasks[name] = {
            "conditions": conditions,
            "labels": labels,
            "groups": " ".join(dict.fromkeys(groups)),
            "weights": opened.weight_count(name),
            "templates": templates,
            "heads": description.get("heads", {}),
        }
    if as_json:
        card = str(opened.card) if opened.card else None
        print(json.dumps({"model": model, "format": opened.format, "card": card, "tasks": tasks}, indent=2))
        return
    with reporting_damage(model):
        facts = {
            name: {title: printable(text) for title, text in _facts(task, task_class(name).units).items()}
            for name, task in tasks.items()
        }
    print(printable(f"{model}: format {opened.format}, {len(opened.to_bytes()) / 1e6:.1f} MB"))
    if opened.card:
        print(f"sources, licence and scores: {opened.card}")
    wrapper = textwrap.TextWrapper(100, subsequent_indent=" " * 14, break_on_hyphens=False)
    for name, task_facts in facts.items():
        print(f"\n{name}")
        for title, text in task_facts.items():
            if text:
                wrapper.initial_indent = f"  {title:<11} "
                print(wrapper.fill(text))


def _facts(task: dict[str, Any], units: tuple[str, str]) -> dict[str, str]:
    """Return the lines to print for a task, by their titles."""
    trained = task["conditions"]
    steps = []
    for name, step in trained["steps"].items():
        dev = "" if step["dev_score"] is None else f", dev {step['dev_score']:.2f}"
        steps.append(f"{name} (epochs {step['epochs']}{dev})")
    keys = ["c" if trained.get("c") else "margin", "init", "prune"]
    if trained["trainer"] == "local":
        keys.append("scores")
    elif trained["trainer"] == "maxendnet":
        keys += ["prior", "laplace"] if trained["prior"] == "laplace" else ["prior"]
    settings = [f"{key} {trained[key]}" for key in keys if trained.get(key)]
    encoder = trained.get("encoder")
    return {
        "copied from": trained.get("copied_from", ""),
        "data": ", ".join([*(f"{trained[unit]:,} {unit}" for unit in units), *trained["files"]]),
        "inputs": "; ".join(f"{name}: {origin}" for name, origin in trained["inputs"].items()),
        "trainer": ", ".join([trained["trainer"], *settings, f"seed {trained['seed']}"]),
        "encoder": "" if encoder is None else _describe_encoder(encoder),
        "teacher": "" if encoder is None else str(encoder.get("teacher", "")),
        "features": " ".join(trained.get("features", ())),
        "steps": ", ".join(steps),
        "groups": task["groups"],
        "weights": f"{task['weights']:,}",
        **{name: " ".join(labels) for name, labels in task["labels"].items()},
    }


def _describe_encoder(encoder: dict[str, Any]) -> str:
    facts = [str(encoder["name"])]
    if encoder.get("layers"):
        facts.append(f"{encoder['layers']} layers")
    if encoder.get("adapter"):
        facts.append(f"frozen, with adapters of rank {encoder['adapter']}")
    return ", ".join([*facts, f"learning rate {encoder['learning_rate']:.2g}"])
