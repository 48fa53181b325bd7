"""The base of all instructions, and attributes that are views of an instruction's operands."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._utils import _HasMetadata, lazy, native, require
from dropforge.ir._views import _OperandPairs, _Operands
from dropforge.ir.values import _Local

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from dropforge.ir.module import Module
    from dropforge.ir.values import Block, Function, Value

_VOID = types.VoidType()


def _operand(index: int) -> Any:
    """An attribute that is another name for an operand."""

    def write(self: Instruction, value: Value) -> None:
        self._view(slice(None))[index] = value

    return property(lambda self: self._operands()[index], write)


def _operand_list(start: int, view: type[_Operands] = _Operands) -> Any:
    """An attribute that is a list of the operands from `start` on."""
    part = slice(start, None)
    return property(
        lambda self: view(self, part), lambda self, items: view(self, part)._write(items)
    )


def _operand_pairs(start: int) -> Any:
    return _operand_list(start, _OperandPairs)


class Instruction(_Local, _HasMetadata):
    """Arithmetic, and the base of all instructions. A subclass may supply its own `descr`."""

    _form = "Instruction"
    _is_fixed = False  # Whether `operands` is a tuple, as it also is for binary arithmetic.
    opname: str = native.Local._spelled_opname
    operands: Any = native.Local._shown_operands

    def __init__(
        self,
        parent: Block,
        typ: types.Type,
        opname: str,
        operands: Iterable[Any],
        name: str = "",
        flags: Sequence[str] = (),
    ) -> None:
        self._create(parent, typ, name)
        require(isinstance(flags, tuple | list), "flags are a tuple or a list")
        self._reshape(opname, operands)
        if flags:
            self.flags = list(flags)

    def _view(self, part: slice) -> _Operands:
        return _Operands(self, part)

    @property
    def flags(self) -> list[str]:
        if not isinstance(self._setting, list):
            self._setting = list(self._setting or ())
        return self._setting

    @flags.setter
    def flags(self, flags: list[str]) -> None:
        self._setting = flags

    @property
    def function(self) -> Function:
        return self.parent.function  # type: ignore[no-any-return]

    @property
    def module(self) -> Module:
        return self.function.module

    def descr(self, buf: list[str]) -> None:
        buf.append(self._describe())

    def replace_usage(self, old: Value, new: Value) -> None:
        self._reshape(self.opname, [new if each is old else each for each in self._operands()])

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, opname {self.opname!r}, operands {self.operands!r}>"


class _WithSetting(Instruction):
    """Its record keeps something else where others keep flags."""

    @lazy
    def flags(self) -> list[str]:
        return []
