"""spaCy's English tokenisation rules, adjusted to the conventions of Universal Dependencies."""

import re
from typing import Any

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
    suffixes = [f"(?:{_SYMBOL_RUNS})", r"\.?[!?][!?.]*", r"(?<=\w)-", r"(?<=\d)(?:[AP]M|[ap]m|bn)", r"`s"]
    suffixes.append(r"(?<=\S)\[\d{1,3}\]")  # A footnote mark.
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
        "token_match": _NUMBER,
        "url_match": EnglishDefaults.url_match,
    }


def is_contracted(before: str, word: str) -> bool:
    """Whether two words with no space between them form a multiword token, as "do" and "n't" do."""
    if not before[-1].isalnum():
        return False
    return bool(_CLITIC(word)) or (before[-1].isalpha() and word.isalpha())
