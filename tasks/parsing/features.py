"""The feature templates of parsing, after McDonald, Crammer and Pereira (2005).

`tag` is the XPOS, or the UPOS where there is none. Universal Dependencies attaches function words to
content words, so `marker` gives each word the adposition or conjunction that probably introduces it, and
`phrase` encodes how its noun or verb group begins and whether the word ends it.

Two groups are only for the languages that call for them. In `inflection`, the attribute `inflection` is the
case, verb form and pronoun type, `concord` the gender and number, and `person` the number and person. In
`postpositions`, `ending` is the last of the particles that follow a word, and `beyond` the UPOS after those.
"""

# An arc from `head` to `dep`. `side` is its direction, and `distance` its signed length in bins.
# `between` is the set of UPOS tags it spans; `verbs`, `commas` and `nouns` count them, and `like_head` and
# `like_dep` count those that have the UPOS of either end.
ARCS = {
    "words": [
        "head.word + side",
        "head.word + dep.word + side",
        "head.lemma + dep.lemma",
        "head.word + dep.upos + side",
        "head.upos + dep.word + side",
        "head.lemma + dep.tag + distance",
        "head.tag + dep.word + distance",
        "head.word + head.tag + dep.tag + side",
        "head.suffix3 + dep.upos + side",
        "head.upos + dep.suffix3 + side",
        "head.shape + dep.shape + distance",
        "head.case + dep.case + head.upos + dep.upos + distance",
    ],
    "tags": [
        "head.tag + distance",
        "dep.tag + distance",
        "head.upos + dep.upos + side",
        "head.upos + dep.upos + distance",
        "head.tag + dep.tag + side",
        "head.tag + dep.tag + distance",
        "head.feats + dep.upos + side",
        "head.upos + dep.feats + side",
        "head.feats + dep.feats + side",
    ],
    "neighbours": [
        *(f"head.upos + head[{h}].upos + dep[{d}].upos + dep.upos + side" for h in (-1, 1) for d in (-1, 1)),
        *(f"head.tag + head[{n}].tag + dep.tag + side" for n in (-1, 1)),
        *(f"head.tag + dep[{n}].tag + dep.tag + side" for n in (-1, 1)),
        *(f"head.upos + head[{n}].upos + dep.upos + distance" for n in (-1, 1)),
        *(f"head.upos + dep[{n}].upos + dep.upos + distance" for n in (-1, 1)),
        *(f"head.upos + head[{n}].word + dep.upos + side" for n in (-1, 1)),
        *(f"head.upos + dep[{n}].word + dep.upos + side" for n in (-1, 1)),
        "head.upos + dep.upos + dep[1].upos + dep[2].upos + side",
        "head[-2].upos + head[-1].upos + head.upos + dep.upos + side",
        "head.upos + head[1].upos + head[2].upos + dep.upos + side",
        "head.upos + dep[-2].upos + dep[-1].upos + dep.upos + side",
        "head.upos + dep.word + dep[1].upos + distance",
        "head.upos + dep[-1].upos + dep.word + side + like_head",
    ],
    "between": [
        "head.upos + dep.upos + side + each(between)",
        "head.upos + dep.upos + side + between",
        "head.tag + dep.upos + side + verbs + commas",
        "head.upos + dep.tag + side + verbs + nouns",
        "head.upos + dep.upos + side + like_head + like_dep",
        "head.upos + dep.word + side + like_head + verbs",
        "head.upos + dep.word + side + like_dep + commas",
    ],
    "phrases": [
        "head.lemma + dep.marker + side",
        "head.upos + dep.marker + dep.lemma + side",
        "head.tag + dep.marker + dep.tag + side",
        "head.upos + dep.marker + dep.upos + side + verbs + nouns",
        "head.upos + head.marker + dep.upos + dep.marker + side",
        "head.upos + head.marker + dep.tag + side + like_head",
        "head.upos + head.phrase + dep.upos + dep.phrase + side",
        "head.tag + head.phrase + dep.upos + side + verbs",
        "head.upos + head.phrase + dep.word + side + nouns",
        "head.upos + dep.tag + dep.phrase + side + verbs + nouns",
        "head.upos + head.phrase + head.clause + dep.upos + side",
        "head.upos + dep.upos + dep.phrase + dep.clause + side",
        "head.upos + head.clause + dep.upos + dep.clause + side + verbs",
        "head.upos + dep.upos + dep.marker + dep.clause + side",
    ],
    "inflection": [
        "head.upos + dep.upos + dep.inflection + distance",
        "head.upos + head.inflection + dep.upos + distance",
        "head.upos + head.inflection + dep.upos + dep.inflection + side",
        "head.upos + head.inflection + dep.upos + dep.inflection + side + verbs + commas",
        "head.upos + head.inflection + dep.upos + dep.inflection + side + like_head + like_dep",
        "head.upos + head.concord + dep.upos + dep.concord + side",
        "head.upos + head.person + dep.upos + dep.person + dep.inflection + side",
        "head.lemma + dep.upos + dep.inflection",
        "head.upos + head.inflection + dep.lemma + side",
        "head.upos + head.inflection + dep.marker + dep.upos + side",
        "head.upos + head.inflection + head.marker + dep.upos + dep.inflection + dep.marker + side",
    ],
    "postpositions": [
        "head.upos + dep.upos + dep.ending + distance",
        "head.upos + dep.ending + dep.beyond + side + verbs + commas",
        "head.upos + head.ending + dep.upos + dep.ending + side",
        "head.upos + head.ending + head.beyond + dep.ending + dep.beyond + side",
        "head.tag + head.beyond + dep.upos + dep.ending + side + like_head",
        "head.upos + head[1].word + dep.upos + dep[1].word + side",
        "head.lemma + dep.ending + side",
        "head.upos + dep.lemma + dep.ending + side",
    ],
    "clusters": [
        "head.cluster + dep.cluster + side",
        "head.subcluster + dep.upos + side",
        "head.upos + dep.subcluster + side",
        "head.subcluster + dep.marker + side",
        "head.cluster + dep.marker + dep.cluster",
        "head.upos + dep.marker + dep.subcluster",
        "head.cluster + dep.upos + distance",
        "head.upos + dep.cluster + distance",
        "head.subcluster + dep.cluster + side",
        "head.cluster + dep.subcluster + side",
        "head.cluster + dep.word + side",
        "head.lemma + dep.cluster + side",
        *(f"head.upos + dep.upos + dep[{n}].cluster + side" for n in (-1, 1)),
    ],
}

