"""The graph of who acts on whom."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

import networkx

from nlpstruct.semantics.rows import Row


def build_graph(rows: Iterable[Row]) -> networkx.DiGraph[str]:
    """Link each agent's head to its patient's. Negated events and clauses are left out."""
    lemmas: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in rows:
        types = {row["agent_type"], row["patient_type"]}
        if not row["negated"] and types.isdisjoint({"", "clause"}):
            lemmas[_printable(row["agent_head"]), _printable(row["patient_head"])][
                _printable(row["lemma"])
            ] += 1
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for (agent, patient), counts in lemmas.items():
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
