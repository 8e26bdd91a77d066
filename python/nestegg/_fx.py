"""Compiles a functional graph of PyTorch's ATen ops."""

import io
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import xxhash
from iree.compiler.extras.fx_importer import FxImporter
from torch.fx import Graph, GraphModule, Node

from . import _sizes
from ._arrays import as_tensor
from ._build import Builder
from ._errors import Error
from ._processes import importer
from ._progress import Progress

aten = torch.ops.aten


@dataclass(frozen=True)
class Imported:
    """A graph in torch-mlir's dialect, with its frozen weights."""

    bytecode: bytes
    steps: int = 1

    @classmethod
    def of(cls, module: GraphModule) -> "Imported":
        fx_importer, file = FxImporter(), io.BytesIO()
        try:
            function = fx_importer.import_stateless_graph(module.graph, func_name="forward")
        except Exception as error:
            # It raises many kinds, assertions among them.
            raise Error(f"the graph is not supported: {str(error)[:300]}") from error
        # PyTorch has already told the sizes that are 1, and so broadcast, from all others.
        _sizes.assume_no_run_time_broadcast(function)
        _sizes.annotate(function, map(_dims, module.graph.find_nodes(op="placeholder")))
        fx_importer.module_op.write_bytecode(file)
        return cls(file.getvalue())

    def digest(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.bytecode)

    def as_mlir(self, folder: Path, name: str, progress: Progress) -> str:
        progress.start("importing the graph")
        (folder / "torch.mlirbc").write_bytes(self.bytecode)
        importer("_linalg", folder / "torch.mlirbc", folder / name)
        return name


def _is_tensor(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.Tensor)


def _computes_tensors(node: Node) -> bool:
    if node.op != "call_function" or getattr(node.target, "is_view", False):
        return False
    if node.target is operator.getitem:
        return _computes_tensors(node.args[0])
    return _is_tensor(node) or isinstance(node.meta.get("val"), list | tuple)


def _reached(roots: Iterable[Node], passes: Callable[[Node], bool]) -> set[Node]:
    found, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.all_input_nodes if passes(node) else []
    return found


def _name(node: Node) -> str:
    """Of the op that the user called, if this one is only a part of it."""
    original = node.meta.get("original_aten", node.target)
    return str(node.target) if original == node.target else f"{original} ({node.target})"


def _refuse_unsupported(node: Node) -> None:
    if _is_tensor(node) and (node.meta["val"].device.type != "cpu" or node.meta["val"].is_sparse):
        raise Error(f"{node.name} is not a dense tensor on the CPU")
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        raise Error(f"the op {_name(node)} is not supported: it holds a graph")
    if isinstance(node.target, torch._ops.OpOverload):
        if node.target._schema.is_mutable:
            raise Error(f"the op {_name(node)} is not supported: it changes its argument")
        if torch.Tag.nondeterministic_seeded in node.target.tags:
            raise Error(f"the op {_name(node)} is not supported: it draws random numbers")


def _hint(size: Any) -> int:  # noqa: ANN401
    return int((size.node.hint or 0) if isinstance(size, torch.SymInt) else size)


def _dims(node: Node) -> list[tuple[str, int]]:
    """The size that a dimension had when it was traced is taken for its typical one."""
    shape = node.meta["val"].shape if _is_tensor(node) else []
    return [("", 0) if _is_fixed(size) else (str(size), _hint(size)) for size in shape]


def _is_fixed(size: Any) -> bool:  # noqa: ANN401
    return not isinstance(size, torch.SymInt) or bool(size.node.expr.is_number)


def _storage_order(node: Node) -> list[int]:
    strides = [_hint(stride) for stride in node.meta["val"].stride()]
    return sorted(range(len(strides)), key=lambda dim: -strides[dim])


def _emit(graph: Graph, op: Any, *args: Any, value: object) -> Node:  # noqa: ANN401
    node = graph.call_function(op, args)
    node.meta["val"] = value
    return node


