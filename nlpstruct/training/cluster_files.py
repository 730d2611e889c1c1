"""Reading word clusters, from a file in the format of Brown clusters or from a model that has some."""

from collections import defaultdict
from pathlib import Path

from nlpstruct.errors import InputError, ModelError
from nlpstruct.formats import open_source
from nlpstruct.formats.columns.rows import split_lines
from nlpstruct.model import Model


def read_clusters(path: str | Path) -> dict[str, str]:
    """Map each cluster's bit string to its words, joined by tabs.

    Each line of a text file has a bit string, a word and optionally a count.
    """
    try:
        model = Model.open(path)
    except ModelError:
        return _read_brown_clusters(path)
    for name in model.tasks:
        if clusters := model.description(name)["state"].get("clusters"):
            return dict(clusters)
    raise ModelError(f"{path}: this model has no word clusters")


def _read_brown_clusters(path: str | Path) -> dict[str, str]:
    source, clusters = open_source(path), defaultdict(list)
    for number, line in enumerate(split_lines(source.text), 1):
        if not line.strip():
            continue
        fields = line.strip().split("\t" if "\t" in line else None)
        if not 2 <= len(fields) <= 3 or fields[0].strip("01"):
            raise InputError("expected a path of bits and a word, as in: 0110 tea", source.name, number)
        clusters[fields[0]].append(fields[1])
    if not clusters:
        raise InputError("there are no word clusters in this file", source.name)
    return {bits: "\t".join(words) for bits, words in clusters.items()}
