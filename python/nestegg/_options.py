"""The optimiser's options, and the flags that they become."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

from ._errors import Error

# A file, or what it would hold.
PathOrText = str | os.PathLike[str]
TARGETS = ("host", "avx2", "avx512", "neon", "vulkan", "sm_80", "sm_90", "sm_90a")


class Options(TypedDict, total=False):
    """The flags of `nestegg opt`, which docs/optimising.md describes."""

    fast_math: bool
    threads: int
    target: str | os.PathLike[str] | Mapping[str, Any]
    schedule: str | os.PathLike[str] | Mapping[str, Any]
    objective: Literal["time", "memory"]
    typical_size: int | Mapping[str, int]
    rules: PathOrText | Sequence[PathOrText]
    without: str | Sequence[str]
    no_rules: bool
    donate: bool
    out_params: bool
    unroll: int
    pipeline: int
    max_stack: int
    max_nodes: int
    max_iterations: int
    max_seconds: int


def is_path(source: PathOrText) -> bool:
    """Programs and rules have parentheses, and the names of files seldom do."""
    return not isinstance(source, str) or os.path.isfile(source) or not set(source) & set("(\n{")


def read(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None


def switches(values: Mapping[str, object]) -> list[str]:
    """`None` and `False` leave a flag out."""
    flags = {f"--{name.replace('_', '-')}": value for name, value in values.items()}
    given = {flag: value for flag, value in flags.items() if not (value is None or value is False)}
    return [flag if value is True else f"{flag}={value}" for flag, value in given.items()]


@dataclass
class Flags:
    """Holds the contents of the files that it names, so a build and its key see the same."""

    words: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Flags":
        flags = cls()
        for name, value in sorted(options.items()):
            if name not in Options.__annotations__:
                known = ", ".join(Options.__annotations__)
                raise TypeError(f"there is no option `{name}`; the optimiser's are {known}")
            if value is None:
                continue
            if name == "typical_size" and isinstance(value, Mapping):
                value = [f"{dimension}={size}" for dimension, size in value.items()]
            for item in value if isinstance(value, list | tuple) else [value]:
                flags.words += switches({name: flags._spelled(name, item)})
        return flags

    def _spelled(self, option: str, value: Any) -> object:  # noqa: ANN401
        if option == "rules":
            return self.hold(value, "rules.egg")
        if option == "schedule" or (option == "target" and value not in TARGETS):
            is_parsed = isinstance(value, Mapping)
            return self.hold(json.dumps(dict(value)) if is_parsed else value, f"{option}.json")
        return value

    def hold(self, source: PathOrText, name: str) -> str:
        """Returns the name of the copy. Messages show it, so a file keeps its own."""
        if is_path(source):
            name, content = Path(source).name, read(source)
        else:
            content = str(source).encode()
        name = f"./{len(self.files) + 1}/{name}"
        self.files[name] = content
        return name

    def written_in(self, folder: Path) -> list[str]:
        """The words, for a command that runs in the folder."""
        for name, content in self.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        return self.words
