"""`optimize`, `search`, `check` and `check_rules`, each a command of the program."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from ._errors import Error
from ._options import Flags, Options, PathOrText, switches
from ._processes import Ended, nestegg, scratch
from ._programs import FixedSizes, Source, opened
from ._progress import Progress


class Candidate(TypedDict):
    """docs/search.md explains these. `schedule` is for the option of that name."""

    model_rank: int
    predicted_seconds: float | None
    measured_seconds: float | None
    spread_seconds: float | None
    failure: str | None
    control: str | None
    peak_bytes: int | None
    registers: int
    code_ops: int
    copies: int
    cliffs: list[str]
    sha256: str
    schedule: dict[str, Any]


class Report(TypedDict):
    """What `nestegg search --json` prints. The best candidate comes first."""

    candidates: list[Candidate]
    cpu: str | None
    rank_correlation: float | None


@dataclass(frozen=True)
class Verdict:
    """True if no difference was found."""

    agrees: bool
    message: str
    # The folder with the counterexample.
    saved: Path | None = None

    def __bool__(self) -> bool:
        return self.agrees


def _run(
    command: Sequence[str],
    sources: Sequence[Source],
    flags: Flags,
    sizes: FixedSizes | None,
    progress: bool | None,
    allowed: tuple[int, ...] = (0,),
) -> Ended:
    """The programs' files follow the last word of the command."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        programs = [stack.enter_context(opened(source, sizes, False)) for source in sources]
        steps = 1 + sum(program.steps for program in programs)
        bar = stack.enter_context(Progress(steps, progress).running())
        names = ["program.mlir", "other.mlir"]
        files = [it.as_mlir(folder, name, bar) for it, name in zip(programs, names, strict=False)]
        bar.start(command[0])
        return nestegg(*command, *files, *flags.written_in(folder), folder=folder, allowed=allowed)


def _absolute(path: str | os.PathLike[str] | None) -> Path | None:
    return None if path is None else Path(path).absolute()


def optimize(
    program: Source,
    *,
    emit: Literal["tensor", "memref", "cf", "sexp"] = "cf",
    sizes: FixedSizes | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> str:
    """The optimised program as MLIR text, lowered as far as `emit`."""
    return _run(["opt", f"--emit={emit}"], [program], Flags.of(options), sizes, progress).output


def search(
    program: Source,
    *,
    top: int = 8,
    measure: bool = False,
    budget: float | None = None,
    function: str | None = None,
    max_memory: int | None = None,
    max_registers: int | None = None,
    report: str | os.PathLike[str] | None = None,
    sizes: FixedSizes | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Report:
    """The cheapest programs that really differ. `measure` times them, for `budget` seconds."""
    own: Mapping[str, object] = {
        "top": top,
        "measure": measure,
        "budget": budget,
        "function": function,
        "max_memory": max_memory,
        "max_registers": max_registers,
        "report": _absolute(report),
    }
    command = ["search", "--json", *switches(own)]
    found: Report = json.loads(_run(command, [program], Flags.of(options), sizes, progress).output)
    return found


def check(
    program: Source,
    other: "Source | None" = None,
    *,
    native: bool = False,
    cases: int | None = None,
    seed: int = 0,
    save: str | os.PathLike[str] | None = None,
    sizes: FixedSizes | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Verdict:
    """Looks for an input on which `other`, or else an optimised form, differs from the program."""
    own = {"native": native, "cases": cases, "seed": seed, "save": _absolute(save)}
    command = ["check", "--json", *switches(own)]
    sources = [program] if other is None else [program, other]
    ended = _run(command, sources, Flags.of(options), sizes, progress, allowed=(0, 1, 2))
    [found] = json.loads(ended.output)["checks"]
    if found["status"] == "unchecked":
        raise Error(found["message"])
    return Verdict(found["status"] == "agrees", found["message"], _absolute(found["saved"]))


def check_rules(
    rules: PathOrText,
    *,
    on: "Source | None" = None,
    generate: int = 200,
    seed: int = 0,
    save: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    fast_math: bool = False,
) -> Verdict:
    """Looks for a program that the rules change: their examples, generated ones, and `on`."""
    own = {"generate": generate, "seed": seed, "save": _absolute(save), "fast_math": fast_math}
    flags, sources = Flags(), [] if on is None else [on]
    command = ["rules", "check", flags.hold(rules, "rules.egg"), *switches(own)]
    ended = _run([*command, *["--on"] * len(sources)], sources, flags, None, progress, (0, 1))
    return Verdict(ended.status == 0, ended.output, None if ended.status == 0 else _absolute(save))
