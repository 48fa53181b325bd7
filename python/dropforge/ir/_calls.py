"""Calls, and the landing pads that they unwind to."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._attributes import ArgumentAttributes, CallInstrAttributes, FastMathFlags
from dropforge.ir._instruction import Instruction, _operand, _WithSetting
from dropforge.ir._utils import lazy, native, require, typed
from dropforge.ir.values import Block, Constant, Function, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any, ClassVar

TailMarkerOptions = frozenset(["tail", "musttail", "notail"])


class CallInstr(_WithSetting):
    _form = "CallInstr"
    tail = ""
    cconv: str | None = native.Local._setting
    callee = called_function = _operand(0)

    def __init__(
        self,
        parent: Block,
        func: Any,
        args: Sequence[Value],
        name: str = "",
        cconv: str | None = None,
        tail: bool | str | None = None,
        fastmath: Iterable[str] = (),
        attrs: Iterable[str] = (),
        arg_attrs: Mapping[int, Iterable[str]] | None = None,
    ) -> None:
        if tail:
            self.tail = tail if isinstance(tail, str) and tail in TailMarkerOptions else "tail"
        if fastmath:
            self.fastmath = FastMathFlags(fastmath)
        if attrs:
            self.attributes = CallInstrAttributes(attrs)
        for index, words in (arg_attrs or {}).items():
            if not 0 <= index < len(args):
                raise ValueError(f"Invalid argument index {index}")
            self.arg_attributes[index] = ArgumentAttributes(words)
        operands = native.call_operands(func, args)
        super().__init__(parent, func.function_type.return_type, "call", operands, name)
        inherits = cconv is None and isinstance(func, Function)
        self.cconv = func.calling_convention if inherits else cconv

    @lazy
    def fastmath(self) -> FastMathFlags:
        return FastMathFlags()

    @lazy
    def attributes(self) -> CallInstrAttributes:
        return CallInstrAttributes()

    @lazy
    def arg_attributes(self) -> dict[int, ArgumentAttributes]:
        return {}

    @lazy
    def return_attributes(self) -> ArgumentAttributes:
        return ArgumentAttributes()

    @property
    def args(self) -> list[Any]:
        return self._operands()[1:]

    def replace_callee(self, newfunc: Any) -> None:
        if newfunc.function_type != self.callee.function_type:
            raise TypeError("New function has incompatible type")
        self.callee = newfunc


class InvokeInstr(CallInstr):
    def __init__(
        self,
        parent: Block,
        func: Any,
        args: Sequence[Value],
        normal_to: Block,
        unwind_to: Block,
        name: str = "",
        cconv: str | None = None,
        fastmath: Iterable[str] = (),
        attrs: Iterable[str] = (),
        arg_attrs: Mapping[int, Iterable[str]] | None = None,
    ) -> None:
        require(isinstance(normal_to, Block) and isinstance(unwind_to, Block), "expected blocks")
        super().__init__(parent, func, args, name, cconv, False, fastmath, attrs, arg_attrs)
        self.opname = "invoke"
        self.normal_to = normal_to
        self.unwind_to = unwind_to

    def descr(self, buf: list[str]) -> None:
        edges = f"to {typed(self.normal_to)} unwind {typed(self.unwind_to)}"
        buf.append(f"{self._describe_call()}\n      {edges}{self._stringify_metadata(True)}\n")


class InlineAsm:
    """A callee."""

    def __init__(
        self, ftype: types.FunctionType, asm: str, constraint: str, side_effect: bool = False
    ) -> None:
        self.type = ftype.return_type
        self.function_type = ftype
        self.asm = asm
        self.constraint = constraint
        self.side_effect = side_effect

    def descr(self, buf: list[str]) -> None:
        effect = "sideeffect" if self.side_effect else ""
        buf.append(f'asm {effect} "{self.asm}", "{self.constraint}"')

    def get_reference(self) -> str:
        pieces: list[str] = []
        self.descr(pieces)
        return "".join(pieces)

    def __str__(self) -> str:
        return typed(self)


class _LandingPadClause:
    kind: ClassVar[str]

    def __init__(self, value: Value) -> None:
        self.value = value

    def __str__(self) -> str:
        return f"{self.kind} {typed(self.value)}"


class CatchClause(_LandingPadClause):
    kind = "catch"


class FilterClause(_LandingPadClause):
    kind = "filter"

    def __init__(self, value: Constant) -> None:
        is_array = isinstance(value, Constant) and isinstance(value.type, types.ArrayType)
        require(is_array, "a filter is a constant array")
        super().__init__(value)


class LandingPadInstr(Instruction):
    def __init__(
        self, parent: Block, typ: types.Type, name: str = "", cleanup: bool = False
    ) -> None:
        super().__init__(parent, typ, "landingpad", [], name)
        self.cleanup = cleanup
        self.clauses: list[_LandingPadClause] = []

    def add_clause(self, clause: _LandingPadClause) -> None:
        require(isinstance(clause, _LandingPadClause), "expected a catch or filter clause")
        self.clauses.append(clause)

    def descr(self, buf: list[str]) -> None:
        clauses = "".join([f"\n      {clause}" for clause in self.clauses])
        buf.append(f"landingpad {self.type}{' cleanup' if self.cleanup else ''}{clauses}\n")
