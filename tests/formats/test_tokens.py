from hypothesis import given
from hypothesis import strategies as st


def test_only_line_feeds_and_returns_end_a_sentence(parsed):
    text = "  # a\u2028b\x0cc\x85d\r\n \t\r\n\ufeff10\xa0000\t_ \n-DOCSTART-\rend"
    assert [(s.words, s.line, s.id, s.new_paragraph, s.new_document) for s in parsed(text, "tokens")] == [
        (["#", "a", "b", "c", "d"], 1, "1", True, True),
        (["10\xa0000", "_"], 3, "2", True, False),
        (["end"], 5, "3", True, True),
    ]


def test_a_line_of_no_break_spaces_is_reported(parsed, caplog):
    parsed("fine\nKim\xa0saw\xa0Lee\n", "tokens")
    assert "in.txt:2" in caplog.text


@given(st.text("ab😀 \t\r\n\xa0\u2028\ufeff"))
def test_offsets_point_into_the_input_and_nothing_is_lost(parsed, text):
    tokens = [token for sentence in parsed(text, "tokens") for token in sentence.tokens]
    assert all(text[token.start_char : token.end_char] == token.text for token in tokens)
    assert "".join(t.text for t in tokens).replace("\xa0", "") == "".join(c for c in text if c in "ab😀")
