"""The backend that `torch.compile(module, backend="nestegg")` finds by its entry point."""

import copy
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import torch
from functorch.compile import min_cut_rematerialization_partition, nop
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule
from torch.fx.experimental.proxy_tensor import make_fx

from ._build import Builder
from ._decompositions import decompositions
from ._errors import Error, FallbackWarning, MissingToolError, require_extra
from ._options import Flags

# Modules of one class share a graph, and each has its own frozen weights.
MOST_BUILT = 64
# Of a graph that builds only at fixed sizes. Past this, building would cost more than it saves.
MOST_SHAPES = 8


class _Refused(Exception):
    """Raised before the graph has had any effect."""


def _weights() -> list[int]:
    """The positions of the parameters and buffers that the graph being compiled only reads."""
    known = torch._guards.TracingContext.get().fw_metadata
    return [n for n in known.static_input_indices if not known.input_info[n].mutates_data]


def _state(weight: torch.Tensor) -> Hashable:
    return weight.data_ptr(), 0 if weight.is_inference() else weight._version


class _Forward:
    """Builds at the first call, which has the weights' values, and again when those change."""

    def __init__(self, module: GraphModule, weights: Sequence[int], builder: Builder) -> None:
        self._module, self._weights, self._builder = module, weights, builder
        self._built: dict[Hashable, tuple[Callable[..., Any], object]] = {}
        values = (node.meta.get("val") for node in module.graph.find_nodes(op="placeholder"))
        self._has_run_time_sizes = any(isinstance(value, torch.SymInt) for value in values)
        # Why the graph is built for each shape. torch-mlir lowers more ops at fixed sizes.
        self._refusal: Error | None = None
        self._shapes: set[Hashable] = set()

    def _build(self, args: Sequence[Any], shapes: Hashable) -> tuple[Callable[..., Any], object]:
        from ._fx import compile_graph

        module = self._module
        if self._refusal is not None:
            self._shapes.add(shapes)
            if len(self._shapes) > MOST_SHAPES:
                raise Error(f"it has had {MOST_SHAPES} shapes, and at any: {self._refusal}")
            module = make_fx(module, tracing_mode="fake", _allow_non_fake_inputs=True)(*args)
        # These keep their memory, so no other weights can come to have its address.
        frozen = {position: args[position].detach() for position in self._weights}
        return compile_graph(module, frozen, self._builder).forward, frozen

    def __call__(self, args: list[Any]) -> Any:  # noqa: ANN401
        shapes = self._refusal and tuple(getattr(arg, "shape", arg) for arg in args)
        key = shapes, *(_state(args[position]) for position in self._weights)
        if (found := self._built.get(key)) is None:
            try:
                found = self._built[key] = self._build(args, shapes)
            except MissingToolError:
                raise
            except Error as error:
                if self._refusal is not None or not self._has_run_time_sizes:
                    raise _Refused(error) from None
                self._refusal = error
                return self(args)
            for oldest in list(self._built)[:-MOST_BUILT]:
                self._built.pop(oldest, None)
        return found[0](*args)

    # AOTAutograd then passes the arguments as one list.
    _boxed_call = True


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`options` are those of `nestegg.compile`, and `freeze`. Backward passes run eagerly."""
    require_extra("torch")
    rest = {"threads": torch.get_num_threads(), **(options or {})}
    if rest.get("out_params") or rest.get("donate"):
        raise TypeError("`out_params` and `donate` are not for torch.compile")
    freezes, cache = rest.pop("freeze", False), rest.pop("cache", True)
    progress = rest.pop("progress", None)
    builder = Builder(Flags.of(rest), cache, progress)
    # Tracing may change the graph, which the fallback needs as it is.
    eager = GraphModule(graph, copy.deepcopy(graph.graph)).forward
    chosen: Callable[..., Any] = aot_autograd(
        fw_compiler=lambda module, _: _Forward(module, _weights() if freezes else [], builder),
        bw_compiler=nop,
        decompositions=decompositions(),
        partition_fn=min_cut_rematerialization_partition,
    )(graph, example_inputs)

    def run(*args: object) -> object:
        nonlocal chosen
        try:
            return chosen(*args)
        except _Refused as refusal:
            chosen, message = eager, f"nestegg leaves this graph to eager mode: {refusal}"
        warnings.warn(message, FallbackWarning, stacklevel=1)
        return eager(*args)

    return run
