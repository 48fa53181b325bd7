"""Metadata and debug information. `Module.add_metadata` and its kin make these."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._constants import Constant, NamedValue, Value, _escape_string
from dropforge.ir._utils import _StrCaching, _StringReferenceCaching, require, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from dropforge.ir.module import Module


_METADATA = types.MetaDataType()


class _Metadata(NamedValue):
    """Compares by `_content`."""

    def __init__(self, parent: Module, name: str) -> None:
        self.parent = parent
        self.type = _METADATA
        self._name = parent.scope.register(name, True)

    def _content(self) -> Any:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, type(self)) and self._content() == other._content()
        )

    def __hash__(self) -> int:
        return hash(self._content())


class MetaDataString(_Metadata):
    def __init__(self, parent: Module, string: str) -> None:
        _Metadata.__init__(self, parent, "")
        self.string = string

    def _content(self) -> str:
        return self.string

    def descr(self, buf: list[str]) -> None:
        buf.append(self.get_reference() + "\n")

    def _get_reference(self) -> str:
        return f'!"{_escape_string(self.string)}"'

    _to_string = _get_reference


class MetaDataArgument(_StrCaching, _StringReferenceCaching, Value):
    """An ordinary value, passed where a callee takes metadata. `IRBuilder.call` makes these."""

    def __init__(self, value: Value) -> None:
        require(isinstance(value, Value), "only a value can be wrapped as metadata")
        require(not isinstance(value.type, types.MetaDataType), "this is metadata already")
        self.type = _METADATA
        self.wrapped_value = value

    def _get_reference(self) -> str:
        return typed(self.wrapped_value)

    _to_string = _get_reference


class NamedMetaData:
    def __init__(self, parent: Module) -> None:
        self.parent = parent
        self.operands: list[Value] = []

    def add(self, md: Value) -> None:
        self.operands.append(md)


class _Node(_Metadata):
    name_prefix = "!"

    def __init__(self, parent: Module, operands: Iterable[Any], name: str) -> None:
        _Metadata.__init__(self, parent, name)
        self.operands = tuple(operands)
        parent.metadata.append(self)

    def _get_reference(self) -> str:
        return self.name_prefix + self._name

    def __hash__(self) -> int:
        # Without descending into other nodes, so that a deep graph costs no more than a flat one.
        return hash(tuple(map(_shallow, self.operands)))


def _shallow(operand: Any) -> Any:
    content = operand[1] if isinstance(operand, tuple) else operand
    return None if isinstance(content, _Node) else content


def _element_text(element: Value) -> str:
    if not isinstance(element.type, types.MetaDataType):
        return typed(element)
    is_null = isinstance(element, Constant) and element.constant is None
    return "null" if is_null else element.get_reference()


class MDValue(_Node):
    """A tuple of values."""

    def __init__(self, parent: Module, values: Iterable[Value], name: str) -> None:
        super().__init__(parent, values, name)

    def _content(self) -> Any:
        return self.operands

    def descr(self, buf: list[str]) -> None:
        buf.append(f"!{{ {', '.join(map(_element_text, self.operands))} }}\n")


class DIToken:
    """A word that is written bare in debug information, such as `DW_LANG_Python`."""

    def __init__(self, value: str) -> None:
        self.value = value


def _field_text(field: Any) -> str:
    match field:
        case None:
            return "null"
        case bool():
            return str(field).lower()
        case DIToken():
            return field.value
        case str():
            return f'"{_escape_string(field)}"'
        case int() | Constant():
            return str(field)
        case NamedValue():
            return field.get_reference()
    raise TypeError(f"invalid operand type for debug info: {field!r}")


class DIValue(_Node):
    """A node of debug information. Its operands are pairs of a field's name and its value."""

    def __init__(
        self,
        parent: Module,
        is_distinct: bool,
        kind: str,
        operands: Iterable[tuple[str, Any]],
        name: str,
    ) -> None:
        super().__init__(parent, operands, name)
        self.is_distinct = is_distinct
        self.kind = kind

    def _content(self) -> Any:
        return self.is_distinct, self.kind, self.operands

    def descr(self, buf: list[str]) -> None:
        fields = ", ".join([f"{name}: {_field_text(field)}" for name, field in self.operands])
        buf.append(f"{'distinct ' if self.is_distinct else ''}!{self.kind}({fields})\n")
