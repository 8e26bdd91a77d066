"""The backend that `torch.compile(module, backend="nestegg")` finds by its entry point."""

import copy
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import torch
from functorch.compile import make_boxed_func, min_cut_rematerialization_partition, nop
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule

from ._build import Builder
from ._errors import Error, FallbackWarning, MissingToolError, require_extra
from ._options import Flags

# Modules of one class share a graph, and each has its own frozen weights.
MOST_FROZEN = 64


class _Refused(Exception):
    """Raised before the graph has had any effect."""


def _weights() -> list[int]:
    """The positions of the parameters and buffers that the graph being compiled only reads."""
    known = torch._guards.TracingContext.get().fw_metadata
    return [n for n in known.static_input_indices if not known.input_info[n].mutates_data]


def _state(weight: torch.Tensor) -> Hashable:
    return weight.data_ptr(), 0 if weight.is_inference() else weight._version


def _forward(module: GraphModule, weights: Sequence[int], builder: Builder) -> Callable[..., Any]:
    """Builds at the first call, which has the weights' values, and again when those change."""
    from ._fx import compile_graph

    built: dict[Hashable, tuple[Callable[..., Any], object]] = {}

    def run(*args: Any) -> Any:  # noqa: ANN401
        key = tuple(_state(args[position]) for position in weights)
        if (found := built.get(key)) is None:
            # These keep their memory, so no other weights can come to have its address.
            frozen = {position: args[position].detach() for position in weights}
            try:
                found = built[key] = compile_graph(module, frozen, builder).forward, frozen
            except MissingToolError:
                raise
            except Error as error:
                raise _Refused(error) from None
            for oldest in list(built)[:-MOST_FROZEN]:
                built.pop(oldest, None)
        return found[0](*args)

    return run


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`options` are those of `nestegg.compile`, and `freeze`. Backward passes run eagerly."""
    require_extra("torch")
    from ._fx import decompositions

    rest = {"threads": torch.get_num_threads(), **(options or {})}
    if rest.get("out_params") or rest.get("donate"):
        raise TypeError("`out_params` and `donate` are not for torch.compile")
    freezes, cache = rest.pop("freeze", False), rest.pop("cache", True)
    progress = rest.pop("progress", None)
    builder = Builder(Flags.of(rest), cache, progress)
    # Tracing may change the graph, which the fallback needs as it is.
    eager = GraphModule(graph, copy.deepcopy(graph.graph)).forward
    chosen: Callable[..., Any] = aot_autograd(
        fw_compiler=lambda module, _: make_boxed_func(
            _forward(module, _weights() if freezes else [], builder)
        ),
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
