"""Finds the memory of arrays and tensors, and wraps the memory that a library returns."""

import ctypes
import functools
import math
import sys
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch

DType = np.dtype[Any]
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)

_free = ctypes.CDLL(None).free
_free.argtypes, _free.restype = [ctypes.c_void_p], None


class View(NamedTuple):
    """An array's memory, which lives as long as `owner`."""

    owner: Any
    address: int
    dtype: DType | None
    shape: tuple[int, ...]
    is_row_major: bool
    is_writable: bool

    def strides(self) -> list[int] | None:
        """In elements, if they are whole."""
        if is_tensor(self.owner):
            return list(self.owner.stride())
        steps = [divmod(stride, self.owner.itemsize) for stride in self.owner.strides]
        return None if any(rest for _, rest in steps) else [step for step, _ in steps]

    def copy(self) -> "View":
        if is_tensor(self.owner):
            return _of_tensor(self.owner.detach().new_empty(self.shape).copy_(self.owner.detach()))
        return _of_array(self.owner.copy(order="C"))


def is_tensor(value: object) -> TypeGuard["torch.Tensor"]:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


@functools.cache
def dtype_of(dtype: "torch.dtype") -> DType | None:
    try:
        return np.dtype(str(dtype).removeprefix("torch."))
    except TypeError:
        return None


def _of_tensor(tensor: "torch.Tensor") -> View:
    if not tensor.is_cpu or tensor.layout is not sys.modules["torch"].strided or tensor.is_nested:
        raise TypeError(
            f"is a {tensor.layout} tensor on {tensor.device}, not a dense one on the CPU"
        )
    # These two flags change what the bytes mean.
    is_plain = not (tensor.is_neg() or tensor.is_conj())
    if not is_plain:
        tensor = tensor.resolve_neg().resolve_conj()
    dtype, shape = dtype_of(tensor.dtype), tuple(tensor.shape)
    return View(tensor, tensor.data_ptr(), dtype, shape, tensor.is_contiguous(), is_plain)


def _of_array(array: NDArray[Any], is_callers: bool = True) -> View:
    flags, address = array.flags, array.ctypes.data
    is_writable = flags.writeable and is_callers
    return View(array, address, array.dtype, array.shape, flags.c_contiguous, is_writable)


def converted(value: object, dtype: DType) -> NDArray[Any]:
    """Python's numbers have no width, so they take any type of their kind or a wider kind."""
    given = np.asarray(value).dtype.kind
    kind = "f" if dtype == BFLOAT16 else dtype.kind
    if kind not in {"b": "biufc", "i": "iufc", "u": "iufc", "f": "fc", "c": "c"}.get(given, ""):
        raise TypeError(f"must be {dtype}, and this {type(value).__name__} cannot be read as that")
    return np.asarray(value, dtype)


def view_of(value: Any, dtype: DType) -> View:  # noqa: ANN401
    """`dtype` is for values that have none of their own."""
    if isinstance(value, np.ndarray):
        return _of_array(value)
    if is_tensor(value):
        return _of_tensor(value)
    if isinstance(value, list | tuple | int | float | complex) and not hasattr(value, "dtype"):
        return _of_array(converted(value, dtype), is_callers=False)
    if hasattr(value, "__dlpack__"):
        return _of_array(np.from_dlpack(value))
    array = np.asarray(value)
    return _of_array(array, is_callers=not array.flags.owndata)


def adopt(address: int, shape: list[int], dtype: DType) -> NDArray[Any]:
    """An array over memory from `malloc`, which is freed with the last view of it."""
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    weakref.finalize(memory, _free, address).atexit = False
    return np.ndarray(shape, dtype, memoryview(memory))


def as_tensor(array: NDArray[Any]) -> "torch.Tensor":
    import torch

    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def as_array(tensor: "torch.Tensor") -> NDArray[Any]:
    import torch

    is_bfloat16 = tensor.dtype == torch.bfloat16
    array: NDArray[Any] = (tensor.view(torch.int16) if is_bfloat16 else tensor).numpy()
    return array.view(BFLOAT16) if is_bfloat16 else array
