"""Sentences as NetworkX graphs."""

from __future__ import annotations

from itertools import count

import networkx

from nlpstruct.document import Sentence


def to_networkx(sentence: Sentence) -> networkx.MultiDiGraph[int]:
    graph: networkx.MultiDiGraph[int] = networkx.MultiDiGraph(text=sentence.text)
    keys = count()  # GraphML makes an edge's key its id, and Gephi drops edges whose ids repeat.
    for token in sentence.tokens:
        # Graph file formats have no null, so what is unknown is left out.
        known = {name: value for name, value in token._asdict().items() if value is not None}
        if "xpos" in known:  # Gephi takes that name for a coordinate.
            known["tag"] = known.pop("xpos")
        graph.add_node(token.i, **{name: value for name, value in known.items() if name not in ("i", "head")})
    for token in sentence.tokens:
        if token.head is not None:
            graph.add_edge(token.head, token.i, next(keys), kind="dependency", label=token.deprel or "")
    for frame in sentence.frames or ():
        graph.nodes[frame.predicate]["roleset"] = frame.roleset or ""
        for span in frame.arguments:
            target = head.i if (head := span.head) else span.end - 1
            attributes = {"label": span.label, "text": span.text, "start": span.start, "end": span.end}
            graph.add_edge(frame.predicate, target, next(keys), kind="role", **attributes)
    return graph
