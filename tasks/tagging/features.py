"""The feature templates of tagging. `here` is the word being classified."""

# `gap` is what follows the word: nothing, a space or a line break. At a line break, `fullness`, `length`
# and `look` describe the line (see `layout.line_ends`).
BREAKS = {
    "marks": [
        "gap",
        "gap + here.word",
        "gap + here.shape",
        "here.word + here[-1].word",
        "here.word + here[-1].shape + here[-1].length",
        "gap + here[1].form",
        "gap + here[1].shape",
        "gap + here.shape + here[1].shape",
        "gap + here.word + here[1].case",
        "here.word + here[1].form",
        "here.shape + here[1].form",
        "here.suffix1 + here[1].form",
        "gap + here.suffix1 + here[1].case",
    ],
    "context": [
        "gap + here[-1].shape + here.shape + here[1].shape",
        "gap + here.shape + here[1].shape + here[2].shape",
        "here[-1].word + here.word + here[1].case",
        "here[-2].case + here[-1].case + here.shape + here[1].case",
        "here.shape + here[1].case + here[2].word",
        "here[1].form + here[2].word",
    ],
    "layout": [
        "fullness + length",
        "fullness + look",
        "fullness + here[1].case",
        "fullness + here.case + here[1].case",
        "fullness + length + look + here[1].case",
        "length + look + here.case",
    ],
}

# At a full stop that follows a word, `stop` tells whether that word is a number or a listed abbreviation.
# `spelling` tells its length, whether it has a vowel and whether it is frequent. `following` tells whether
# the next word is an abbreviation, or is capitalised although it is no name. `usual` is as in `TAGS`.
STOPS = {
    "stops": [
        "stop + gap + here[1].shape",
        "stop + here[-1].shape + here[1].shape",
        "stop + here[-1].form",
        "stop + spelling + here[-1].case",
        "stop + spelling + here[1].shape",
        "stop + spelling + here[-2].shape + here[1].case",
        "stop + following + here[-1].shape + here[-1].length",
        "stop + following + spelling + here[-2].case",
        "stop + here[-1].usual + here[1].case",
        "stop + here[1].usual + here[1].case",
        "stop + spelling + here[1].usual + here[1].case",
    ],
    "lexicon": [
        "gap + here.usual + here[1].case",
        "here.usual + here[1].usual + here[1].case",
        "here.usual + here[1].form",
        "here[1].form + here[2].usual",
        "gap + here[-1].usual + here.usual + here[1].case",
        "here.case + here[1].case + here[1].usual + here[2].usual",
    ],
}

# Beside a learned tokeniser, which has already decided on the stops.
LEARNED_BREAKS = {
    "lexicon": [
        *STOPS["lexicon"],
        "gap + here[1].case + here[1].usual",
        "gap + here.case + here[1].case + here[1].usual + here[2].case",
        "gap + here.usual + here[1].case + here[1].usual",
        "gap + here[1].form + here[2].case",
    ]
}

# `here` is a unit, and `gap` says whether white space follows it. The other attributes come from the lexicon
# of training tokens. `alone` is the tag of the unit as a token by itself, and `longest` that of the longest
# token that begins with it. `begins`, `ends` and `continues` are the sets of lengths of the tokens that
# begin at the unit, end at it, and go on after it.
_GAPS = "here[-1].gap + here.gap"
TOKENS = {
    "units": [
        _GAPS,
        *(f"{_GAPS} + here[{n}].word" for n in (-2, -1, 0, 1, 2)),
        "here[-1].gap + here[-1].word + here.word",
        "here.gap + here.word + here[1].word",
        f"{_GAPS} + here[-2].word + here[-1].word",
        f"{_GAPS} + here[1].word + here[2].word",
        f"{_GAPS} + here[-1].word + here[1].word",
        f"{_GAPS} + here[-1].word + here.word + here[1].word",
        "here[-1].gap + here[-2].word + here[-1].word + here.word",
        "here.gap + here.word + here[1].word + here[2].word",
    ],
    "shapes": [
        f"{_GAPS} + here[-1].script + here.script + here[1].script",
        f"{_GAPS} + here[-2].script + here[-1].script + here.script + here[1].script + here[2].script",
        f"{_GAPS} + here[-1].shape + here.shape + here[1].shape",
        "here[-1].gap + here[-2].shape + here[-1].shape + here.shape",
        "here.gap + here[1].gap + here.shape + here[1].shape + here[2].shape",
        f"{_GAPS} + here[-1].script + here.word + here[1].script",
        "here[-1].gap + here[-1].word + here.script + here.case",
        "here.gap + here.script + here.case + here[1].word",
        f"{_GAPS} + here[-1].length + here[-1].case + here.shape + here[1].case",
        f"{_GAPS} + here.shape + here[1].length + here[1].case",
        f"{_GAPS} + here[-1].suffix2 + here.shape",
    ],
    "lexicon": [
        f"{_GAPS} + here.begins",
        f"{_GAPS} + here.ends",
        f"{_GAPS} + here[-1].continues + here.continues",
        f"{_GAPS} + here.begins + here.ends + here[1].begins + here[-1].ends",
        f"{_GAPS} + here.alone + here[-1].continues + here.continues",
        f"{_GAPS} + here.word + here[-1].continues + here.continues",
        f"{_GAPS} + here.script + here.case + here.longest + here.ends",
        "here.gap + here.alone + here[1].alone + here.continues + here[1].begins",
        "here[-1].gap + here[-1].alone + here.alone + here[-1].continues + here.begins",
        f"{_GAPS} + here[-1].alone + here.shape + here[1].alone",
        "here.gap + here.word + here[1].alone + here[1].longest",
        "here[-1].gap + here[-1].alone + here.word",
    ],
}

