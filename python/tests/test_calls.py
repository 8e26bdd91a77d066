"""Calls of compiled MLIR, with arrays of every kind that a user may pass."""

import array
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nestegg

PROGRAM = """
func.func @add(%x: tensor<?x3xf32>, %y: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %sum = arith.addf %x, %y : tensor<?x3xf32>
  return %sum : tensor<?x3xf32>
}
func.func @scalars(%a: i8, %b: f64, %c: bf16, %d: complex<f32>, %e: i1) -> (i8, f64, bf16, f32, i1) {
  %twice = arith.addi %a, %a : i8
  %square = arith.mulf %c, %c : bf16
  %im = complex.im %d : complex<f32>
  return %twice, %b, %square, %im, %e : i8, f64, bf16, f32, i1
}
func.func @set(%m: memref<?xi32>, %at: index, %value: i32) {
  memref.store %value, %m[%at] : memref<?xi32>
  return
}
func.func @set_strided(%m: memref<2x2xi32, strided<[?, 2], offset: 5>>, %value: i32) {
  %one = arith.constant 1 : index
  memref.store %value, %m[%one, %one] : memref<2x2xi32, strided<[?, 2], offset: 5>>
  return
}
func.func @given_up(%x: tensor<4xi32> {bufferization.writable = true}) -> i32 {
  %zero = arith.constant 0 : index
  %y = arith.muli %x, %x : tensor<4xi32>
  %first = tensor.extract %y[%zero] : tensor<4xi32>
  return %first : i32
}
"""
X = np.arange(12, dtype=np.float32).reshape(4, 3)
Compile = Callable[[str], nestegg.Function]


@pytest.fixture(scope="module")
def compiled(tmp_path_factory: pytest.TempPathFactory) -> Compile:
    cache = tmp_path_factory.mktemp("cache")
    return lambda name: nestegg.compile(PROGRAM, function=name, cache=cache)


def test_any_layout_of_an_input_gives_the_right_result(compiled: Compile) -> None:
    add = compiled("add")
    unaligned = np.ndarray(X.shape, X.dtype, b"\0" + X.tobytes(), offset=1)
    for x in [X, X[::-1], X[::2], X[:0], np.asfortranarray(X), np.broadcast_to(X[1], X.shape)]:
        assert_array_equal(add(x, arg1=x)[0], x + x, strict=True)
    assert_array_equal(add(unaligned, X.tolist())[0], 2 * X, strict=True)
    assert repr(add).endswith(
        "add(arg0: float32(?, 3), arg1: float32(?, 3)) -> [result0: float32(?, 3)]>"
    )


def test_a_result_outlives_its_function_and_is_no_copy(compiled: Compile) -> None:
    add = compiled("add")
    row = add(X, X)[0][1]
    later = add(-X, -X)
    del add, later
    gc.collect()
    assert_array_equal(row, [6, 8, 10])
    assert row.flags.writeable and not row.base.flags.owndata


def test_a_wrong_input_is_named(compiled: Compile) -> None:
    add = compiled("add")
    for wrong, error, message in [
        (X.astype(np.float64), TypeError, "arg1 must be float32, not float64"),
        (X.astype(">f4"), TypeError, "arg1 must be float32, not >f4"),
        (None, TypeError, "arg1 must be float32, not object"),
        ([["a"] * 3], TypeError, "arg1 must be float32"),
        (X.T, ValueError, r"arg1 must have the shape \(\?, 3\), not \(3, 4\)"),
        (X[0], ValueError, "arg1 must have the shape"),
        (X[:2], nestegg.RunError, "program.mlir:3.*sizes that disagree: 4 and 2"),
    ]:
        with pytest.raises(error, match=message):
            add(X, wrong)
    for given, named in [([X], {}), ([X] * 3, {}), ([X], {"arg0": X}), ([X, X], {"z": X})]:
        with pytest.raises(TypeError, match="add takes arg0, arg1"):
            add(*given, **named)
    with pytest.raises(nestegg.Error, match="public ones: add, scalars"):
        compiled("sub")


def test_scalars_pass_by_value(compiled: Compile) -> None:
    scalars = compiled("scalars")
    results = scalars(-3, 0.1, 1.5, 1 + 2j, True)
    assert [result.item() for result in results] == [-6, 0.1, 2.25, 2, True]
    assert results[2].dtype == ml_dtypes.bfloat16
    with pytest.raises(OverflowError):
        scalars(300, 0.1, 1.5, 1j, True)
    with pytest.raises(TypeError, match="arg0 must be int8"):
        scalars(0.5, 0.1, 1.5, 1j, True)


def test_a_memref_is_written_where_it_lies_or_refused(compiled: Compile) -> None:
    store, numbers, buffer = compiled("set"), np.zeros(4, np.uint32), array.array("i", [0, 0])
    assert store(numbers, 2, 7) == [] == store(buffer, 1, 9)
    assert numbers.tolist() == [0, 0, 7, 0] and buffer.tolist() == [0, 9]
    for wrong in [np.frombuffer(bytes(16), np.int32), [0, 0]]:
        with pytest.raises(ValueError, match="must be a writable array"):
            store(wrong, 0, 1)
    with pytest.raises(ValueError, match="C-contiguous"):
        store(numbers[::2], 0, 1)
    with pytest.raises(nestegg.RunError, match="out of bounds"):
        store(numbers, 4, 1)


def test_a_strided_memref_takes_a_view(compiled: Compile) -> None:
    store, whole = compiled("set_strided"), np.zeros((3, 4), np.int32)
    store(whole[::-2, 1::2], 8)
    assert np.argwhere(whole == 8).tolist() == [[0, 3]]
    with pytest.raises(ValueError, match=r"strides \(\?, 2\)"):
        store(whole[:2, :2], 8)


def test_a_read_only_array_is_never_given_up(compiled: Compile) -> None:
    memory = np.array([3, 4, 5, 6], np.int32).tobytes()
    assert compiled("given_up")(np.frombuffer(memory, np.int32)) == [9]
    assert np.frombuffer(memory, np.int32).tolist() == [3, 4, 5, 6]


def test_threads_call_at_once(compiled: Compile) -> None:
    add, inputs = compiled("add"), [np.full((5000, 3), n, np.float32) for n in range(32)]
    with ThreadPoolExecutor(4) as pool:
        for x, [y] in zip(inputs, pool.map(add, inputs, inputs), strict=True):
            assert_array_equal(y, 2 * x)
