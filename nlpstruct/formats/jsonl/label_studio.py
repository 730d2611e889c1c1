"""Label Studio's export, as the spans and relations that other annotation tools write."""

from typing import Any

from nlpstruct.formats.jsonl.fields import check_type, objects, optional

ROLES, NAMES = "roles", "names"
"""The controls of our own tasks. Spans under the second are names, even beside roles."""


def is_task(row: dict[str, Any]) -> bool:
    return isinstance(row.get("data"), dict) and any(
        isinstance(row.get(key), list) for key in ("annotations", "predictions")
    )


def flattened(task: dict[str, Any]) -> dict[str, Any]:
    """Return a task's data, with the spans of its last annotation that was not cancelled."""
    row = {"id": task.get("id")} | dict(task["data"])
    done = [annotation for annotation in objects(task, "annotations") if not annotation.get("was_cancelled")]
    if not done:
        return row
    spans, names, relations = (list[dict[str, Any]]() for _ in range(3))
    for result in objects(done[-1], "result"):
        if result.get("type") == "labels":
            value = check_type(result.get("value"), dict, "a result's value")
            place = {"id": result.get("id"), "start": value.get("start"), "end": value.get("end")}
            notes = optional(optional(result, "meta", dict) or {}, "text", list) or [None]
            labelled = (
                place | {"label": label, "roleset": notes[0]}
                for label in optional(value, "labels", list) or ()
            )
            (names if result.get("from_name") == NAMES else spans).extend(labelled)
        elif result.get("type") == "relation":
            head, child = result.get("from_id"), result.get("to_id")
            if result.get("direction") == "left":
                head, child = child, head
            labels = optional(result, "labels", list) or [None]
            relations += [{"from_id": head, "to_id": child, "label": label} for label in labels]
    if names:
        return row | {"label": spans, "spans": {"entities": names}, "relations": relations}
    return row | {"spans": spans, "relations": relations}
