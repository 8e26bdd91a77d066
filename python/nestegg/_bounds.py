"""Checks the indices that come from data, as in an embedding. torch-mlir trusts most of them."""

from iree.compiler import ir
from iree.compiler.dialects import arith, cf, tensor

MESSAGE = "an index is out of bounds"


def _depends_on_data(index: ir.Value) -> bool:
    seen, pending = set(), [index]
    while pending:
        value = pending.pop()
        if isinstance(value.owner, ir.Block):
            if value.owner.owner.operation.name != "scf.for":
                return True
        elif (op := value.owner.operation).name == "tensor.extract":
            return True
        elif op.name != "tensor.dim" and value not in seen:
            seen.add(value)
            pending += op.operands
    return False


def _check(extract: ir.Operation) -> None:
    table, *indices = extract.operands
    with ir.InsertionPoint(extract), extract.location:
        for dim, index in enumerate(indices):
            if _depends_on_data(index):
                size = tensor.dim(table, arith.constant(index.type, dim))
                cf.assert_(arith.cmpi(arith.CmpIPredicate.ult, index, size), MESSAGE)


def check_indices(module: ir.Operation) -> None:
    extracts = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if op.name == "tensor.extract":
            extracts.append(op)
        return ir.WalkResult.ADVANCE

    module.walk(visit)
    for extract in extracts:
        _check(extract)
