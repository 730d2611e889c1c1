"""Word clusters: reading them, making them, and what they carry over to unseen words."""

import numpy as np
import pytest

import nlpstruct
from nlpstruct import InputError, Sentence
from nlpstruct.corpora.word_clusters import cluster
from nlpstruct.training.config import read_clusters


def tagged(word, tag):
    sentence = Sentence([word])
    sentence.upos = [tag]
    return sentence


def test_an_unseen_word_is_tagged_like_its_cluster(tmp_path):
    nouns, verbs = ["bd", "cf", "gh", "jk", "ω"], ["lm", "np", "qr", "st", "ж"]
    rows = [f"{path}\t{word}\t7\r\n" for path, words in (("0101", nouns), ("11", verbs)) for word in words]
    (tmp_path / "paths").write_text("".join(rows), "utf-8")
    data = [tagged(word, tag) for tag, words in (("NOUN", nouns), ("VERB", verbs)) for word in words[:-1]]
    nlpstruct.train(["tagging"], data, clusters=tmp_path / "paths", margin=1).save(tmp_path / "a.model")
    found = nlpstruct.load(tmp_path / "a.model").annotate([Sentence(["ω"]), Sentence(["Ж"])])
    assert [sentence.upos for sentence in found] == [["NOUN"], ["VERB"]]
    assert read_clusters(tmp_path / "a.model") == read_clusters(tmp_path / "paths")


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "paths").write_text("01 tea\n\ntea 01\n")
    with pytest.raises(InputError, match="paths:3: expected a path of bits"):
        read_clusters(tmp_path / "paths")


def test_no_cluster_mixes_groups_that_lie_far_apart():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(4), 100)
    vectors = (10 * random.normal(size=(4, 130))[groups] + random.normal(size=(400, 130))).astype(np.float32)
    rows = list(cluster([f"{group}-{i}" for i, group in enumerate(groups)], vectors))
    assert len(rows) == 400 and len({(path[:6], word[0]) for path, word in rows}) == len(
        {path[:6] for path, _ in rows}
    )
