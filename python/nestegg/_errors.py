"""What the package raises and warns of."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """A program, an option or the environment was refused."""


class MissingToolError(Error):
    """Something is not installed. The message says how to get it."""


class RunError(Error, RuntimeError):
    """A compiled function failed, as on sizes that disagree or an index out of bounds."""


class NesteggWarning(UserWarning):
    """The result is right, but may be slower than it could be."""


class FallbackWarning(NesteggWarning):
    """`torch.compile` runs a graph eagerly, because nestegg refused it."""


def require_extra(extra: str) -> None:
    """Each extra is the library of its name, and IREE's compiler."""
    for module in (extra, "iree", "iree.compiler"):
        if importlib.util.find_spec(module) is None:
            raise MissingToolError(f"{module} is not installed: pip install 'nestegg[{extra}]'")


@contextmanager
def as_command() -> Iterator[None]:
    """Ends the process as the `nestegg` program ends on a refusal."""
    try:
        yield
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
