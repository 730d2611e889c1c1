"""The graph of who acts on whom."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import networkx

from nlpstruct.semantics.rows import Row

Actions = dict[tuple[str, str], Counter[str]]
"""For each agent and patient, how often each predicate links them."""


def count_actions(rows: Iterable[Row], actions: Actions) -> None:
    """Add events to the counts. Negated events and clauses are left out."""
    for row in rows:
        types = {row["agent_type"], row["patient_type"]}
        if not row["negated"] and types.isdisjoint({"", "clause"}):
            agent, patient, lemma = (
                _printable(row[name]) for name in ("agent_head", "patient_head", "lemma")
            )
            actions.setdefault((agent, patient), Counter())[lemma] += 1


def build_graph(actions: Actions) -> networkx.DiGraph[str]:
    """Link each agent's head to its patient's."""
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
