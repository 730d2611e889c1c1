"""Reading PropBank's frame files and skeleton files (annotation whose words are masked)."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import TypedDict
from xml.etree import ElementTree

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.columns.brackets import Tree, build_tree, read_brackets

from .archives import read_members

_SKELETON_ENDING = ".xml.gold_skel"
_TAG, _TREE, _ROLESET, _FIRST_PREDICATE = 4, 5, 7, 8
_PREDICATE_LABELS = ("V", "C-V")
_LABEL = re.compile(r"([RC]-)?ARG([0-5](-DSP)?|M-[A-Z]{3})")


class Roleset(TypedDict):
    """The (word, class) pairs that evoke a roleset, and what its numbered roles mean.

    `roles` has PropBank's function tag of each, and `thematic_roles` VerbNet's name where the file gives one.
    """

    aliases: list[tuple[str, str]]
    roles: dict[str, str]
    thematic_roles: dict[str, str]


@dataclass(frozen=True, slots=True)
class Skeleton:
    """The rows of one sentence in a skeleton file, with the file's name and the first row's line number."""

    rows: list[str]
    source: str
    line: int

    @property
    def tags(self) -> list[str]:
        return [row.split()[_TAG] for row in self.rows]

    def tree(self) -> Tree:
        columns = self._columns()
        return build_tree(columns[_TAG], read_brackets(columns[_TREE], self.source, self.line))

    def constituency(self) -> list[tuple[str, str]]:
        columns = self._columns()
        return list(zip(columns[_TAG], columns[_TREE], strict=True))

    def frames(self, sentence: Sentence) -> list[Frame]:
        """Return the frames, as spans over the words of `sentence`."""
        columns = self._columns()
        predicates = [i for i, roleset in enumerate(columns[_ROLESET]) if roleset != "-"]
        role_columns = columns[_FIRST_PREDICATE:]
        if len(predicates) != len(role_columns):
            cause = f"{len(predicates)} rolesets, but {len(role_columns)} columns of roles"
            raise InputError(cause, self.source, self.line)
        frames = []
        for predicate, cells in zip(predicates, role_columns, strict=True):
            words, arguments = {predicate}, []
            for start, end, label, _ in read_brackets(cells, self.source, self.line):
                if label in _PREDICATE_LABELS:
                    words.update(range(start, end))
                else:
                    arguments.append(Span(sentence, start, end, label))
            roleset = columns[_ROLESET][predicate]
            frames.append(Frame(sentence, predicate, tuple(sorted(words)), roleset, arguments))
        return frames

    def _columns(self) -> list[tuple[str, ...]]:
        rows = [row.split() for row in self.rows]
        width = max(len(rows[0]), _FIRST_PREDICATE)
        for line, row in enumerate(rows, self.line):
            if len(row) != width:
                raise InputError(f"expected {width} columns, found {len(row)}", self.source, line)
        return list(zip(*rows, strict=True))


def covered_words(frame: Frame) -> list[int]:
    """Return the indices of the words in the predicate and in each argument."""
    return [*frame.predicate_tokens, *(i for a in frame.arguments for i in range(a.start, a.end))]


def is_well_formed(frame: Frame) -> bool:
    """Whether a frame has only PropBank's labels, no overlap, and no numbered role twice."""
    words, labels = covered_words(frame), [argument.label for argument in frame.arguments]
    numbered = [label for label in labels if label[3:].isdigit()]
    distinct = len(set(words)) == len(words) and len(set(numbered)) == len(numbered)
    return distinct and all(map(_LABEL.fullmatch, labels))


def read_skeletons(archive: Path) -> dict[str, list[Skeleton]]:
    """Return the skeletons of each document, keyed by its name in UD, which is `GENRE-NAME`."""
    documents = {}
    for name, content in read_members(archive, _SKELETON_ENDING):
        path = PurePosixPath(name)
        document = f"{path.parent.parent.name}-{path.name.removesuffix(_SKELETON_ENDING)}"
        documents[document] = parse_skeletons(content, f"{archive}/{name}")
    return documents


def parse_skeletons(content: bytes, source: str) -> list[Skeleton]:
    """Split one skeleton file into sentences."""
    lines = enumerate(content.decode("utf-8", "replace").split("\n"), 1)
    blocks = [list(block) for filled, block in groupby(lines, lambda x: bool(x[1].strip())) if filled]
    return [Skeleton([row for _, row in block], source, block[0][0]) for block in blocks]


def read_rolesets(archive: Path) -> dict[str, Roleset]:
    """Return every roleset of the frame files, sorted by id, without descriptions or examples."""
    rolesets = {}
    for name, content in read_members(archive, ".xml"):
        try:
            frameset = ElementTree.fromstring(content)
        except ElementTree.ParseError as error:
            raise InputError(f"not a frame file: {error}", f"{archive}/{name}") from error
        for roleset in frameset.iter("roleset"):
            aliases = [(a.text.strip(), a.get("pos", "")) for a in roleset.iter("alias") if a.text]
            # A role numbered "m" is a typical modifier, and every roleset allows modifiers.
            numbered = [role for role in roleset.iter("role") if role.get("n", "").isdigit()]
            rolesets[roleset.get("id", "")] = Roleset(
                aliases=list(dict.fromkeys(aliases)),
                roles={f"ARG{role.get('n')}": role.get("f", "").upper() for role in numbered},
                thematic_roles={
                    f"ARG{role.get('n')}": link.get("vntheta", "").lower()
                    for role in numbered
                    for link in role.findall("vnrole[@vntheta]")[:1]
                },
            )
    return dict(sorted(rolesets.items()))
