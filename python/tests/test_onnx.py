"""ONNX models, against ONNX's reference evaluator."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx.reference import ReferenceEvaluator

import nestegg
from nestegg._processes import executable

RANDOM = np.random.default_rng(0)
ATTENTION = """
attention (int64[batch, tokens] ids, uint8[batch] flags)
    => (float[batch, tokens, 8] states, uint8[batch] same)
<int64[4] heads = {0, 0, 2, 4}, int64[3] joined = {0, 0, 8}>
{
  x = Gather(table, ids)
  projected = MatMul(x, weights)
  split = Reshape(projected, heads)
  q = Transpose<perm = [0, 2, 1, 3]>(split)
  k = Transpose<perm = [0, 2, 3, 1]>(split)
  scores = MatMul(q, k)
  shares = Softmax<axis = -1>(scores)
  mixed = MatMul(shares, q)
  back = Transpose<perm = [0, 2, 1, 3]>(mixed)
  merged = Reshape(back, joined)
  states = Add(merged, x)
  same = Identity(flags)
}"""
LAYER = "layer (float[n, 8] x) => (float[n, 8] y) { y = MatMul(x, weights) }"


def model(graph: str, opset: int = 18, **shapes: tuple[int, ...]) -> onnx.ModelProto:
    header = f'<ir_version: 8, opset_import: ["" : {opset}, "vendor" : 1]>'
    parsed = onnx.parser.parse_model(header + graph)
    for name, shape in shapes.items():
        weights = RANDOM.standard_normal(shape, np.float32) / 2
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return parsed


def test_run_time_sizes_names_and_the_order_of_outputs() -> None:
    attention = model(ATTENTION, table=(10, 8), weights=(8, 8))
    compiled = nestegg.compile(attention, typical_size={"batch": 1, "tokens": 16})
    assert [output.name for output in compiled.outputs] == ["states", "same"]
    for batch, tokens in [(1, 1), (2, 5), (3, 37)]:
        inputs = {
            "flags": np.full(batch, 200, np.uint8),
            "ids": RANDOM.integers(10, size=(batch, tokens)),
        }
        wanted = ReferenceEvaluator(attention).run(None, inputs)
        for found, expected in zip(compiled(**inputs), wanted, strict=True):
            assert_allclose(found, np.asarray(expected), atol=1e-5, strict=True)
    with pytest.raises(nestegg.RunError, match="index"):
        compiled(np.array([[10]]), np.array([0], np.uint8))
    with pytest.raises(nestegg.RunError, match="disagree on the size batch"):
        compiled([[1]], [0, 0])
    with pytest.raises(TypeError, match="ids must be int64, not int32"):
        compiled(np.array([[1]], np.int32), np.array([0], np.uint8))


def test_a_run_time_size_of_one_is_not_silently_kept() -> None:
    repeat = """g (float[n] x, float[m] like) => (float[m] y) {
      shape = Shape(like)
      y = Expand(x, shape)
    }"""
    compiled = nestegg.compile(model(repeat))
    assert compiled([5, 6], [0, 0])[0].tolist() == [5, 6]
    with pytest.raises(nestegg.RunError, match="Expand"):
        compiled([5], [0, 0, 0])


def test_the_cache_sees_external_weights_of_an_old_model(monkeypatch: pytest.MonkeyPatch) -> None:
    old = model(LAYER, opset=11, weights=(8, 8))
    weights = onnx.numpy_helper.to_array(old.graph.initializer[0]).copy()
    Path("models").mkdir()
    onnx.save(old, "models/a.onnx", save_as_external_data=True, location="data", size_threshold=0)
    identity = np.eye(8, dtype=np.float32)
    for sign in [1, -1]:
        (sign * weights).tofile("models/data")
        compiled = nestegg.compile("models/a.onnx", sizes={"n": 8})
        assert_array_equal(compiled(identity)[0], sign * weights)
    monkeypatch.setattr(nestegg._programs, "importer", None)
    assert nestegg.compile("models/a.onnx", sizes={"n": 8}).inputs[0].shape == (8, 8)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = vendor.Gelu(x)", "the op vendor.Gelu is not supported"),
        ("y = Det(x)", r"the op Det \(y\) is not supported"),
        ("a = Relu(x) b = Unique(a) y = Neg(b)", r"the op Unique \(b\) is not supported"),
        ("a = Constant<value = int64 {0}>() y = CumSum(x, a)", r"the op CumSum \(y\)"),
    ],
)
def test_an_unsupported_op_is_named(nodes: str, message: str) -> None:
    with pytest.raises(nestegg.Error, match=message):
        nestegg.compile(model(f"g (float[2, 2, 4, 4] x) => (float[] y) {{ {nodes} }}"))


def test_a_bad_file_or_size_is_refused() -> None:
    Path("text.onnx").write_text("version https://git-lfs")
    with pytest.raises(nestegg.Error, match="cannot read .*text.onnx as an ONNX model"):
        nestegg.compile("text.onnx")
    with pytest.raises(nestegg.Error, match="a size of x cannot be both 8 and 9"):
        nestegg.compile(model(LAYER, weights=(8, 8)), sizes={"x": (1, 9)})


def test_the_program_builds_a_model() -> None:
    layer = model(LAYER, weights=(8, 8))
    onnx.save(layer, "my.onnx")
    subprocess.run([executable(), "build", "my.onnx", "--size=x=8x8", "--out-params"], check=True)
    x, y = np.eye(8, dtype=np.float32), np.empty((8, 8), np.float32)
    assert ctypes.CDLL("./libmy.so").my_layer(x.ctypes, y.ctypes) == 0
    assert_array_equal(y, onnx.numpy_helper.to_array(layer.graph.initializer[0]))
    for words, message in [
        ("build my.onnx --size m=1", "error: the model has no input or dimension m; it has x, n"),
        ("opt my.onnx -o my.onnx", "are the same file"),
    ]:
        command = [str(executable()), *words.split()]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        assert ended.returncode == 2 and message in ended.stderr
