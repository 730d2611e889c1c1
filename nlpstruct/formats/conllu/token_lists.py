"""Convert between sentences and the `conllu` library's `TokenList`s, through our own reader and writer."""

import io
from collections.abc import Iterable, Iterator

from conllu import Metadata, Token, TokenList
from conllu.parser import DEFAULT_FIELDS, parse_id_value, parse_int_value, parse_paired_list_value
from conllu.serializer import serialize_field

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.conllu import reader, writer
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions


def to_token_list(sentence: Sentence) -> TokenList:
    """Return what the CoNLL-U writer writes for a sentence, as a `TokenList`.

    `conllu.parse` is not used: it splits a word at two spaces, cuts a value at its second `=`, and drops
    comments without a value.
    """
    stream = io.StringIO()
    with writer.writer(stream) as write:
        write(writer.drafts([sentence]))
    tokens, metadata = [], Metadata()
    for line in stream.getvalue().split("\n"):
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            metadata[key.strip()] = value.strip() or None
        elif line:
            tokens.append(_parse_token(line))
    if sentence.frames == []:
        # In a file, the other sentences show that roles are annotated. A lone sentence has to say so.
        metadata.setdefault("roles", "none")
    return TokenList(tokens, metadata, DEFAULT_FIELDS)


def from_token_list(tokens: TokenList) -> Sentence:
    return next(from_token_lists([tokens]))


def from_token_lists(token_lists: Iterable[TokenList]) -> Iterator[Sentence]:
    """Read `TokenList`s as one file, in which a layer is annotated if any sentence has it."""
    text = "".join(_serialise(tokens, number) for number, tokens in enumerate(token_lists, 1))
    number = 1
    try:
        for sentence in reader.read(Source("", text), ReadOptions()):
            sentence.source = sentence.line = None
            yield sentence
            number += 1
    except InputError as error:
        raise InputError(error.cause, f"TokenList {number}") from None


def _parse_token(line: str) -> Token:
    token = Token(zip(DEFAULT_FIELDS, line.split("\t"), strict=True))
    token.update(
        id=parse_id_value(token["id"]),
        xpos=None if token["xpos"] == "_" else token["xpos"],
        feats=_parse_items(token["feats"]),
        head=parse_int_value(token["head"]),
        deps=parse_paired_list_value(token["deps"]),
        misc=_parse_items(token["misc"]),
    )
    return token


def _parse_items(field: str) -> dict[str, str] | None:
    if field == "_":
        return None
    return dict(item.partition("=")[::2] for item in field.split("|"))


def _serialise(tokens: TokenList, number: int) -> str:
    """Return ten-column CoNLL-U, whichever fields the tokens have and in whatever order."""
    if not isinstance(tokens, TokenList):
        raise InputError(f"expected a conllu.TokenList, got {type(tokens).__name__}")
    if not tokens:
        raise InputError("there are no tokens", f"TokenList {number}")
    lines = [
        f"# {key}" if value is None else f"# {key} = {value}"
        for key, value in tokens.metadata.items()
        if key != "global.columns"
    ]
    for position, token in enumerate(tokens, 1):
        if token.get("form") is None:
            raise InputError(f"token {position} has no form", f"TokenList {number}")
        values = [token.get("id") or position, *map(token.get, DEFAULT_FIELDS[1:])]
        lines.append("\t".join("_" if value == [] else serialize_field(value) for value in values))
    for line in lines:
        if "\n" in line or "\r" in line:
            raise InputError(f"CoNLL-U cannot hold the line break in {line[:40]!r}", f"TokenList {number}")
    return "\n".join(lines) + "\n\n"
