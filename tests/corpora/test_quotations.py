from nlpstruct import Frame, Sentence, Span
from nlpstruct.corpora.quotations import speaker_last


def test_the_speaker_moves_with_every_layer():
    s = Sentence(["The", "cook", "said", "that", "it", "rained", "."])
    s.lemmas[2], s.upos = "say", ["DET", "NOUN", "VERB", "SCONJ", "PRON", "VERB", "PUNCT"]
    s.heads, s.deprels = [1, 2, -1, 5, 5, 2, 2], ["det", "nsubj", "root", "mark", "nsubj", "ccomp", "punct"]
    s.chunks = [Span(s, 0, 2, "NP"), Span(s, 3, 4, "SBAR")]
    s.frames = [Frame(s, 2, (2,), "say.01", [Span(s, 0, 2, "ARG0"), Span(s, 3, 6, "ARG1")])]
    quoted, fronted = speaker_last(s)
    assert (quoted.text, fronted.text) == ('"It rained," said the cook.', "It rained, the cook said.")
    assert quoted.heads == [2, 2, 5, 2, 2, -1, 7, 5, 5]
    assert [chunk.text for chunk in quoted.chunks] == ["the cook"]
    assert [(a.label, a.text) for a in quoted.frames[0].arguments] == [
        ("ARG1", "It rained"),
        ("ARG0", "the cook"),
    ]
