"""Finds the op on which torch-mlir crashes, since it cannot say so itself."""

import multiprocessing
import os
import signal
import sys
from bisect import bisect_left
from collections.abc import Callable

from iree.compiler import ir

from ._errors import as_command

RANKED_TENSOR = "!torch.vtensor<["


def status_of(job: Callable[[], None]) -> int:
    """Runs the job as a command, in a copy of this process. A signal's status is negative."""

    def command() -> None:
        with as_command():
            job()

    child = multiprocessing.get_context("fork").Process(target=command, daemon=True)
    child.start()
    # An orderly exit stops the child too.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    child.join()
    signal.signal(signal.SIGTERM, earlier)
    return child.exitcode or 0


def _cut(function: ir.Operation, count: int) -> None:
    """Leaves the first ops, and returns all their tensors so that none is dead."""
    body = function.regions[0].blocks[0]
    ops = list(body)
    for op in reversed(ops[count:]):
        op.erase()
    results = (it for op in ops[:count] for it in op.results)
    tensors = [it for it in results if str(it.type).startswith(RANKED_TENSOR)]
    with function.context, function.location, ir.InsertionPoint(body):
        ir.Operation.create("func.return", operands=tensors)
        kind = ir.FunctionType.get(body.arguments.types, [it.type for it in tensors])
        function.attributes["function_type"] = ir.TypeAttr.get(kind)


def culprit(module: ir.Operation, lower: Callable[[], None]) -> ir.Location | None:
    """Of the first op with which the module's function makes `lower` crash."""
    function = module.regions[0].blocks[0].operations[0].operation
    ops = list(function.regions[0].blocks[0])[:-1]

    def crashes(last: int) -> bool:
        def attempt() -> None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
            _cut(function, last + 1)
            lower()

        return status_of(attempt) < 0

    first = bisect_left(range(len(ops)), True, key=crashes)
    return ops[first].location if first < len(ops) else None
