"""The base of every reference. The module has llvmlite's name, but there is no foreign library."""

from __future__ import annotations

TYPE_CHECKING = False  # Importing `typing` would take longer than all of this package.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, Self


def argument_error(message: str) -> Exception:
    """What llvmlite raises for a closed reference, or for an object that is no reference."""
    import ctypes

    return ctypes.ArgumentError(message)


class _Closed:
    """Stands in for the handle that closing has taken away, so that open ones need no check."""

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        raise argument_error(f"this {owner.__name__} is closed")


class ObjectRef:
    """Holds a native handle until it is closed. Whatever else shares the handle stays valid."""

    _handle: Any = _Closed()
    _closed = False

    def __init__(self, ptr: Any) -> None:
        if ptr is None:
            raise ValueError("NULL pointer")
        self._handle = ptr

    def close(self) -> None:
        self.detach()

    def detach(self) -> None:
        self._closed = True
        self.__dict__.pop("_handle", None)

    @property
    def closed(self) -> bool:
        return self._closed

    def __enter__(self) -> Self:
        if self._closed:
            raise RuntimeError(f"{type(self)} instance already closed")
        return self

    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        self.close()

    def __bool__(self) -> bool:
        return not self._closed

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be pickled or copied")


def handle_of(reference: object, kind: type[ObjectRef]) -> Any:
    if not isinstance(reference, kind):
        raise argument_error(f"expected a {kind.__name__}, got {type(reference).__name__}")
    return reference._handle


def address_from(address: Any) -> int:
    """Takes what ctypes would take for a `void *`."""
    if not isinstance(address, int):
        import ctypes

        if hasattr(address, "__index__"):
            address = address.__index__()
        address = ctypes.cast(address, ctypes.c_void_p).value or 0
    return int(address) & 0xFFFF_FFFF_FFFF_FFFF


def records_on_demand(module: str, *names: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for its enumerations and named tuples: see `_records`."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        import sys

        import dropforge.binding._records as records

        setattr(sys.modules[module], name, getattr(records, name))
        return getattr(records, name)

    return find


_lock_callbacks: list[tuple[Callable[[], object], Callable[[], object]]] = []


class _LongWork:
    """There is no global lock, but programs time the compiler by the callbacks of llvmlite's."""

    def __enter__(self) -> None:
        for begin, _ in _lock_callbacks:
            begin()

    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        for _, end in _lock_callbacks:
            end()


long_work = _LongWork()


def register_lock_callback(acq_fn: Callable[[], object], rel_fn: Callable[[], object]) -> None:
    """The functions are called before and after each run of passes and each compile."""
    _lock_callbacks.append((acq_fn, rel_fn))


def unregister_lock_callback(acq_fn: Callable[[], object], rel_fn: Callable[[], object]) -> None:
    _lock_callbacks.remove((acq_fn, rel_fn))
