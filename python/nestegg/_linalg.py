"""Lowers torch-mlir's dialect to linalg on tensors: `python -m nestegg._linalg IN.mlirbc OUT`."""

import re
import signal
import sys
from pathlib import Path
from typing import NoReturn

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from ._bounds import check_indices
from ._crashes import culprit, status_of
from ._errors import Error, as_command
from ._sizes import assert_equal_names

FROM_ONNX = "torch-onnx-to-torch-backend-pipeline"
FROM_FX = "torchdynamo-export-to-torch-backend-pipeline"
TO_LINALG = "torch-backend-to-linalg-on-tensors-backend-pipeline"
# What lowering may leave that nestegg does not compute: scans, sorts, scatters and attention.
FOREIGN = ("torch.", "torch_c.", "tm_tensor.", "sparse_tensor.")
CRASHES = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)


def _origin(location: ir.Location) -> str:
    """The importers name each location after the op in the model."""
    found = re.search(r'"((?:[^"\\]|\\.)*)"', str(location))
    return f"the op {found[1]}" if found else "an op"


def _refusal(error: ir.MLIRError) -> Error:
    if not error.error_diagnostics:
        return Error(str(error))
    first = error.error_diagnostics[0]
    return Error(
        f"{_origin(first.location)} is not supported: {first.message.partition(': %')[0][:300]}"
    )


def _refuse_leftovers(module: ir.Operation) -> None:
    left = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        # Random numbers come from a seed of the importer's own, and not from the framework's.
        if op.name.startswith(FOREIGN) or op.name == "ml_program.global_load":
            left.append(f"{_origin(op.location)} is not supported: it becomes `{op.name}`")
            return ir.WalkResult.INTERRUPT
        return ir.WalkResult.ADVANCE

    module.walk(visit)
    if left:
        raise Error(left[0])


def _lower(module: ir.Operation, front_end: str) -> None:
    try:
        module.verify()
        PassManager.parse(f"builtin.module({front_end},{TO_LINALG})", module.context).run(module)
    except ir.MLIRError as error:
        raise _refusal(error) from None
    _refuse_leftovers(module)
    check_indices(module)
    for op in module.regions[0].blocks[0]:
        if "arg_attrs" in op.attributes:
            assert_equal_names(op.operation)


def write_lowered(module: ir.Operation, front_end: str, output: Path | None) -> NoReturn:
    """Ends the process. The default output is the standard one."""

    def job() -> None:
        _lower(module, front_end)
        with output.open("wb") if output else sys.stdout.buffer as file:
            module.print(file=file, binary=True, assume_verified=True)

    # A copy of a process has none of its threads.
    module.context.enable_multithreading(False)
    status = status_of(job)
    if status >= 0:
        sys.exit(status)
    cause = signal.strsignal(-status)
    # A process that was killed, as for its memory, says nothing of an op.
    if -status in CRASHES and (place := culprit(module, lambda: _lower(module, front_end))):
        raise Error(f"{_origin(place)} is not supported: torch-mlir crashes on it ({cause})")
    raise Error(f"the importer crashed ({cause})")


def _main() -> None:
    source, output = map(Path, sys.argv[1:])
    module = ir.Module.parse(source.read_bytes(), ir.Context())
    write_lowered(module.operation, FROM_FX, output)


if __name__ == "__main__":
    with as_command():
        _main()
