"""The feature templates of chunking. `tag` is the XPOS, or the UPOS where there is none."""

# For the brackets that open and close at the word `here`, and for the type of the chunk around it.
WORDS = {
    "words": [
        "bias",
        *(f"here[{n}].word" for n in (-2, -1, 0, 1, 2)),
        "here[-1].word + here.word",
        "here.word + here[1].word",
    ],
    "spelling": ["here.suffix2", "here.suffix3", "here.shape", "here[-1].case + here.case + here[1].case"],
    "tags": [
        "here.upos",
        *(f"here[{n}].tag" for n in (-2, -1, 0, 1, 2)),
        *(f"here[{n}].tag + here[{n + 1}].tag" for n in (-2, -1, 0, 1)),
        *(f"here[{n}].tag + here[{n + 1}].tag + here[{n + 2}].tag" for n in (-2, -1, 0)),
        "here[-1].tag + here[1].tag",
    ],
    "mixed": [
        "here.word + here.tag",
        "here[-1].tag + here.word",
        "here.word + here[1].tag",
        "here[-1].word + here.tag",
        "here.tag + here[1].word",
        "here[-1].tag + here.word + here[1].tag",
        "here.word + here[1].tag + here[2].tag",
    ],
    "clusters": [
        *(f"here[{n}].subcluster" for n in (-1, 0, 1)),
        *(f"here[{n}].cluster + here[{n + 1}].cluster" for n in (-1, 0)),
        "here.cluster + here.tag",
    ],
}

# For a whole chunk from `first` to `last`. The end is ignored in chunks longer than `SPAN_WIDTHS`.
SPANS = {
    "span": [
        "width",
        "first.tag + last.tag",
        "tags",
        "first[-1].tag + tags",
        "tags + last[1].tag",
        "first[-1].tag + last[1].tag + width",
        "first.word + last.tag",
        "first.tag + last.word",
    ]
}