def _kernel(
    module: GraphModule, results: Sequence[Node], frozen: Mapping[Node, torch.Tensor]
) -> tuple[GraphModule, list[Node]]:
    """The graph that gives these in the order of their storage, and the inputs that it takes."""
    graph, constants = Graph(), {}
    needed = _reached(results, lambda _: True)
    nodes = [node for node in module.graph.nodes if node in needed]
    inputs = [node for node in nodes if node.op == "placeholder" and node not in frozen]
    # An integer that is a size of a tensor is read from that, so the optimiser sees them equal.
    sizes = {
        size.node.expr: (node, dim)
        for node in filter(_is_tensor, reversed(inputs))
        for dim, size in enumerate(node.meta["val"].shape)
        if isinstance(size, torch.SymInt)
    }
    integers = [node for node in inputs if isinstance(node.meta["val"], torch.SymInt)]
    read = {it: sizes[expr] for it in integers if (expr := it.meta["val"].node.expr) in sizes}
    copies = {node: graph.node_copy(node) for node in inputs if node not in read}
    passed = list(copies)
    for node, (tensor, dim) in read.items():
        copies[node] = _emit(graph, aten.sym_size.int, copies[tensor], dim, value=node.meta["val"])
    for node in (node for node in nodes if node not in copies):
        if node.op == "call_function":
            copies[node] = graph.node_copy(node, copies.__getitem__)
            # The importer makes the op's location of this, and errors show that.
            copies[node].meta["stack_trace"] = f'File "{_name(node)}", line 0,'
        else:
            held = frozen[node] if node in frozen else operator.attrgetter(node.target)(module)
            constants[node.name], copies[node] = held.detach(), graph.get_attr(node.name)
            copies[node].meta["val"] = node.meta.get("val")

    def stored(node: Node) -> Node:
        order = _storage_order(node)
        if order == sorted(order):
            return copies[node]
        value = node.meta["val"].permute(order)
        return _emit(graph, aten.permute.default, copies[node], order, value=value)

    graph.output([stored(node) for node in results])
    return GraphModule(constants, graph), passed


def compile_graph(
    module: GraphModule, frozen: Mapping[int, torch.Tensor], builder: Builder
) -> GraphModule:
    """`frozen` has the values of some inputs, by position. The result still takes them all.

    Views of what it returns are left to PyTorch, so each has eager's strides and aliases.
    """
    nodes = list(module.graph.nodes)
    placeholders = [node for node in nodes if node.op == "placeholder"]
    for node in nodes:
        _refuse_unsupported(node)
    # Tracing has settled what this one asserts.
    is_due = [it for it in nodes if it.is_impure() and "_assert_tensor_meta" not in str(it.target)]
    outer = _reached(is_due, lambda node: not _computes_tensors(node))
    results = [node for node in nodes if node in outer and _computes_tensors(node)]
    if not results:
        return module
    kernel, passed = _kernel(module, results, {placeholders[n]: it for n, it in frozen.items()})
    function = builder.build(Imported.of(kernel))
    orders = [_storage_order(node) for node in results]
    inverses = [sorted(range(len(order)), key=order.__getitem__) for order in orders]
    function._rename(map(_described, passed), map(_described, results))

    def run(*values: object) -> list[torch.Tensor]:
        arrays = zip(function._call(values), inverses, strict=True)
        return [as_tensor(array.transpose(inverse)) for array, inverse in arrays]

    graph = Graph()
    copies = {node: graph.node_copy(node) for node in placeholders}
    call = graph.call_function(run, tuple(copies[node] for node in passed))
    for position, node in enumerate(results):
        copies[node] = graph.call_function(operator.getitem, (call, position))
    for node in (node for node in nodes if node in outer and node not in copies):
        copies[node] = graph.node_copy(node, copies.__getitem__)
    return GraphModule(module, graph)


def _described(node: Node) -> list[str]:
    value = node.meta["val"]
    scalars = {torch.SymFloat: "float64", torch.SymBool: "bool"}
    dtype = value.dtype if _is_tensor(node) else scalars.get(type(value), "int64")
    return [node.name, str(dtype).removeprefix("torch.")]
