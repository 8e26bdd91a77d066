"""Compiles ONNX models, PyTorch modules and MLIR to fast code for this CPU.

>>> model = nestegg.compile("model.onnx", fast_math=True)
>>> [y] = model(x)
"""

from ._commands import Candidate, Report, Verdict, check, check_rules, optimize, search
from ._compile import compile
from ._errors import Error, FallbackWarning, MissingToolError, NesteggWarning, RunError
from ._library import Function, Parameter
from ._options import Options

__all__ = [
    "Candidate",
    "Error",
    "FallbackWarning",
    "Function",
    "MissingToolError",
    "NesteggWarning",
    "Options",
    "Parameter",
    "Report",
    "RunError",
    "Verdict",
    "check",
    "check_rules",
    "compile",
    "optimize",
    "search",
]
