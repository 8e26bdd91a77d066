"""Calls a library's functions. docs/libraries.md states the convention."""

import ctypes
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._arrays import BFLOAT16, DType, View, adopt, as_tensor, is_tensor, view_of
from ._errors import RunError

# `None` where it is known only at run time.
Sizes = tuple[int | None, ...]
OUT_OF_MEMORY = 4
NAMED_TYPES = {
    "i1": "bool",
    "index": "int64",
    "bf16": BFLOAT16.name,
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


def _dtype(element: str) -> DType:
    kinds = {"f": "float", "i": "int", "si": "int", "ui": "uint"}
    sized = re.sub(r"^(f|i|si|ui)(?=\d)", lambda kind: kinds[kind[0]], element)
    return np.dtype(NAMED_TYPES.get(element, sized))


@functools.cache
def _scalar_type(dtype: DType) -> Any:  # noqa: ANN401
    if dtype.kind == "c":
        # C passes a complex number as it does this pair.
        part = _scalar_type(np.finfo(dtype).dtype)
        return type("Complex", (ctypes.Structure,), {"_fields_": [("re", part), ("im", part)]})
    is_half = dtype in (np.dtype(np.float16), BFLOAT16)
    return ctypes.c_uint16 if is_half else np.ctypeslib.as_ctypes_type(dtype)


def _fit(stated: Sizes, given: Sequence[int]) -> bool:
    return len(stated) == len(given) and all(
        size is None or size == other for size, other in zip(stated, given, strict=True)
    )


def _spelled(sizes: Sequence[int | None]) -> str:
    return "(" + ", ".join("?" if size is None else str(size) for size in sizes) + ")"


@dataclass(frozen=True)
class Parameter:
    """An argument or a result of a compiled function."""

    name: str
    dtype: DType
    # `None` for a scalar.
    shape: Sizes | None
    role: Literal["read", "given_up", "written", "returned"]
    # Of a strided memref: the offset, then the strides.
    layout: Sizes | None = None
    # MLIR's `i8` is as much `uint8` as `int8`.
    is_signless: bool = False

    @classmethod
    def _from_json(cls, stated: Mapping[str, Any]) -> "Parameter":
        element, shape, layout = stated["element"], stated["shape"], stated["layout"]
        return cls(
            stated["name"],
            _dtype(element),
            None if shape is None else tuple(shape),
            stated["role"],
            layout and (layout["offset"], *layout["strides"]),
            element in ("i8", "i16", "i32", "i64"),
        )

    def _checked(self, value: object) -> View:
        try:
            view = view_of(value, self.dtype)
        except TypeError as error:
            raise TypeError(f"{self.name} {error}") from None
        if view.dtype is None or (
            view.dtype != self.dtype and not (self.is_signless and view.dtype == f"u{self.dtype}")
        ):
            raise TypeError(f"{self.name} must be {self.dtype}, not {view.owner.dtype}")
        if view.shape != self.shape and not _fit(self.shape or (), view.shape):
            wanted, given = _spelled(self.shape or ()), _spelled(view.shape)
            raise ValueError(f"{self.name} must have the shape {wanted}, not {given}")
        return view

    def _lies_right(self, view: View) -> bool:
        if view.address % self.dtype.alignment:
            return False
        if self.layout is None or 0 in view.shape:
            return view.is_row_major
        strides = view.strides()
        return strides is not None and all(
            stated in (None, given) or size == 1
            for stated, given, size in zip(self.layout[1:], strides, view.shape, strict=True)
        )

    def _passed(self, value: object, kept: list[View]) -> list[object]:
        """Its parameters in C. `kept` holds their memory during the call."""
        view = self._checked(value)
        if self.shape is None:
            return [_scalar_type(self.dtype).from_buffer_copy(_bytes_of(view, self.dtype))]
        if not (self._lies_right(view) and (view.is_writable or self.role == "read")):
            if self.role == "written" and not view.is_writable:
                raise ValueError(f"{self.name} is written, so it must be a writable array")
            if self.role == "written" or not self._lies_right(view := view.copy()):
                order = f"have the strides {_spelled(self.layout[1:])}" if self.layout else None
                raise ValueError(f"{self.name} must be aligned, and {order or 'C-contiguous'}")
        kept.append(view)
        address, stated, given = view.address, self.shape, view.shape
        if self.layout is not None:
            address -= (self.layout[0] or 0) * self.dtype.itemsize
            stated, given = stated + self.layout, (*given, 0, *(view.strides() or given))
        numbers = [number for known, number in zip(stated, given, strict=True) if known is None]
        return [ctypes.c_void_p(address), *map(ctypes.c_int64, numbers)]

    def _places(self) -> list[Any]:
        """Where the library puts it, as a result."""
        if self.shape is None:
            return [_scalar_type(self.dtype)()]
        return [ctypes.c_void_p(), *(ctypes.c_int64() for size in self.shape if size is None)]

    def _taken(self, places: list[Any]) -> NDArray[Any]:
        if self.shape is None:
            return np.ndarray((), self.dtype, places[0])
        address, *sizes = (place.value for place in places)
        shape = [sizes.pop(0) if size is None else size for size in self.shape]
        return adopt(address, shape, self.dtype)


def _bytes_of(view: View, dtype: DType) -> bytes:
    if not view.address:
        raise ValueError("a scalar has no memory")
    return ctypes.string_at(view.address, dtype.itemsize)


class Function:
    """A compiled function. Any number of threads may call it at once.

    It takes its `inputs` in order or by name, and returns a list of its `outputs`:
    tensors if any input is a PyTorch tensor, and NumPy arrays otherwise.
    """

    def __init__(self, library: ctypes.CDLL, last_error: str, prototype: Mapping[str, Any]) -> None:
        parameters = [Parameter._from_json(stated) for stated in prototype["parameters"]]
        self.name: str = prototype["name"]
        self.inputs = [it for it in parameters if it.role != "returned"]
        self.outputs = [it for it in parameters if it.role == "returned"]
        self._entry, self._last_error = library[prototype["symbol"]], library[last_error]
        self._last_error.restype = ctypes.c_char_p

    def _rename(self, inputs: Iterable[Sequence[str]], outputs: Iterable[Sequence[str]]) -> None:
        """Gives each the name and the dtype that it had in a model. Importers drop signedness."""
        parameters = [
            replace(parameter, name=name, dtype=np.dtype(dtype), is_signless=False)
            for parameter, (name, dtype) in zip(
                self.inputs + self.outputs, [*inputs, *outputs], strict=True
            )
        ]
        self.inputs, self.outputs = parameters[: len(self.inputs)], parameters[len(self.inputs) :]

    def __repr__(self) -> str:
        def listed(parameters: list[Parameter]) -> str:
            shapes = ["" if it.shape is None else _spelled(it.shape) for it in parameters]
            pairs = zip(parameters, shapes, strict=True)
            return ", ".join(f"{it.name}: {it.dtype}{shape}" for it, shape in pairs)

        return f"<nestegg.Function {self.name}({listed(self.inputs)}) -> [{listed(self.outputs)}]>"

    def _in_order(self, given: Sequence[object], named: Mapping[str, object]) -> Sequence[object]:
        rest = [parameter.name for parameter in self.inputs[len(given) :]]
        if len(given) > len(self.inputs) or named.keys() != set(rest):
            wanted = ", ".join(parameter.name for parameter in self.inputs) or "nothing"
            got = ", ".join([f"{len(given)} by position", *named])
            raise TypeError(f"{self.name} takes {wanted}; it was given {got}")
        return [*given, *(named[name] for name in rest)]

    def _call(self, values: Sequence[object]) -> list[NDArray[Any]]:
        kept: list[View] = []
        passed = []
        for parameter, value in zip(self.inputs, values, strict=True):
            passed += parameter._passed(value, kept)
        places = [output._places() for output in self.outputs]
        status = self._entry(*passed, *(ctypes.byref(it) for each in places for it in each))
        if status != 0:
            message = self._last_error().decode(errors="replace")
            raise (MemoryError if status == OUT_OF_MEMORY else RunError)(message)
        return [output._taken(each) for output, each in zip(self.outputs, places, strict=True)]

    def __call__(self, /, *given: object, **named: object) -> list[Any]:
        values = self._in_order(given, named)
        results = self._call(values)
        return list(map(as_tensor, results)) if any(map(is_tensor, values)) else results