# One way to expand the token `here`, or to leave it whole. `rule` names it, and `expands` tells which of the
# two it is. The `host` is the word that has the token's stem, and `own_tag` is the token's tag as a word.
MULTIWORDS = {
    "word": [
        "rule",
        "rule + here.word",
        "rule + here.word + here.case + here[-1].case + here[1].case",
        "rule + host_tag + own_tag",
        "rule + host_suffix2",
        "rule + host_suffix3",
        "rule + here.length + here.case",
        "expands + host_tag + own_tag",
    ],
    "context": [
        *(f"rule + here.word + here[{n}].{name}" for n in (-2, -1, 1, 2) for name in ("word", "usual")),
        *(f"rule + here.word + here[{n}].suffix{length}" for n in (-1, 1) for length in (1, 2, 3)),
        "rule + here.word + here[-2].usual + here[-1].usual",
        "expands + here[-1].word",
        "expands + here[-1].usual + here[-1].suffix2",
        "expands + here[-2].word + here[-1].usual",
    ],
}

TAGS = {
    "word": ["bias", "here.word", "here.form", "here.shape", "here.case + here[-1].case", "here.length"],
    "affixes": [
        *(f"here.prefix{n}" for n in (1, 2, 3, 4)),
        *(f"here.suffix{n}" for n in (1, 2, 3, 4, 5)),
        "here.case + here.suffix2",
        "here.case + here.suffix3",
    ],
    "context": [
        *(f"here[{n}].word" for n in (-2, -1, 1, 2)),
        *(f"here[{n}].{affix}" for n in (-1, 1) for affix in ("suffix2", "suffix3")),
        "here[-1].shape + here.shape",
        "here.shape + here[1].shape",
        "here[-2].case + here[-1].case + here.case + here[1].case + here[2].case",
    ],
    "pairs": [
        "here[-1].word + here.word",
        "here.word + here[1].word",
        "here[-1].word + here[1].word",
        "here[-2].word + here[-1].word",
        "here[1].word + here[2].word",
        "here[-1].word + here.suffix2",
        "here.suffix2 + here[1].word",
        "here.word + here[1].suffix2",
        "here.word + here[1].shape",
    ],
    # `usual` is the word's ambiguity class (its frequent tags in training), and is empty for rare words.
    "lexicon": [
        "here.usual",
        "here.usual + here.case",
        "here[1].usual",
        "here[2].usual",
        "here.word + here[1].usual",
        "here.word + here[2].usual",
        "here[-1].usual + here.word",
        "here.usual + here[1].usual",
        "here[1].usual + here[2].usual",
    ],
    "style": [
        "here.style + here.case",
        "here.style + here.case + here.usual",
        "here.style + here.case + here.suffix2",
    ],
    "clusters": [
        "here.style + here.case + here.cluster",
        "here.subcluster",
        "here[-1].cluster",
        "here[1].cluster",
        "here[-1].cluster + here.cluster",
        "here.cluster + here[1].cluster",
    ],
}

TRANSITIONS = {"transitions": ["bias"]}

# `usual` is the ambiguity class of the word's XPOS.
FINE_TAGS = {
    "word": [
        "here.upos",
        "here.upos + here.word",
        "here.upos + here.shape",
        "here.upos + here.usual",
        *(f"here.upos + here.prefix{n}" for n in (1, 2, 3)),
        *(f"here.upos + here.suffix{n}" for n in (1, 2, 3, 4, 5)),
    ],
    "context": [
        *(f"here.upos + here[{n}].word" for n in (-2, -1, 1, 2)),
        *(f"here.upos + here[{n}].upos + here[{n}].suffix2" for n in (-1, 1)),
        *(f"here.upos + here[{n}].usual" for n in (-1, 1)),
        *(f"here.suffix1 + here[{n}].upos + here[{n}].suffix1" for n in (-1, 1)),
        "here.word + here[-1].upos + here[1].upos",
    ],
}

MORPHOLOGY = {
    "word": [
        "here.upos + here.xpos",
        "here.word + here.upos + here.xpos",
        "here.upos + here.shape",
        "here.upos + here.prefix2",
        *(f"here.upos + here.suffix{n}" for n in (1, 2, 3, 4)),
    ],
    "context": [
        *(f"here.upos + here.xpos + here[{n}].word" for n in (-3, -2, -1, 1)),
        "here.upos + here.xpos + here[-1].upos + here[-1].xpos",
        "here.upos + here.xpos + here[1].upos + here[1].xpos",
        "here.upos + here[-1].suffix2",
        "here.word + here[-1].upos + here[1].upos",
    ],
}
