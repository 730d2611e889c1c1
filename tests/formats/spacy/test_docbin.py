import io
import zlib

import pytest
import srsly

from nlpstruct import InputError, formats, output
from nlpstruct.formats.spacy import docbin


def docbin_bytes(sentences):
    stream = io.TextIOWrapper(io.BytesIO())
    output.write(sentences, stream, "spacy")
    return stream.buffer.getvalue()


def test_features_without_names_are_refused_for_a_docbin(rated):
    rated.feats[0] = "sg|nom"
    with pytest.raises(InputError, match=r"features 'sg\|nom'"):
        docbin_bytes([rated])


def repacked(sentences, change):
    message = srsly.msgpack_loads(zlib.decompress(docbin_bytes(sentences)))
    return formats.Source("a.spacy", "", zlib.compress(srsly.msgpack_dumps(message | change(message))))


def with_metadata(**saved):
    return lambda _: {"user_data": [srsly.msgpack_dumps({"nlpstruct": saved})]}


@pytest.mark.parametrize(
    "change",
    [
        with_metadata(bounds=[0, 2.5, 6], sentences=[]),
        with_metadata(bounds=[3, 6], sentences=[]),
        with_metadata(bounds=[0, 6], sentences=[["a", "far"]]),
        lambda message: {"strings": [string for string in message["strings"] if string != "PER"]},
        lambda message: {"attrs": [*message["attrs"][:-1], "HEAD"]},
        lambda _: {"attrs": []},
    ],
)
def test_a_damaged_docbin_is_named(rated, change):
    with pytest.raises(InputError, match=r"a\.spacy: .*damaged"):
        list(formats.parse(repacked([rated], change)))


def test_a_docbin_s_confidences_are_probabilities(rated):
    rated.confidences[0] = 1e300
    with pytest.raises(InputError, match="confidences of its arcs"):
        list(formats.parse(repacked([rated], lambda _: {})))


def test_a_docbin_may_not_expand_without_end(rated, monkeypatch):
    monkeypatch.setattr(docbin, "_ALWAYS_ALLOWED_BYTES", 1000)
    assert len(list(formats.parse(repacked([rated], lambda _: {})))) == 1
    with pytest.raises(InputError, match="over 100 times its size"):
        list(formats.parse(repacked([rated], lambda _: {"padding": bytes(1_000_000)})))
