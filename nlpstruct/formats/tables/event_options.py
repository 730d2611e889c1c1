"""The options of an events table, from the form in which users give them."""

from collections.abc import Iterable
from typing import Any

from nlpstruct.formats.tables.aliases import Aliases, read_aliases
from nlpstruct.options import parse_names
from nlpstruct.roles import PREDICATE_CLASSES
from nlpstruct.semantics.patterns import Pattern
from nlpstruct.semantics.rows import EventOptions


def event_options(
    pattern: str = "*",
    predicate_classes: Iterable[str] = PREDICATE_CLASSES,
    status: Iterable[str] | None = None,
    aliases: Aliases = None,
    **others: Any,
) -> EventOptions:
    """Parse the pattern and the lists of names, and read the file of aliases."""
    return EventOptions(
        pattern=Pattern.parse(pattern),
        predicate_classes=tuple(parse_names(predicate_classes)),
        status=None if status is None else parse_names(status),
        aliases=read_aliases(aliases),
        **others,
    )
