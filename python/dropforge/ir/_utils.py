"""What the modules of dropforge.ir share.

Importing `typing`, `functools` or `contextlib` would take longer than importing this package, so
it does without them.
"""

from __future__ import annotations

from dropforge._native import ir as native

TYPE_CHECKING = False
if TYPE_CHECKING:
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


__all__ = ["DuplicatedNameError", "NameScope", "Picklable", "lazy", "native"]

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
