"""spaCy's English tokenisation rules, adjusted to the conventions of Universal Dependencies."""

import re
from typing import Any

from nlpstruct.spelling import normalise

# These stay joined to the word after their hyphen: "e-mail", "non-profit".
_BOUND_PREFIXES = (
    *("e", "x", "anti", "arch", "co", "counter", "cross", "de", "ex", "inter", "intra", "micro", "mid"),
    *("mini", "mis", "multi", "neo", "non", "over", "post", "pre", "pro", "re", "semi", "sub", "un"),
)
_ABBREVIATIONS = (
    *("al", "Eq", "esp", "incl"),
    *("etc", "approx", "dept", "ext", "lbs", "oz", "vol", "pp", "cf", "o.k", "P.S", "Ave", "Blvd", "Capt"),
    *("Col", "Ft", "Lt", "Maj", "Sgt", "Sr", "Rd", "Fig", "Mon", "Tue", "Tues", "Wed", "Thu", "Thurs", "Fri"),
)
_NEVER_SPLIT = ("id", "Id", "wed", "Wed", "Yahoo!", "b/c", "w/", "w/o")
_ALWAYS_SPLIT = (("wan", "na"), ("Wan", "na"), ("out", "ta"), ("CAN", "NOT"))
_SYMBOL_RUNS = r"\*{2,}|={2,}|_{2,}|<{2,}|>{2,}|\+{2,}|#{2,}|~{2,}|-{2,}"
_NUMBER = re.compile(r"\d+(?:[-/.]\d+){2,}|\d{3}-\d{4}|['’]\d\ds?|\d+['’]s").fullmatch
_CLITIC = re.compile(r"n['’]t|['’](?:s|m|d|re|ve|ll)", re.IGNORECASE).fullmatch
_MORE_UNITS = "[AP]M|[ap]m|bn|ml|mL|cl|dl|mcg|oz|lbs?|tsp|tbsp|[kMG]Wh?|[kMG]?Hz|mAh|kcal|mins?|hrs?|secs?"
_CODE = re.compile(r"[A-Za-z]+(?:-?\d[A-Za-z\d]*)?\d[A-Za-z]+").fullmatch
_USER = re.compile(r"/?[ur]/[\w-]{3,}").fullmatch
_DASH = re.compile(r"""(?<=[\w%°])[—–](?=[\w$£€])|(?<=\w[.?!,;:])(?:--|—)(?=["“‘']?[^\W\d])""").search
_MISSING_SPACE = re.compile(
    r"""(?:[a-z\d"”’')\]%]|[A-Z]{2}|\.[A-Z])[.!?]+["”’)]*"""
    r"""(?=["“(]?(?!Com\b|Net\b|Org\b)(?:[A-Z][a-z]+|[IA](?!\.))\b(?![.(]\w|\(\)))"""
).search
_ADDRESS = re.compile(r"[@\\_]|:/|www\.|\.\w+/").search


def separate(chunk: str) -> tuple[str, ...]:
    """Cut a chunk at a dash, or where the space after a sentence is missing.

    These are not infixes, because spaCy tries no special case or suffix beside an infix.
    """
    if dash := _DASH(chunk):
        if dash[0] != "–" or not _ADDRESS(chunk):
            return chunk[: dash.start()], dash[0], chunk[dash.end() :]
    elif (stop := _MISSING_SPACE(chunk)) and not _ADDRESS(chunk):
        return chunk[: stop.end()], chunk[stop.end() :]
    return (chunk,)


def special_cases() -> dict[str, list[dict[int, str]]]:
    """Return the `rules` argument of spaCy's `Tokenizer`."""
    from spacy.lang.en.tokenizer_exceptions import TOKENIZER_EXCEPTIONS
    from spacy.symbols import ORTH

    cases = {text: [piece[ORTH] for piece in pieces] for text, pieces in TOKENIZER_EXCEPTIONS.items()}
    upper_case = {
        text.upper(): [p.upper() for p in pieces]
        for text, pieces in cases.items()
        if {"'", "’"} & set(text[1:])
    }
    cases = upper_case | cases | {"".join(pieces): list(pieces) for pieces in _ALWAYS_SPLIT}
    cases |= {word: [word] for word in (*_NEVER_SPLIT, *(f"{word}." for word in _ABBREVIATIONS))}
    del cases["):"], cases["8)"]  # These are usually punctuation, not emoticons.
    return {text: [{ORTH: piece} for piece in pieces] for text, pieces in cases.items()}


def patterns() -> dict[str, Any]:
    """Return the remaining arguments of spaCy's `Tokenizer`."""
    from spacy.lang.en import EnglishDefaults
    from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

    prefixes = [f"(?:{_SYMBOL_RUNS})", r"[!?][!?.]+", r"-(?=[^\W\d])", *(EnglishDefaults.prefixes or ())]
    # Do not split the first character off a hashtag or a decade such as '90s.
    overrides = {"#": r"#(?![A-Za-z]\w)", "'": r"'(?!\d\ds)", "’": r"’(?!\d\ds)", r"\'": r"'(?!\d\ds)"}
    prefixes = [overrides.get(prefix, prefix) for prefix in prefixes]
    suffixes = [f"(?:{_SYMBOL_RUNS})", r"\.?[!?][!?.]*", r"(?<=\w)-", rf"(?<=\d)(?:{_MORE_UNITS})"]
    suffixes.append(r"(?<=\S)\[\d{1,3}\]")  # A footnote mark.
    suffixes.append(r"(?<=\d[A-Z])\.")  # The stop after a code such as K900G.
    suffixes += EnglishDefaults.suffixes or ()
    infixes = [r"(?<=[^\W\d]{2})[(;](?=\w)", r"(?<=\w)(?:--+|—)(?=[\w\"“‘])", r"(?<=[a-z]{2})[!?]+(?=\w)"]
    infixes += [r"(?<=\.)-(?=[a-z])", r"(?<=[\"”’)])(?:--+|—)", *(EnglishDefaults.infixes or ())]
    find_infixes = compile_infix_regex(infixes).finditer

    def infix_finditer(text: str) -> list[re.Match[str]]:
        return [
            match
            for match in find_infixes(text)
            if match[0] != "-" or text[: match.start()].rpartition("-")[2].lower() not in _BOUND_PREFIXES
        ]

    return {
        "prefix_search": compile_prefix_regex(prefixes).search,
        "suffix_search": compile_suffix_regex(suffixes).search,
        "infix_finditer": infix_finditer,
        "token_match": lambda text: _NUMBER(text) or _CODE(text) or _USER(text),
        "url_match": EnglishDefaults.url_match,
    }


def is_contracted(before: str, word: str) -> bool:
    """Whether two words with no space between them form a multiword token, as "do" and "n't" do."""
    if not before[-1].isalnum():
        return False
    return bool(_CLITIC(normalise(word))) or (before[-1].isalpha() and word.isalpha())
