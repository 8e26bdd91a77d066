"""Times one side of a comparison, and prints the seconds of a call. The result goes to a file.

Each side has a process of its own, because idle workers spin.
"""

import argparse
import ctypes
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.generic]
LEAST_CALLS, LEAST_SECONDS = 3, 0.25
# glibc's settings that keep freed memory mapped, as the other sides' allocators do.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}


def aligned(array: Array) -> Array:
    store = np.empty(array.nbytes + 64, np.uint8)
    start = -store.ctypes.data % 64
    view = store[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def median_seconds(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < LEAST_CALLS or sum(times) < LEAST_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def caller(side: str, inputs: list[Array], result: Array) -> Callable[[], object]:
    if side == "openblas":
        return lambda: np.matmul(inputs[0], inputs[1], out=result)
    file, _, setting = side.rpartition(":")
    if file.endswith(".onnx"):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(setting)
        session = onnxruntime.InferenceSession(file, options)
        feed = {given.name: x for given, x in zip(session.get_inputs(), inputs, strict=True)}
        return lambda: np.copyto(result, session.run(None, feed)[0])
    library = ctypes.CDLL(file)
    function = library[setting]
    last_error = library[Path(file).stem.removeprefix("lib") + "_last_error"]
    last_error.restype = ctypes.c_char_p
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in [*inputs, result]]

    def call() -> None:
        if function(*pointers) != 0:
            raise RuntimeError(last_error().decode())

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", help="LIBRARY.so:FUNCTION, MODEL.onnx:THREADS or openblas")
    parser.add_argument("result", type=Path, help="a .npy file of the result's type")
    parser.add_argument("inputs", type=Path, nargs="*")
    arguments = parser.parse_args()
    result, *inputs = (aligned(np.load(file)) for file in [arguments.result, *arguments.inputs])
    call = caller(arguments.side, inputs, result)
    call()
    np.save(arguments.result, result)
    print(median_seconds(call))


if __name__ == "__main__":
    main()
