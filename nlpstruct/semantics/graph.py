"""The graph of who acts on whom."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import networkx

from nlpstruct.semantics.pronouns import subject_form
from nlpstruct.semantics.rows import Row

Actions = dict[tuple[str, str], Counter[str]]
"""For each agent and patient, how often each relation links them."""


def count_actions(rows: Iterable[Row], actions: Actions, pronouns: bool) -> None:
    """Add events to the counts. Clauses are left out, and so are unresolved pronouns unless `pronouns`."""
    for row in rows:
        if all(_is_node(row, column, pronouns) for column in ("agent", "patient")):
            agent, patient, relation = (_printable(row[n]) for n in ("agent_key", "patient_key", "relation"))
            actions.setdefault((agent, patient), Counter())[relation] += 1


def _is_node(row: Row, column: str, pronouns: bool) -> bool:
    key, kind = row[f"{column}_key"], row[f"{column}_type"]
    is_pronoun = kind == "pronoun" and (subject_form(key) or key in (row[f"{column}_head"], "each other"))
    return kind not in ("", "clause") and (pronouns or not is_pronoun)


def build_graph(actions: Actions) -> networkx.DiGraph[str]:
    """Link each agent's key to its patient's."""
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for (agent, patient), counts in actions.items():
        # GraphML holds only numbers and strings. Graph algorithms and Gephi look for `weight`.
        predicates = ", ".join(f"{lemma} ({count})" for lemma, count in counts.most_common())
        graph.add_edge(agent, patient, count=counts.total(), weight=counts.total(), predicates=predicates)
    for node in graph:
        graph.nodes[node]["as_agent"] = sum(edge["count"] for edge in graph.succ[node].values())
        graph.nodes[node]["as_patient"] = sum(edge["count"] for edge in graph.pred[node].values())
    return graph


def _printable(text: str) -> str:
    """XML cannot hold control characters."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
