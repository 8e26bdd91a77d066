"""Calls examples/mlp.mlir from numpy.

nestegg build examples/mlp.mlir --fast-math --out-params -o libmlp.so
python examples/library/layer.py ./libmlp.so
"""

import ctypes
import os
import sys

import numpy as np

SHAPES = [(256, 1024), (512, 1024), (512,), (256, 512)]

# conda's numpy brings a second copy of LLVM's OpenMP runtime, which would otherwise abort.
os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
library = ctypes.CDLL(sys.argv[1])
library.mlp_last_error.restype = ctypes.c_char_p
layer = library.mlp_layer
layer.argtypes = [np.ctypeslib.ndpointer(np.float32, shape=shape, flags="C") for shape in SHAPES]

random = np.random.default_rng(0)
x, weights, bias, y = (random.standard_normal(shape, dtype=np.float32) for shape in SHAPES)
if layer(x, weights, bias, y) != 0:
    raise RuntimeError(library.mlp_last_error().decode())
np.testing.assert_allclose(y, np.maximum(x @ weights.T + bias, 0), atol=1e-3)
print("nestegg and numpy agree")
