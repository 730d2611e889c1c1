"""The feature templates of role labelling, after Gildea and Jurafsky (2002) and Xue and Palmer (2004).

`tag` is the XPOS, or the UPOS where there is none. Each word also has `marker`, its preposition or
subordinator; `frame`, which encodes its voice and which core dependents it has; and `children`, the set of
its dependents' relations.
"""

# A reading of the word `here`: not a predicate, or one of its rolesets. `sense` names the reading, `yes`
# says whether it is a predicate, and `kind` how the lexicon lists it. `head`, `subject` and the like are
# its neighbours in the tree.
PREDICATES = {
    "whether": [
        "kind + here.upos",
        "kind + here.tag + here.deprel",
        "yes + here.word + here.upos",
        "yes + here.lemma + here.deprel",
        "yes + here.upos + here.suffix3",
        "yes + here.upos + here.shape + here[-1].case",
        "yes + here.upos + here.deprel + head.upos",
        "yes + here.upos + each(here.children)",
        "yes + here.upos + head.lemma",
        "yes + here[-1].tag + here.tag + here[1].tag",
        "yes + here.upos + here[1].word",
    ],
    "particle": [
        "kind + particle.deprel + attached",
        "kind + particle.tag + particle[1].upos + gap",
        "sense + particle.tag + attached",
    ],
    "sense": [
        "sense",
        "sense + here.upos",
        "sense + here.word + here.tag",
        "sense + here.deprel",
        "sense + here.frame",
        "sense + each(here.children)",
        *(f"sense + here[{n}].word" for n in (-2, -1, 1, 2)),
        *(f"sense + here[{n}].tag" for n in (-1, 1)),
        "sense + here.deprel + head.tag",
        "sense + head.lemma",
        "sense + subject.lemma",
        "sense + object.lemma",
        "sense + object.suffix3",
        "sense + complement.tag + complement.marker",
        "sense + oblique.marker",
    ],
}

# A candidate span from `first` to `last`, with its highest word `head`, for the predicate `verb`.
# `path` is the chain of relations between those two words, `tags` that of their UPOS, and `steps` its
# shape (`near` is a coarser one). The two lines of ancestors join at `meeting`, and `branch` is the last
# word below it on the predicate's side. `left_in` and `right_in` are the head's outermost dependents in
# the span, `left_out` and `right_out` the nearest outside it, and `cover` says whether there are such.
# `second` is the top of a further subtree in the span, `following` that of the phrase after it, and `severed`
# says whether that attaches to the span, to the predicate or elsewhere.
# `roles` codes the roleset's numbered roles with their function tags.
ARGUMENTS = {
    "path": [
        "path + cover",
        "path + side + verb.upos",
        "path + verb.frame",
        "path + cover + verb.tag + verb.marker",
        "path + head.marker + verb.upos",
        "path + head.tag + cover",
        "path + head.lemma",
        "path + head.frame",
        "path + meeting.lemma",
        "tags + side + cover",
        "steps + head.deprel + branch.deprel + side + verb.frame",
        "steps + verb.deprel + branch.frame + head.deprel",
        "path + verb.deprel + verb.tag + verb.frame",
        "path + meeting.frame + meeting.upos + verb.frame",
    ],
    "predicate": [
        "sense + path",
        "sense + head.deprel + side + voice",
        "sense + head.marker + near",
        "sense + head.lemma",
        "sense + head.upos + side + near",
        "verb.lemma + path + head.marker",
        "verb.lemma + first.word + near",
        "roles + path + voice",
        "roles + head.marker + head.upos + near",
        "roles + head.deprel + verb.frame + near",
        "roles + head.marker + verb.upos + side + voice",
        "roles + distance + head.upos + verb.upos + voice",
        "verb.lemma + head.deprel + side + voice + near",
    ],
    "content": [
        "head.lemma + near",
        "head.word + side + verb.upos + near",
        "head.suffix3 + head.deprel + near",
        "head.shape + head.deprel + head.marker",
        "head.marker + head.lemma",
        "head.marker + head.deprel + side + near",
        "first.word + near + cover",
        "first.word + first[1].word + width",
        "first.word + last.word + near",
        "last.word + cover",
        "first.tag + last.tag + width",
    ],
    "borders": [
        "first[-1].word + first.tag",
        "first[-1].tag + first.tag + side",
        "last.tag + last[1].word",
        "last.tag + last[1].tag + side",
        "left_out.deprel + left_in.deprel + branch.deprel",
        "right_out.deprel + right_in.deprel + branch.deprel",
        "left_out.deprel + right_out.deprel + path",
        "left_out.word + near",
        "edges + cover + side",
    ],
    "repairs": [
        "second.deprel + second.marker + head.deprel + side",
        "second.marker + head.lemma",
        "second.marker + sense",
        "second.marker + second.upos + head.upos + width",
        "severed + following.deprel + following.marker + near",
        "severed + following.marker + head.lemma",
        "severed + following.marker + sense + near",
        "severed + following.deprel + path",
    ],
    "position": [
        "distance + head.deprel + verb.upos + near",
        "distance + width + steps",
        "distance + verb[-1].word + head.upos",
        "distance + head.tag + verb.tag + voice",
    ],
}

