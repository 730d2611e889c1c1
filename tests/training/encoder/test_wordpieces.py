import numpy as np
import pytest

from nlpstruct.training.encoder.pretrained import open_pretrained


@pytest.fixture(scope="module")
def pieces(tiny_encoder):
    return open_pretrained(str(tiny_encoder())).pieces


def test_windows_cover_every_word_and_give_it_context(pieces):
    chance = np.random.default_rng(0)
    vocabulary = ["baker", "lifted", "xq", "Zyxwv", "."]
    own = {word: pieces.tokenizer.encode(word, add_special_tokens=False).ids for word in vocabulary}
    for length in (1, 5, 14, 15, 27, 28, 29, 100, 333):
        sentences = [chance.choice(vocabulary, size).tolist() for size in (3, length, 2)]
        layout = pieces.lay_out(sentences)
        assert all(w.shape[1] <= 30 and (w[0, 0], w[0, -1]) == (0, 2) for w in layout.windows)
        found = np.hstack(layout.windows)[0][layout.ends].T.tolist()
        assert found == [[own[word][0], own[word][-1]] for words in sentences for word in words]
    layout = pieces.lay_out([["baker"] * 200])
    assert set(layout.ends[0, 7:-7] % 30) <= set(range(7, 23))


def test_odd_words_have_pieces_and_are_never_special(pieces):
    layout = pieces.lay_out([["\u200b", "[SEP]", "x" * 5000, "\ud800", "abcdefghijklmnop"]])
    ids, shapes = layout.windows[0]
    assert layout.ends.shape == (2, 5)
    assert (np.diff(layout.ends, axis=0) < 8).all()
    assert 2 not in ids[1:-1]
    assert shapes[1:-1].all()


def test_shapes_tell_what_an_uncased_tokenizer_drops(pieces):
    ids, shapes = pieces.lay_out([["baker", "Baker", "BAKER", "baKer"]]).windows[0][:, 1:-1]
    assert (len(set(ids)), len(set(shapes))) == (1, 4)
