"""`nestegg.compile`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack, overload

from ._build import Builder
from ._cache import Cache
from ._errors import require_extra
from ._library import Function
from ._options import Flags, Options
from ._programs import FixedSizes, Onnx, Source, opened

if TYPE_CHECKING:
    import torch


@overload
def compile(
    model: Source,
    *,
    sizes: FixedSizes | None = None,
    function: str | None = None,
    cache: Cache = True,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Function: ...


@overload
def compile(
    model: "torch.nn.Module | torch.export.ExportedProgram",
    example_inputs: "torch.Tensor | tuple[Any, ...] | None" = None,
    *,
    cache: Cache = True,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Callable[..., Any]: ...


def compile(
    model: Any,
    example_inputs: Any = None,
    *,
    sizes: FixedSizes | None = None,
    function: str | None = None,
    cache: Cache = True,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Callable[..., Any]:
    """Compiles a model or a program for this processor, or loads it from the cache.

    Args:
        model: An ONNX model or its file; MLIR text or its file; a PyTorch module, of which the
            weights are taken as they are now; or what `torch.export.export` made.
        example_inputs: Builds a module for these now. Each new shape is built at its first call.
        sizes: Fixes an ONNX model's run-time sizes: `{"batch": 1}` or `{"tokens": (1, 128)}`.
        function: Which to call, if the MLIR has several public functions.
        cache: A folder, or `False` for none.
        progress: Whether a long build shows a bar. By default it does on a terminal.
        options: The optimiser's, such as `fast_math=True` and `rules="mine.egg"`.

    Returns:
        A callable on NumPy arrays or PyTorch tensors. For ONNX and MLIR it gives a list, and for
        PyTorch what the module gives.

    Raises:
        Error: The model was refused. The message names the op.
    """
    builder = Builder(Flags.of(options), cache, progress)
    torch = sys.modules.get("torch")
    is_torch = torch and isinstance(model, torch.nn.Module | torch.export.ExportedProgram)
    if is_torch:
        if sizes or function or options.get("out_params"):
            raise TypeError("`sizes`, `function` and `out_params` are not for PyTorch modules")
        require_extra("torch")
        from ._modules import compile_module

        return compile_module(model, example_inputs, builder)
    if example_inputs is not None:
        raise TypeError("`example_inputs` is for PyTorch modules; an ONNX model takes `sizes`")
    with opened(model, sizes, cache) as program:
        compiled = builder.build(program, function)
    if isinstance(program, Onnx):
        compiled._rename(program.outline["inputs"], program.outline["outputs"])
    return compiled