# A candidate head word. Its span is that one word, so `left_out` and `right_out` are its nearest dependents.
HEAD_ARGUMENTS = {
    **{group: ARGUMENTS[group] for group in ("path", "predicate")},
    "content": [
        *(
            template
            for template in ARGUMENTS["content"]
            if "first" not in template and "last" not in template
        ),
        "head.upos + near + each(head.children)",
        "path + each(verb.children)",
        "head.tag + head[-1].word + side + near",
        "head.tag + head[1].word + side + near",
        "left_out.word + head.deprel + near",
        "left_out.deprel + right_out.deprel + path",
    ],
    "position": [template for template in ARGUMENTS["position"] if "width" not in template],
}

# A constituent of the type `phrase`, between the sisters `left` and `right`. `content` is the head of a PP's
# or an SBAR's last child. `path` leads from the predicate up and then down, and `descent` is its second half.
# `clauses` counts those that it leaves. `frame` is Xue and Palmer's syntactic frame.
CONSTITUENTS = {
    "path": [
        "path",
        "path + voice + side",
        "path + verb_tag",
        "path + head.word",
        "descent + clauses + side + voice",
        "subcategorisation + descent + side",
        "frame + voice",
    ],
    "predicate": [
        "sense + phrase + side + voice",
        "sense + path",
        "sense + head.word",
        "sense + frame",
        "verb.lemma + phrase + first.word",
        "roles + descent + side + voice",
        "roles + phrase + head.word",
        "roles + frame + voice",
    ],
    "content": [
        "phrase + head.word",
        "phrase + head_tag + side",
        "content.word",
        "head.word + content.word",
        "head.word + content.shape",
        "content.suffix3 + phrase",
        "first.word + phrase",
        "last.word + phrase",
    ],
    "borders": [
        "left + phrase + right",
        "parent + phrase + left + clauses",
        "parent + phrase + right + clauses",
    ],
    "position": ["phrase + side + voice", "phrase + side + distance + clauses", "phrase + width + side"],
}

# Features of the lexicon and the tree, which an encoder's heads embed and use beside the word vectors.
EMBEDDED_PREDICATES = [
    "sense",
    "sense + here.upos",
    "kind + here.upos",
    "yes + here.deprel",
    "kind + particle.deprel + attached + gap",
]
EMBEDDED_ARGUMENTS = [
    *("sense", "roles", "path", "distance", "width", "head.marker"),
    "steps + side",
    "cover + edges",
    "head.deprel + side + voice",
    "verb.deprel + verb.frame",
    "roles + head.marker + near",
    "sense + head.deprel + side + voice",
    "left_out.deprel + branch.deprel",
    "right_out.deprel + branch.deprel",
    "second.deprel",
    "severed + following.deprel",
]
EMBEDDED_CONSTITUENTS = [
    *("sense", "roles", "path", "phrase", "parent", "left", "right", "frame", "distance", "width"),
    "descent + clauses + side + voice",
]
# `function2` is PropBank's function tag for the roleset's ARG2, and `thematic2` VerbNet's role for it.
EMBEDDED_MEANINGS = [
    "sense + head.marker",
    "function0 + function1 + head.deprel + side + voice",
    *(f"function{n} + thematic{n} + head.marker" for n in (2, 3, 4)),
]

# Whether a candidate is an argument at all.
SHORTLIST = {
    "shortlist": [
        "path + side + cover",
        "path + verb.tag + edges",
        "sense + near + side",
        "tags + cover + severed",
        "head.deprel + distance + verb.deprel + cover",
        "left_out.deprel + right_out.deprel + branch.deprel",
        "first.tag + first[-1].tag + side + edges",
        "last.tag + last[1].tag + width",
        "severed + following.marker + second.deprel + near",
        "steps + side + verb.frame + head.deprel",
        "head.marker + steps + verb.upos",
    ]
}
