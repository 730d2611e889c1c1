"""The bundled models' names. The expected values are model-labelled."""

import pytest


@pytest.mark.parametrize("model", ["nlp", "fast"])
@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("She moved to Trinidad and Tobago last year.", [("LOC", "Trinidad and Tobago")]),
        ("He visited France and Spain last year.", [("LOC", "France"), ("LOC", "Spain")]),
        ("She works for Bank of America.", [("ORG", "Bank of America")]),
        ("The president met Kim Jong-un on Tuesday.", [("PER", "Kim Jong-un")]),
    ],
)
def test_a_name_is_whole(request, model, text, names):
    (sentence,) = request.getfixturevalue(model)(text)
    assert [(span.label, span.text) for span in sentence.spans["entities"]] == names
