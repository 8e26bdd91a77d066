"""Builds a program into a library, or finds that in the cache, and loads it."""

import ctypes
import functools
import importlib.metadata
import json
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from . import _cache
from ._errors import Error
from ._library import Function
from ._options import Flags
from ._processes import executable, nestegg, scratch
from ._programs import Program
from ._progress import Progress

LIBRARY, INTERFACE = "libmodel.so", "interface.json"
# The lines of /proc/cpuinfo that say what the processor is, on x86-64 and on Arm.
PROCESSOR = re.compile(r"^(?:model|model name|flags|Features|CPU part)\s*:.*", re.MULTILINE)


@functools.cache
def _installation() -> str:
    """The processor, and the code on this side that a library depends on."""
    sources = [_cache.file_digest(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    found = (importlib.metadata.distributions(name=it) for it in ("iree-base-compiler", "onnx"))
    versions = [package.version for packages in found for package in packages]
    description = Path("/proc/cpuinfo")
    lines = PROCESSOR.findall(description.read_text() if description.exists() else "")
    return _cache.digest(sources, versions, platform.machine(), sorted(set(lines)))


def _load(library: Path) -> ctypes.CDLL:
    # conda's NumPy and PyTorch have LLVM's OpenMP runtime under another name, and the second copy
    # to start would abort the process. They share no state, so this is safe; scikit-learn does it.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    try:
        return ctypes.CDLL(str(library))
    except OSError as error:
        raise Error(f"cannot load the library: {error}") from None


@dataclass(frozen=True)
class Builder:
    flags: Flags
    cache: _cache.Cache = True
    progress: bool | None = None

    def _key(self, contents: str) -> str:
        # The target has the cores that this process may use, and so the default of `threads`.
        optimiser = _cache.file_digest(executable()), nestegg("target").output
        return _cache.digest(contents, self.flags, optimiser, _installation())

    def build(self, program: Program, function: str | None = None) -> Function:
        contents = program.digest()

        def make(entry: Path) -> None:
            with scratch() as folder, Progress(program.steps + 1, self.progress).running() as bar:
                source = program.as_mlir(folder, "program.mlir", bar)
                bar.start("optimising and compiling")
                flags = [f"--output={entry / LIBRARY}", "--json", *self.flags.written_in(folder)]
                (entry / INTERFACE).write_text(
                    nestegg("build", source, *flags, folder=folder).output
                )
            if program.digest() != contents:
                raise Error("the program changed while it was being built")

        with _cache.entry(self.cache, self._key(contents), [LIBRARY, INTERFACE], make) as entry:
            library = _load(entry / LIBRARY)
            interface = json.loads((entry / INTERFACE).read_text())
        prototypes = {prototype["name"]: prototype for prototype in interface["functions"]}
        if function is None and len(prototypes) == 1:
            [function] = prototypes
        if function not in prototypes:
            raise Error(f"`function` must name one of the public ones: {', '.join(prototypes)}")
        return Function(library, interface["last_error"], prototypes[function])
