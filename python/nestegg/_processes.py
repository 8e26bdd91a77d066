"""Runs the `nestegg` program and the importers, and turns their messages into exceptions."""

import functools
import importlib.metadata
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ._errors import Error, MissingToolError, NesteggWarning

# As the program words it.
MISSING_TOOL = re.compile(r"\S+ 22 is not on PATH")


class Ended(NamedTuple):
    status: int
    output: str


@functools.cache
def _installed() -> Path | None:
    for package in importlib.metadata.distributions(name="nestegg"):
        for file in package.files or []:
            if file.name == "nestegg" and (path := Path(str(file.locate())).resolve()).is_file():
                return path
    return None


def executable() -> Path:
    """The program that `NESTEGG` names, or the one that was installed with this package."""
    found = shutil.which(os.environ.get("NESTEGG") or _installed() or "nestegg")
    if found is None:
        raise MissingToolError(
            "the nestegg program is missing: reinstall the package, or set NESTEGG to its path"
        )
    return Path(found).absolute()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="nestegg-") as folder:
        yield Path(folder)


def _run(
    name: str, command: list[str | Path], folder: Path | None, allowed: tuple[int, ...]
) -> Ended:
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            output, messages = process.communicate()
        except BaseException:
            # On this signal it removes its files and stops its tools, which SIGKILL would not.
            process.terminate()
            process.wait()
            raise
    if process.returncode < 0:
        cause = signal.strsignal(-process.returncode)
        raise Error(f"{name} crashed ({cause})\n{messages[:2000]}".strip())
    if process.returncode not in allowed or (process.returncode and not output):
        message = (messages or output).strip().removeprefix("error: ")
        raise (MissingToolError if MISSING_TOOL.match(message) else Error)(message)
    for warning in re.findall(r"^warning: (.*)", messages, re.MULTILINE):
        warnings.warn(warning, NesteggWarning, stacklevel=1)
    return Ended(process.returncode, output)


def nestegg(
    *words: str | Path, folder: Path | None = None, allowed: tuple[int, ...] = (0,)
) -> Ended:
    """Any status that is not allowed is an error."""
    return _run("nestegg", [executable(), *words], folder, allowed)


def importer(module: str, *words: str | Path) -> None:
    """In a process of its own, since torch-mlir aborts on some ops."""
    _run("the importer", [sys.executable, "-P", "-m", f"nestegg.{module}", *words], None, (0,))
