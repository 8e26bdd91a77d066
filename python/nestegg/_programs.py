"""The kinds of program that nestegg takes: what identifies each, and how it becomes MLIR."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypedDict

from . import _cache
from ._errors import Error, require_extra
from ._options import is_path
from ._processes import importer, scratch
from ._progress import Progress

if TYPE_CHECKING:
    import onnx

# A file of ONNX, MLIR or Loom; MLIR's or Loom's text; or a loaded ONNX model.
Source: TypeAlias = "str | os.PathLike[str] | onnx.ModelProto"
# By the name of a dimension, or of an input.
FixedSizes = Mapping[str, int | Sequence[int]]


class Program(Protocol):
    @property
    def steps(self) -> int:
        """How many `as_mlir` reports."""

    def digest(self) -> str: ...

    def as_mlir(self, folder: Path, name: str, progress: Progress) -> str | Path:
        """Writes it in the folder under that name, unless it is a file already."""


@dataclass(frozen=True)
class Text:
    text: str
    steps: int = 0

    def digest(self) -> str:
        return _cache.digest(self.text)

    def as_mlir(self, folder: Path, name: str, progress: Progress) -> str:
        (folder / name).write_text(self.text, "utf-8")
        return name


@dataclass(frozen=True)
class File:
    path: Path
    steps: int = 0

    def digest(self) -> str:
        # The library's messages name the file.
        return _cache.digest(self.path, _cache.file_digest(self.path))

    def as_mlir(self, folder: Path, name: str, progress: Progress) -> Path:
        return self.path


class Outline(TypedDict):
    """A name and a dtype for each input and output, and the files of the external weights."""

    inputs: list[list[str]]
    outputs: list[list[str]]
    files: list[str]


@dataclass(frozen=True)
class Onnx:
    path: Path
    sizes: list[str]
    outline: Outline
    steps: int = 1

    @classmethod
    def at(cls, path: Path, sizes: FixedSizes, cache: _cache.Cache) -> "Onnx":
        """The outline is cached too, since reading a model takes much longer than hashing it."""
        contents = _cache.file_digest(path)

        def make(entry: Path) -> None:
            require_extra("onnx")
            from ._onnx import outline

            (entry / "outline.json").write_text(json.dumps(outline(path)))
            if _cache.file_digest(path) != contents:
                raise Error(f"{path} changed while it was being read")

        with _cache.entry(cache, _cache.digest("outline", contents), ["outline.json"], make) as it:
            found = json.loads((it / "outline.json").read_text())
        shapes = {name: [it] if isinstance(it, int) else it for name, it in sorted(sizes.items())}
        flags = [f"--size={name}={'x'.join(map(str, shape))}" for name, shape in shapes.items()]
        return cls(path, flags, found)

    def digest(self) -> str:
        files = [self.path, *(self.path.parent / file for file in self.outline["files"])]
        return _cache.digest([_cache.file_digest(file) for file in files], self.sizes)

    def as_mlir(self, folder: Path, name: str, progress: Progress) -> str:
        progress.start(f"importing {self.path.name}")
        importer("import_onnx", self.path, "-o", folder / name, *self.sizes)
        return name


@contextmanager
def opened(source: Source, sizes: FixedSizes | None, cache: _cache.Cache) -> Iterator[Program]:
    if "onnx" in sys.modules and isinstance(source, sys.modules["onnx"].ModelProto):
        with scratch() as folder:
            (folder / "model.onnx").write_bytes(source.SerializeToString())
            yield Onnx.at(folder / "model.onnx", sizes or {}, cache)
    elif not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path, MLIR text or a model, not {type(source).__name__}")
    elif is_path(source) and Path(source).suffix.lower() == ".onnx":
        yield Onnx.at(Path(source).absolute(), sizes or {}, cache)
    elif sizes:
        raise TypeError("`sizes` is for ONNX models")
    else:
        yield File(Path(source).absolute()) if is_path(source) else Text(str(source))
