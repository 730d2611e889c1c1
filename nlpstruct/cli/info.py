"""`nlpstruct info`."""

import json
import textwrap
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.terminal import printable


def info(
    model: Annotated[
        str, typer.Argument(metavar="[MODEL]", help="A model file, or a bundled model's name.")
    ] = "en-fast",
    as_json: options.Json = False,
) -> None:
    """Show a model's tasks, labels and training conditions; with --json, its templates too."""
    from nlpstruct.model import Model
    from nlpstruct.scoring.model_errors import reporting_damage
    from nlpstruct.task import task_class

    opened = Model.open(model)
    tasks = {}
    for name, conditions in opened.conditions.items():
        described = opened.description(name)
        steps = described["steps"]
        with reporting_damage(model):
            labels = task_class(name)(described["state"]).labels()
        tasks[name] = {
            "conditions": conditions,
            "labels": labels,
            "groups": " ".join(
                dict.fromkeys(
                    f"{step}.{g}" for step in steps for b in steps[step].values() for g in b["templates"]
                )
            ),
            "weights": opened.weight_count(name),
            "templates": {
                step: {a: block["templates"] for a, block in arrays.items()} for step, arrays in steps.items()
            },
            "heads": described.get("heads", {}),
        }
    if as_json:
        print(
            json.dumps(
                {
                    "model": model,
                    "format": opened.format,
                    "card": opened.card and str(opened.card),
                    "tasks": tasks,
                },
                indent=2,
            )
        )
        return
    with reporting_damage(model):
        facts = {
            name: {title: printable(text) for title, text in _facts(task, task_class(name).units).items()}
            for name, task in tasks.items()
        }
    print(printable(f"{model}: format {opened.format}, {len(opened.to_bytes()) / 1e6:.1f} MB"))
    if opened.card:
        print(f"sources, licence and scores: {opened.card}")
    for name, listed in facts.items():
        print(f"\n{name}")
        for title, text in listed.items():
            if text:
                print(
                    textwrap.fill(
                        text,
                        100,
                        initial_indent=f"  {title:<11} ",
                        subsequent_indent=" " * 14,
                        break_on_hyphens=False,
                    )
                )


def _facts(task: dict[str, Any], units: tuple[str, str]) -> dict[str, str]:
    trained = task["conditions"]
    steps = (
        f"{name} (epochs {step['epochs']}"
        + (")" if step["dev_score"] is None else f", dev {step['dev_score']:.2f})")
        for name, step in trained["steps"].items()
    )
    shown = ["c" if trained.get("c") else "margin", "init", "prune"]
    shown += {"local": ["scores"], "maxendnet": ["prior"]}.get(trained["trainer"], [])
    if "prior" in shown and trained["prior"] == "laplace":
        shown.append("laplace")
    return {
        "copied from": trained.get("copied_from", ""),
        "data": ", ".join([*(f"{trained[unit]:,} {unit}" for unit in units), *trained["files"]]),
        "inputs": "; ".join(f"{name}: {how}" for name, how in trained["inputs"].items()),
        "trainer": ", ".join(
            [
                trained["trainer"],
                *(f"{key} {trained[key]}" for key in shown if trained.get(key)),
                f"seed {trained['seed']}",
            ]
        ),
        "encoder": "{name}, learning rate {learning_rate:.2g}".format(**trained["encoder"])
        if "encoder" in trained
        else "",
        "features": " ".join(trained.get("features", ())),
        "steps": ", ".join(steps),
        "groups": task["groups"],
        "weights": f"{task['weights']:,}",
        **{name: " ".join(labels) for name, labels in task["labels"].items()},
    }
