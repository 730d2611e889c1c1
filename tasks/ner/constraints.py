"""What makes a layer of names.

- Names do not overlap, which the structure ensures.
- No name ends inside that of a country with *and*, which annotated text is too small to teach.
"""

from collections.abc import Iterator, Sequence

from nlpstruct.semantics.names import JOINED_COUNTRIES, plain_words


def joined_countries(words: Sequence[str]) -> Iterator[int]:
    """Yield the position of the conjunction in each name such as "Trinidad and Tobago"."""
    if "and" in words or "&" in words:
        for i in range(1, len(words) - 1):
            may_join = words[i] in ("and", "&") and words[i + 1].istitle()
            if may_join and tuple(plain_words(f"{words[i - 1]} {words[i + 1]}")) in JOINED_COUNTRIES:
                yield i
