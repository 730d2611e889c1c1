"""Files with a valid checksum that must not be used."""

import json
import tracemalloc
import zlib

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import nlpstruct
from nlpstruct import ModelError
from nlpstruct.scoring.encoder.graph import OPERATORS, check_graph


def assert_refused(model, tmp_path, cause):
    with pytest.raises(ModelError, match=cause) as caught:
        nlpstruct.load(model.save(tmp_path / "bad.model"))("The baker lifted a cake.")
    assert str(caught.value).startswith(f"{tmp_path / 'bad.model'}: the model file is damaged")


@pytest.mark.parametrize(
    ("key", "place", "value", "cause"),
    [
        ("parsing", "steps labels options columns", ["det"] * 900, "distinct"),
        ("parsing", "steps labels options bits", 28, "too large"),
        ("parsing", "steps labels options bits", 12, "weights"),
        ("parsing", "steps labels options templates", {"a": ["head.colour"]}, "unknown atom"),
        ("parsing", "steps labels options templates", {"a": [" + ".join(["head"] * 9999)]}, "atoms in all"),
        ("parsing", "scales labels options", float("nan"), "scales"),
        ("parsing", "state ruled_out", [-1], "ruled_out"),
        ("parsing", "state root", "\ud800", "surrogates not allowed"),
        ("parsing", "state labels", ["det"], "do not fit"),
        ("tagging", "state language", "en.examples", "language code"),
        ("tagging", "state tags", [[str(n), None] for n in range(9999)], "do not fit"),
        ("tagging", "state lemmas words", {"NOUN\tNN\tcake": 1}, "lemmas.words.NOUN NN cake: .* string"),
        ("chunking", "steps brackets gates labels", 999, "hidden states"),
        ("srl", "state labels", ["ARG0"] * 4, "distinct"),
        ("srl", "state senses", {"lift": [["lift.01"]]}, "senses.lift.0.1: Field required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_description(opened, tmp_path, key, place, value, cause):
    model, (*steps, last) = opened("linear"), place.split()
    parent = model.tree[f"{key}/description"]
    for step in steps:
        parent = parent[step]
    parent[last] = value
    assert_refused(model, tmp_path, cause)


@pytest.mark.parametrize("key", ["tagging/description", "tagging/breaks/weights"])
def test_a_tensor_that_expands_without_end(opened, tmp_path, key):
    packer, model = zlib.compressobj(), opened("linear")
    first, again = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    model.arrays[key] = np.frombuffer(first + again * 300, np.uint8)
    nlpstruct.load(model.original)("Go.")
    tracemalloc.start()
    try:
        assert_refused(model, tmp_path, "expands")
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("ending", "change", "cause"),
    [
        ("inside/words", lambda array: array * np.nan, "not finite"),
        ("inside/bias", lambda array: array[:1], "wrong shapes"),
        ("/scales", lambda array: array * np.inf, "out of range"),
        ("/pieces", lambda array: array[:9], "wrong shape"),
        ("/limits", lambda array: array << 40, "out of range"),
    ],
)
def test_wrong_arrays_of_an_encoder(opened, tmp_path, ending, change, cause):
    model = opened("encoder")
    model.arrays[model.key(ending)] = change(model.arrays[model.key(ending)])
    assert_refused(model, tmp_path, cause)


@pytest.mark.parametrize(("pattern", "content"), [({"Regex": "(a+)+b"}, ""), ({"String": "a"}, "a" * 99)])
def test_a_tokenizer_that_could_run_on(opened, tmp_path, pattern, content):
    model = opened("encoder")
    model.tree[model.key("/tokenizer")]["normalizer"] = {
        "type": "Replace",
        "pattern": pattern,
        "content": content,
    }
    assert_refused(model, tmp_path, "too involved")


def graph(*nodes, functions=(), **constants):
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("embedded", "out")]
    tensors = [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()]
    body = helper.make_graph(nodes, "layers", *ends, tensors)
    return helper.make_model(
        body, opset_imports=[helper.make_opsetid("", 18)], ir_version=8, functions=functions
    )


def node(operator, inputs="embedded", output="out", **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def with_weights_elsewhere():
    model = graph(node("Add", "embedded more"), more=np.zeros(32, np.float32))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")
    return model


GRAPHS = {
    "operator 'Loop'": graph(node("Loop")),
    "operator 'RandomNormalLike'": graph(node("RandomNormalLike")),
    "operators of 'com.example'": graph(node("Relu", domain="com.example")),
    "graph within a graph": graph(node("Relu", body=graph(node("Relu")).graph)),
    "functions of its own": graph(node("Relu"), functions=[helper.make_function("", "Relu", [], [], [], [])]),
    "another file": with_weights_elsewhere(),
    "one vector for each piece": graph(node("Transpose")),
    "vectors are out of range": graph(node("Div", "embedded zero"), zero=np.float32(0)),
    "running ConstantOfShape": graph(
        node("ConstantOfShape", "size", "huge"), node("Relu", "huge"), size=[3, 1 << 27]
    ),
}


@pytest.mark.parametrize("cause", GRAPHS)
def test_a_graph_that_is_no_encoder(opened, tmp_path, cause):
    model = opened("encoder")
    model.blobs[model.key("/graph")] = GRAPHS[cause].SerializeToString()
    assert_refused(model, tmp_path, cause)


def test_the_allowed_operators_are_standard_and_take_no_graph():
    for operator in OPERATORS:
        check_graph(graph(node(operator)).SerializeToString())
        assert "GRAPH" not in {kind.type.name for kind in onnx.defs.get_schema(operator).attributes.values()}


def test_a_change_to_the_header_alone_is_noticed(opened, tmp_path):
    model, path = opened("linear"), tmp_path / "bad.model"
    figure = json.dumps(
        model.tree["header"]["tasks"]["chunking"]["calibration"]["brackets"]["sharpness"]
    ).encode()
    other = figure[:-1] + (b"1" if figure.endswith(b"2") else b"2")
    path.write_bytes(model.original.read_bytes().replace(figure, other, 1))
    with pytest.raises(ModelError, match="checksum is wrong"):
        nlpstruct.load(path)
