"""What the modules of dropforge.ir share.

Importing `typing`, `functools` or `contextlib` would take longer than importing this package, so
it does without them.
"""

from __future__ import annotations

from _collections_abc import MutableSequence

from dropforge._native import ir as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from functools import cached_property as lazy
    from typing import Any
else:

    class lazy:  # noqa: N801
        """An attribute that is made when it is first read, as by `functools.cached_property`."""

        def __init__(self, make):
            self.make = make

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.make.__name__, self.make(instance))


__all__ = ["DuplicatedNameError", "ListView", "NameScope", "Picklable", "lazy", "native"]

NameScope = native.NameScope
typed, typed_list = native.typed, native.typed_list


class DuplicatedNameError(NameError):
    """A global or a struct type has been given a name that is taken."""


def require(holds: object, message: str) -> None:
    """Raises what llvmlite's `assert` statements do, also under `python -O`."""
    if not holds:
        raise AssertionError(message)


class Picklable:
    """Lets every protocol pickle a class with a C++ base, whose own fields are `_fields`."""

    _fields: tuple[str, ...] = ()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return object.__reduce_ex__(self, 2)

    def __getstate__(self) -> Any:
        return None, vars(self) | {name: getattr(self, name) for name in self._fields}


class PicklableOwner(Picklable):
    """A module or a global. Older pickles hold its fields among its other attributes."""

    def __setstate__(self, state: Any) -> None:
        for part in state if isinstance(state, tuple) else [state]:
            for name, value in (part or {}).items():
                setattr(self, name, value)


class _StrCaching:
    """Subclasses supply `_to_string`. Nothing is cached, so that later edits show."""

    def _to_string(self) -> str:
        raise NotImplementedError

    def _clear_string_cache(self) -> None:
        pass

    def __str__(self) -> str:
        return self._to_string()


class _StringReferenceCaching:
    """Subclasses supply `_get_reference`."""

    def _get_reference(self) -> str:
        raise NotImplementedError

    def get_reference(self) -> str:
        """The text of the value where it is an operand, without its type."""
        return self._get_reference()


class _HasMetadata:
    @lazy
    def metadata(self) -> dict[str, Any]:
        return {}

    def set_metadata(self, name: str, node: Any) -> None:
        """Attaches `node` as `!name`."""
        self.metadata[name] = node

    def _stringify_metadata(self, leading_comma: bool = False) -> str:
        text = native.attachments_text(vars(self).get("metadata"), ", ")
        return text if leading_comma else text[2:]


class ListView(MutableSequence["Any"]):
    """A list that is stored in the IR: `read` gives a copy, and `write` replaces the whole."""

    def __init__(self, read: Callable[[], list[Any]], write: Callable[[list[Any]], None]) -> None:
        self.copy = read
        self._write = write

    def _edit(self, method: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
        items = self.copy()
        method(items, *arguments, **keywords)
        self._write(items)

    def __len__(self) -> int:
        return len(self.copy())

    def __iter__(self) -> Iterator[Any]:
        return iter(self.copy())

    def __getitem__(self, index: Any) -> Any:
        return self.copy()[index]

    def __setitem__(self, index: Any, item: Any) -> None:
        self._edit(list.__setitem__, index, item)

    def __delitem__(self, index: Any) -> None:
        self._edit(list.__delitem__, index)

    def insert(self, index: int, value: Any) -> None:
        self._edit(list.insert, index, value)

    def reverse(self) -> None:
        self._edit(list.reverse)

    def sort(self, **keywords: Any) -> None:
        self._edit(list.sort, **keywords)

    def __eq__(self, other: object) -> bool:
        return self.copy() == other

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Any]) -> list[Any]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(self.copy())

    def __reduce__(self) -> Any:
        return list, (self.copy(),)