# The first pass of the cascade, which prunes the candidate arcs to a shortlist.
SHORTLIST = {
    "shortlist": [
        "head.tag + dep.tag + distance",
        "head.upos + dep.word + side",
        "head.word + dep.upos + side",
        "head.upos + head[1].upos + dep[-1].upos + dep.upos + side",
        "head.upos + head[-1].upos + dep[1].upos + dep.upos + side",
        "head.tag + dep.upos + side + verbs + commas",
        "head.upos + dep.tag + side + verbs + nouns",
        "head.upos + dep.upos + side + like_head + like_dep",
        "head.upos + dep.upos + side + between",
        "head.upos + dep.marker + dep.upos + side + verbs",
        "head.upos + head.phrase + dep.upos + dep.phrase + side",
        "head.upos + head.clause + dep.upos + dep.clause + side",
        "head.upos + head.marker + dep.upos + side",
        "head.case + dep.shape + distance",
    ],
    "inflection": [
        "head.upos + head.inflection + dep.upos + dep.inflection + side",
        "head.upos + dep.upos + dep.inflection + side + verbs + commas",
    ],
    "postpositions": [
        "head.upos + dep.upos + dep.ending + dep.beyond + side + verbs",
        "head.upos + head.ending + head.beyond + dep.upos + dep.ending + side",
    ],
}

# The second pass has sibling and grandparent features, so it needs fewer features of neighbouring words.
SHORTLISTED_ARCS = ARCS | {
    "neighbours": [
        "head.upos + head[1].upos + dep[-1].upos + dep.upos + side",
        "head.upos + head[-1].upos + dep[1].upos + dep.upos + side",
        *(f"head.tag + head[{n}].tag + dep.tag + side" for n in (-1, 1)),
        *(f"head.tag + dep[{n}].tag + dep.tag + side" for n in (-1, 1)),
        *(f"head.upos + dep[{n}].word + dep.upos + side" for n in (-1, 1)),
        "head.upos + head[-1].word + dep.upos + side",
        "head.upos + dep.word + dep[1].upos + distance",
    ],
    "between": ARCS["between"][1:],
}

# After McDonald and Pereira (2006) and Carreras (2007). `sib` is the head's next dependent inwards from
# `dep`, or nothing, and `gap` the distance between the two.
SIBLINGS = {
    "siblings": [
        "head.upos + sib.upos + dep.upos + side",
        "head.tag + sib.tag + dep.tag + side",
        "head.upos + sib.upos + dep.upos + side + gap",
        "head.upos + sib.upos + dep.upos + distance",
        "head.upos + sib.word + dep.upos + side",
        "head.upos + sib.upos + dep.word + side",
        "head.lemma + sib.upos + dep.upos + side",
        "sib.word + dep.word + side",
        "sib.tag + dep.tag + side + gap",
        "head.upos + sib.upos + sib.marker + dep.upos + dep.marker + side",
        "head.upos + sib.upos + sib.phrase + dep.upos + dep.phrase + side",
        "head.upos + sib.upos + dep.upos + dep[-1].upos + side",
        "head.upos + sib.upos + dep.upos + dep[1].upos + side",
        "head.upos + head.marker + sib.upos + dep.upos + side",
    ],
    "inflection": [
        "head.upos + sib.upos + sib.inflection + dep.upos + dep.inflection + side",
        "head.upos + head.inflection + sib.upos + dep.upos + side",
    ],
    "postpositions": ["head.upos + sib.upos + sib.ending + dep.upos + dep.ending + side"],
    "clusters": [
        "head.cluster + sib.upos + dep.upos + side",
        "head.upos + sib.cluster + dep.upos + side",
        "head.upos + sib.upos + dep.cluster + side",
    ],
}

