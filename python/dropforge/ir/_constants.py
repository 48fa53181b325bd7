"""Values that belong to no function or module, and the base of all values."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._utils import (
    Picklable,
    _StrCaching,
    _StringReferenceCaching,
    native,
    require,
    typed,
    typed_list,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Self

_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_escape_string = native.escaped


class Value:
    """The base of all values."""

    type: Any
    get_reference: Callable[..., str]

    def __repr__(self) -> str:
        return f"<ir.{type(self).__name__} type='{self.type}' ...>"


class _Undefined:
    """`Constant(typ, Undefined)` is `undef`."""

    def __new__(cls) -> Self:
        return Undefined  # type: ignore[return-value]

    def __reduce__(self) -> str:
        return "Undefined"


class _Poison:
    """`Constant(typ, Poison)` is `poison`."""

    def __reduce__(self) -> str:
        return "Poison"


Undefined: _Undefined = object.__new__(_Undefined)
Poison = _Poison()


def _check_same_type(lhs: Any, rhs: Any) -> None:
    if lhs.type != rhs.type:
        raise ValueError(f"Operands must be the same type, got ({lhs.type}, {rhs.type})")


def _binary(opname: str) -> Callable[[Any, Value], FormattedConstant]:
    def method(lhs: Any, rhs: Value) -> FormattedConstant:
        _check_same_type(lhs, rhs)
        return FormattedConstant(lhs.type, f"{opname} ({typed_list([lhs, rhs])})")

    return method


def _comparison(opname: str, prefix: str) -> Callable[[Any, str, Value], FormattedConstant]:
    def method(self: Any, cmpop: str, other: Value) -> FormattedConstant:
        if cmpop not in _COMPARISONS:
            raise ValueError(f"invalid comparison {cmpop!r} for {opname}")
        _check_same_type(self, other)
        is_signless = opname == "icmp" and cmpop in ("==", "!=")
        predicate = ("" if is_signless else prefix) + _COMPARISONS[cmpop]
        text = f"{opname} {predicate} ({typed_list([self, other])})"
        return FormattedConstant(types.IntType(1), text)

    return method


def _converted(opname: str, value: Any, typ: types.Type) -> Any:
    if typ == value.type:
        return value
    return FormattedConstant(typ, f"{opname} ({typed(value)} to {typ})")


def _cast(opname: str) -> Callable[[Any, types.Type], Any]:
    return lambda self, typ: _converted(opname, self, typ)


class _ConstOpMixin:
    """Constant expressions. The methods of `Constant` also work unbound, on a global."""

    type: Any

    add, sub, mul = _binary("add"), _binary("sub"), _binary("mul")
    udiv, sdiv, urem, srem = _binary("udiv"), _binary("sdiv"), _binary("urem"), _binary("srem")
    shl, lshr, ashr = _binary("shl"), _binary("lshr"), _binary("ashr")
    and_, or_, xor = _binary("and"), _binary("or"), _binary("xor")
    fadd, fsub, fmul = _binary("fadd"), _binary("fsub"), _binary("fmul")
    fdiv, frem = _binary("fdiv"), _binary("frem")

    icmp_signed, icmp_unsigned = _comparison("icmp", "s"), _comparison("icmp", "u")
    fcmp_ordered, fcmp_unordered = _comparison("fcmp", "o"), _comparison("fcmp", "u")

    trunc, zext, sext, bitcast = _cast("trunc"), _cast("zext"), _cast("sext"), _cast("bitcast")
    fptrunc, fptoui, fptosi = _cast("fptrunc"), _cast("fptoui"), _cast("fptosi")
    fpext, uitofp, sitofp = _cast("fpext"), _cast("uitofp"), _cast("sitofp")

    def not_(self) -> FormattedConstant:
        return self.xor(Constant(self.type, -1))

    def neg(self: Any) -> FormattedConstant:
        return Constant(self.type, 0).sub(self)

    def fneg(self) -> FormattedConstant:
        return FormattedConstant(self.type, f"fneg ({typed(self)})")

    def ptrtoint(self, typ: types.Type) -> Any:
        if not isinstance(self.type, types.PointerType):
            raise TypeError(f"can only call ptrtoint() on pointer type, not '{self.type}'")
        if not isinstance(typ, types.IntType):
            raise TypeError(f"can only ptrtoint() to integer type, not '{typ}'")
        return _converted("ptrtoint", self, typ)

    def inttoptr(self, typ: types.Type) -> Any:
        if not isinstance(self.type, types.IntType):
            raise TypeError(f"can only call inttoptr() on integer constants, not '{self.type}'")
        if not isinstance(typ, types.PointerType):
            raise TypeError(f"can only inttoptr() to pointer type, not '{typ}'")
        return _converted("inttoptr", self, typ)

    def gep(self, indices: Sequence[Value]) -> FormattedConstant:
        if not isinstance(self.type, types.PointerType):
            raise TypeError(f"can only call gep() on pointer constants, not '{self.type}'")
        member: Any = self.type
        for index in indices:
            member = member.gep(index)
        text = f"getelementptr ({self.type.pointee}, {typed(self)}, {typed_list(indices)})"
        return FormattedConstant(member.as_pointer(self.type.addrspace), text)


class Constant(
    native.Constant, Picklable, _StrCaching, _StringReferenceCaching, _ConstOpMixin, Value
):
    """Holds a number, a sequence of members, a bytearray, None for zero, Undefined or Poison."""

    _fields = ("type", "constant")

    @classmethod
    def literal_array(cls, elems: Sequence[Value]) -> Self:
        if len(elems) == 0:
            raise ValueError("need at least one element")
        if any(member.type != elems[0].type for member in elems):
            raise TypeError("all elements must have the same type")
        return cls(types.ArrayType(elems[0].type, len(elems)), elems)

    @classmethod
    def literal_struct(cls, elems: Sequence[Value], packed: bool = False) -> Self:
        return cls(types.LiteralStructType([member.type for member in elems], packed), elems)

    @property
    def addrspace(self) -> int:
        if not isinstance(self.type, types.PointerType):
            raise TypeError("Only pointer constant have address spaces")
        return self.type.addrspace

    def __repr__(self) -> str:
        return f"<ir.Constant type='{self.type}' value={self.constant!r}>"


class FormattedConstant(Constant):
    """A constant that is given as text."""

    def __init__(self, typ: types.Type, constant: str) -> None:
        require(isinstance(constant, str), "a formatted constant is a string")
        super().__init__(typ, constant)
        self.constant = constant  # A vector type would have made lanes of it.

    def _get_reference(self) -> str:
        return str(self.constant)

    _to_string = _get_reference


class NamedValue(_StrCaching, _StringReferenceCaching, Value):
    """A value with a name in its parent's scope. A subclass supplies `descr`."""

    name_prefix = "%"
    deduplicate_name = True
    _name: str

    def __init__(self, parent: Any, type: types.Type, name: str) -> None:
        require(parent is not None, "a named value needs a parent")
        require(isinstance(type, types.Type), "a value needs a type")
        self.parent = parent
        self.type = type
        self.name = name

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = self.parent.scope.register(name, self.deduplicate_name)

    def descr(self, buf: list[str]) -> None:
        """Appends the text of the definition, without the name, to `buf`."""
        raise NotImplementedError

    def _to_string(self) -> str:
        pieces = [] if isinstance(self.type, types.VoidType) else [self.get_reference(), " = "]
        self.descr(pieces)
        return "".join(pieces).rstrip()

    def _get_reference(self) -> str:
        return self.name_prefix + native.quoted(self.name)

    def __repr__(self) -> str:
        return f"<ir.{type(self).__name__} {self.name!r} of type '{self.type}'>"

    @property
    def function_type(self) -> types.FunctionType:
        """What calling the value calls."""
        called = self.type.pointee if isinstance(self.type, types.PointerType) else self.type
        if not isinstance(called, types.FunctionType):
            raise TypeError(f"Not a function: {self.type}")
        return called
