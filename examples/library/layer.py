"""Calls examples/mlp.mlir from numpy.

nestegg build examples/mlp.mlir --fast-math --out-params -o libmlp.so
python examples/library/layer.py ./libmlp.so
"""

import ctypes
import sys

import numpy as np

SHAPES = [(256, 1024), (512, 1024), (512,), (256, 512)]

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
