"""The feature templates of names. `tag` is the XPOS, or the UPOS where there is none."""

# For the name that opens at, closes at or covers the word `here`.
WORDS = {
    "words": [
        "bias",
        "here.form",
        *(f"here[{n}].word" for n in (-2, -1, 0, 1, 2)),
        "here[-1].word + here.word",
        "here.word + here[1].word",
    ],
    "spelling": [
        *("here.prefix3", "here.suffix2", "here.suffix3", "here.suffix4", "here.shape + here.length"),
        "here[-1].case + here.case + here[1].case",
        "here[-1].word + here.case",
        "here.case + here[1].word",
    ],
    "tags": [
        "here.tag + here.case",
        "here[-1].tag + here.tag",
        "here.tag + here[1].tag",
        "here[-2].word + here[-1].tag + here.tag",
        "here.tag + here[1].tag + here[2].word",
    ],
    "clusters": [
        *(f"here[{n}].subcluster + here.case" for n in (-1, 0, 1)),
        *(f"here[{n}].cluster + here[{n + 1}].cluster" for n in (-1, 0)),
    ],
}

# For a whole name from `first` to `last`.
SPANS = {
    "span": [
        "width",
        "tags",
        "first.shape + last.shape + width",
        "first.word + last.word",
        "first[-1].word + last.case",
        "first.case + last.word",
        "first.case + last[1].word",
    ]
}
