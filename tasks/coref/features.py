"""The features of a `mention` with an `antecedent`, or with none. `pairs.py` computes the fields.

`kind` is a pronoun's subject form, or name, definite, indefinite or coordination. Between the two lie so many
`sentences` and `mentions`, of which `rivals` agree with the mention and `subjects` are subjects too.
"""

PAIRS = {
    "anaphoricity": [
        "is_pair + kind",
        "is_pair + kind + relation + is_repeated",
        "is_pair + mention.lemma",
        "is_pair + mention[-1].word + kind",
        "is_pair + mention[1].word + kind",
    ],
    "agreement": [
        "kind + antecedent_kind",
        "kind + is_plural + antecedent_is_plural + antecedent.tag",
        "kind + legal",
        "kind + antecedent_kind + match",
    ],
    "distance": [
        "kind + sentences",
        "kind + mentions",
        "kind + antecedent_kind + sentences",
        "kind + rivals + subjects",
    ],
    "syntax": [
        "kind + antecedent_relation + subjects",
        "relation + antecedent_relation + sentences",
        "relation + antecedent_relation + syntax",
        "kind + syntax",
        "antecedent_depth + antecedent_relation",
        "kind + same_verb",
        "kind + frequency",
    ],
    "quotation": [
        "kind + antecedent_kind + is_quoted + antecedent_is_quoted",
        "kind + is_quoted + antecedent_is_speaker + sentences",
        "is_speaker + antecedent_is_speaker + sentences",
    ],
    "words": [
        "kind + antecedent.lemma",
        "kind + antecedent.suffix2 + antecedent_kind",
        "kind + antecedent[-1].word",
        "mention.lemma + antecedent.lemma",
    ],
}

# An encoder's head reads the two words' vectors, and combines these fields by itself.
EMBEDDED = [
    *("kind", "antecedent_kind", "relation", "antecedent_relation", "antecedent_depth", "is_repeated"),
    *("sentences", "mentions", "rivals", "subjects", "frequency", "match", "same_verb", "syntax"),
    "kind + antecedent_kind",
    "is_plural + antecedent_is_plural",
    "is_quoted + antecedent_is_quoted",
    "is_speaker + antecedent_is_speaker",
]
