import pytest

from nlpstruct.errors import InputError
from nlpstruct.formats.columns.brackets import read_brackets


def test_nested_brackets_come_in_opening_order():
    brackets = read_brackets(["(S(NP*", "*)", "(VP*", "(C-ARG1*)))", "*"])
    assert brackets == [(0, 4, "S", 0), (0, 2, "NP", 1), (2, 4, "VP", 1), (3, 4, "C-ARG1", 2)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("* (ARG0* *", r"a.props:11: the bracket \(ARG0 is never closed"),
        ("(V*) * *)", "a.props:12: .* not open"),
        ("B-ARG0", "a.props:10: expected brackets"),
        ("* (*)", "a.props:11: expected brackets"),
    ],
)
def test_a_bad_column_is_reported_with_its_line(cells, message):
    with pytest.raises(InputError, match=message):
        read_brackets(cells.split(), "a.props", 10)
