"""`nestegg.compile` of a PyTorch module, through `torch.export`."""

import copy
import threading
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils import _pytree as pytree

from ._arrays import as_array, as_tensor
from ._build import Builder
from ._decompositions import decompositions
from ._errors import Error
from ._fx import compile_graph

# Takes the leaves of the arguments, and gives those of the result and its structure.
Flat = Callable[[list[Any]], tuple[list[Any], pytree.TreeSpec]]
# `torch.export` keeps global state.
_exporting = threading.RLock()


def _compile_exported(program: ExportedProgram, builder: Builder) -> Flat:
    with _exporting, warnings.catch_warnings():
        # Of PyTorch's own internals.
        warnings.simplefilter("ignore", FutureWarning)
        program = program.run_decompositions(decompositions())
    signature, state = program.graph_signature, program.state_dict | program.constants
    for spec in signature.output_specs:
        if spec.kind != OutputKind.USER_OUTPUT:
            raise Error(f"the module changes {spec.target}: call eval(), or use torch.compile")
    inputs = list(enumerate(signature.input_specs))
    frozen = {n: state[spec.target] for n, spec in inputs if spec.kind != InputKind.USER_INPUT}
    run = compile_graph(program.graph_module, frozen, builder).forward
    weights, structure = [it.detach() for it in frozen.values()], program.call_spec.out_spec
    return lambda leaves: (list(run(*weights, *leaves)), structure)


def _kind(leaf: object) -> Hashable:
    """Export takes the value of all but a tensor as fixed."""
    if isinstance(leaf, torch.Tensor):
        return leaf.dtype, leaf.shape, leaf.stride()
    return type(leaf).__name__, repr(leaf)


def _tensor(leaf: object) -> object:
    if isinstance(leaf, np.ndarray):
        # PyTorch has no read-only tensors and no negative strides.
        return as_tensor(np.require(leaf, requirements=["C", "A", "W"]))
    return leaf.detach() if isinstance(leaf, torch.Tensor) else leaf


class Compiled:
    """Is called as the module is, on tensors or NumPy arrays. It gives no gradients."""

    def __init__(self, build: Callable[[Any, Any], Flat]) -> None:
        self._build = build
        self._built: dict[Hashable, Flat] = {}

    def _prepare(self, leaves: list[Any], structure: pytree.TreeSpec) -> Flat:
        key = structure, *map(_kind, leaves)
        if key not in self._built:
            # Export would take two arguments that are one tensor to be so always.
            distinct = pytree.tree_map_only(torch.Tensor, torch.clone, leaves)
            self._built[key] = self._build(*pytree.tree_unflatten(distinct, structure))
        return self._built[key]

    def __call__(self, /, *args: object, **kwargs: object) -> Any:  # noqa: ANN401
        given, structure = pytree.tree_flatten((args, kwargs))
        leaves = [_tensor(leaf) for leaf in given]
        results, shape = self._prepare(leaves, structure)(leaves)
        kinds = {isinstance(it, np.ndarray) for it in given if hasattr(it, "shape")}
        if kinds == {True}:
            results = pytree.tree_map_only(torch.Tensor, as_array, results)
        return pytree.tree_unflatten(results, shape)


def _of_module(module: torch.nn.Module, builder: Builder) -> Compiled:
    # Shapes that are built later must see the same weights.
    module = copy.deepcopy(module)

    def build(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Flat:
        try:
            with _exporting, torch.no_grad():
                program = torch.export.export(module, args, kwargs)
        except Exception as error:
            raise Error(f"torch.export cannot trace the module: {error}") from error
        return _compile_exported(program, builder)

    return Compiled(build)


def _of_exported(program: ExportedProgram, builder: Builder) -> Compiled:
    run, checked = _compile_exported(program, builder), program.module()

    def check(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Flat:
        """The graph holds only for the sizes and values that export was told of."""
        if pytree.tree_structure((args, kwargs)) != program.call_spec.in_spec:
            raise TypeError("the arguments must be passed as they were to torch.export")
        try:
            with _exporting, torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
                checked(*args, **kwargs)
        except (AssertionError, RuntimeError) as error:
            raise ValueError(f"the program was not exported for these: {error}") from None
        return run

    return Compiled(check)


def compile_module(
    module: torch.nn.Module | ExportedProgram, example: object, builder: Builder
) -> Compiled:
    of = _of_exported if isinstance(module, ExportedProgram) else _of_module
    compiled = of(module, builder)
    if example is not None:
        args = tuple(example) if isinstance(example, tuple | list) else (example,)
        leaves, structure = pytree.tree_flatten((args, {}))
        compiled._prepare([_tensor(leaf) for leaf in leaves], structure)
    return compiled
