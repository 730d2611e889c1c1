"""Reading word clusters, from a file in the format of Brown clusters or from a model that has some."""

from collections import defaultdict
from pathlib import Path

from nlpstruct.errors import InputError, ModelError
from nlpstruct.formats import open_source
from nlpstruct.formats.columns.rows import split_lines
from nlpstruct.model import Model


def read_clusters(path: str | Path) -> dict[str, str]:
    """The words of each path of bits, joined by tabs. A line has a path, a word and perhaps a count."""
    try:
        model = Model.open(path)
    except ModelError:
        return _from_text(path)
    for name in model.tasks:
        if found := model.description(name)["state"].get("clusters"):
            return dict(found)
    raise ModelError(f"{path}: this model has no word clusters")


def _from_text(path: str | Path) -> dict[str, str]:
    source, clusters = open_source(path), defaultdict(list)
    for number, line in enumerate(split_lines(source.text), 1):
        if fields := line.strip().split("\t" if "\t" in line else None) if line.strip() else []:
            if not 2 <= len(fields) <= 3 or fields[0].strip("01"):
                raise InputError("expected a path of bits and a word, as in: 0110 tea", source.name, number)
            clusters[fields[0]].append(fields[1])
    if not clusters:
        raise InputError("there are no word clusters in this file", source.name)
    return {bits: "\t".join(words) for bits, words in clusters.items()}
