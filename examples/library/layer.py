"""Calls examples/mlp.mlir from numpy.

nestegg build examples/mlp.mlir --fast-math --out-params -o libmlp.so
python examples/library/layer.py ./libmlp.so
"""

import ctypes
import sys

import numpy as np

SHAPES = [(256, 1024), (512, 1024), (512,), (256, 512)]

layer = ctypes.CDLL(sys.argv[1]).mlp_layer
layer.restype = None
layer.argtypes = [np.ctypeslib.ndpointer(np.float32, shape=shape, flags="C") for shape in SHAPES]

random = np.random.default_rng(0)
x, weights, bias, y = (random.standard_normal(shape, dtype=np.float32) for shape in SHAPES)
layer(x, weights, bias, y)
np.testing.assert_allclose(y, np.maximum(x @ weights.T + bias, 0), atol=1e-3)
print("nestegg and numpy agree")