# `grand` is the head's head, and `upside` and `updistance` describe that arc.
GRANDPARENTS = {
    "grandparents": [
        "grand.upos + head.upos + dep.upos + upside + side",
        "grand.tag + head.tag + dep.tag + upside + side",
        "grand.upos + head.upos + dep.upos + updistance + side",
        "grand.upos + head.upos + dep.upos + upside + distance",
        "grand.upos + head.upos + dep.word + upside + side",
        "grand.tag + head.tag + dep.word + upside + side",
        "grand.lemma + head.upos + dep.word + upside",
        "grand.lemma + head.upos + dep.upos + upside + side",
        "grand.upos + head.lemma + dep.upos + upside + side",
        "grand.upos + head.lemma + dep.word + upside",
        "grand.upos + grand.phrase + head.upos + dep.tag + upside + side",
        "grand.upos + head.upos + dep.upos + dep.marker + upside + side",
        "grand.upos + head.upos + dep.word + updistance",
    ],
    "inflection": [
        "grand.upos + head.upos + head.inflection + dep.upos + dep.inflection + upside + side",
        "grand.upos + grand.inflection + head.upos + head.inflection + dep.upos + upside + side",
    ],
    "clusters": [
        "grand.subcluster + head.upos + dep.word + upside",
        "grand.upos + head.subcluster + dep.word + upside",
        "grand.cluster + head.cluster + dep.tag + upside + side",
    ],
}

# The head's last dependent on one side, or nothing.
OUTERMOST = {
    "outermost": [
        "head.tag + dep.tag + side",
        "head.word + dep.upos + side",
        "head.upos + dep.word + side",
        "head.upos + dep.upos + distance",
        "head.upos + head[-1].upos + dep.upos + side",
        "head.upos + head[1].upos + dep.upos + side",
        "head.upos + dep[-1].upos + dep.upos + side",
        "head.upos + dep[1].upos + dep.upos + side",
        "head.upos + dep.upos + dep.marker + side",
    ]
}

# The label of the arc from `head` to `dep`, in a finished tree. `grand` is the head's head, `before` and
# `after` are the dependent's siblings, `first` and `last` its outermost children, and `marker` its child
# that is an adposition, a conjunction or a particle. `children` and `siblings` are sets of UPOS tags.
LABELS = {
    "words": [
        "dep.word + side",
        "dep.lemma + head.upos + side",
        "dep.suffix3 + dep.upos",
        "head.lemma + dep.upos + side",
        "head.lemma + dep.lemma",
        "head.shape + dep.shape + distance",
    ],
    "tags": [
        "dep.upos + side",
        "dep.tag + head.tag + side",
        "dep.upos + head.upos + distance",
        "dep.feats + head.upos + side",
        "dep.upos + head.feats + side",
        "dep.upos + head.upos + grand.upos + side",
    ],
    "neighbours": [
        "dep[-1].word + dep.upos",
        "dep[1].word + dep.upos",
        "dep[-1].tag + dep.upos + dep[1].tag",
        "dep.upos + head[-1].word + side",
        "dep.upos + head[1].tag + side",
    ],
    "children": [
        "dep.upos + head.upos + side + children",
        "dep.upos + head.upos + each(children)",
        "marker.word + dep.upos + head.upos + side",
        "marker.word + head.lemma",
        "marker.word + dep.lemma",
        "first.word + dep.upos + head.upos",
        "first.tag + dep.tag + last.tag + side",
    ],
    "siblings": [
        "dep.upos + head.tag + side + siblings",
        "dep.upos + head.upos + side + each(siblings)",
        "before.tag + dep.upos + head.upos + side",
        "after.tag + dep.upos + head.upos + side",
        "after.lemma + dep.upos + head.tag + side",
        "before.upos + dep.upos + after.upos + side + children",
        "head.lemma + dep.upos + after.upos + side",
        "before.word + dep.upos + side",
        "dep.tag + after.tag + head.feats + side",
        "marker.word + dep.upos + siblings",
    ],
    "inflection": [
        "dep.upos + dep.inflection + head.upos + side",
        "dep.upos + dep.inflection + head.upos + head.inflection + side",
        "dep.upos + dep.inflection + head.lemma",
        "dep.upos + dep.inflection + marker.word + head.upos",
        "dep.inflection + after.inflection + before.inflection + head.upos + side",
        "dep.upos + dep.person + head.person + side",
    ],
    "postpositions": ["dep.upos + dep.ending + head.upos + side", "dep.ending + head.lemma"],
    "clusters": [
        "dep.subcluster + head.upos + side",
        "head.subcluster + dep.upos + side",
        "dep.cluster + head.cluster + side",
    ],
}
