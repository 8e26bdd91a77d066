"""Tells the optimiser what a model says of its inputs' run-time sizes."""

from collections.abc import Iterable, Sequence

from iree.compiler import ir
from iree.compiler.dialects import arith, cf, tensor

NAMES, TYPICAL = "nestegg.dims", "nestegg.typical"


def annotate(function: ir.Operation, inputs: Iterable[Sequence[tuple[str, int]]]) -> None:
    """Each dimension has a name or "", and a typical size or 0."""
    attributes = []
    with function.context:
        for dims in inputs:
            names, sizes = [name for name, _ in dims], [size for _, size in dims]
            own = (
                {NAMES: ir.ArrayAttr.get(list(map(ir.StringAttr.get, names)))} if any(names) else {}
            )
            own |= {TYPICAL: ir.DenseI64ArrayAttr.get(sizes)} if any(sizes) else {}
            attributes.append(ir.DictAttr.get(own))
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(attributes)


def assume_no_run_time_broadcast(function: ir.Operation) -> None:
    """Otherwise torch-mlir tests each size for 1 at each element, which makes a gather of it.

    Its elementwise ops and its `Expand` fail on such a size either way.
    """
    function.attributes["torch.assume_strict_symbolic_shapes"] = ir.UnitAttr.get(function.context)


def assert_equal_names(function: ir.Operation) -> None:
    """Dimensions of one name have one size. Past the assertion the optimiser knows it."""
    entry = function.regions[0].blocks[0]
    first: dict[str, ir.Value] = {}
    with ir.InsertionPoint.at_block_begin(entry), function.location:
        for argument, own in zip(entry.arguments, function.attributes["arg_attrs"], strict=True):
            for dim, name in enumerate(own[NAMES] if NAMES in own else []):  # noqa: SIM401
                if name.value:
                    size = tensor.dim(argument, arith.constant(ir.IndexType.get(), dim))
                    if (other := first.setdefault(name.value, size)) is not size:
                        is_equal = arith.cmpi(arith.CmpIPredicate.eq, other, size)
                        cf.assert_(is_equal, f"the inputs disagree on the size {name.value}")
