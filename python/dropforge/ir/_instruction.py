"""The base of all instructions, and attributes that are views of an instruction's operands."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._utils import ListView, _HasMetadata, lazy, require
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


def _operand_list(part: slice) -> Any:
    def write(self: Instruction, values: Iterable[Value]) -> None:
        self._view(part)[:] = values

    return property(lambda self: self._view(part), write)


def _operand_pairs(start: int) -> Any:
    """The operands from `start` on, as a list of (value, block)."""

    def write(self: Instruction, pairs: Iterable[tuple[Value, Block]]) -> None:
        self._view(slice(start, None))[:] = [operand for pair in pairs for operand in pair]

    def read(self: Instruction) -> list[tuple[Value, Block]]:
        operands = self._operands()
        return list(zip(operands[start::2], operands[start + 1 :: 2], strict=True))

    return property(lambda self: ListView(lambda: read(self), lambda new: write(self, new)), write)


class Instruction(_Local, _HasMetadata):
    """Arithmetic, and the base of all instructions. A subclass may supply its own `descr`."""

    _form = "Instruction"
    # Which operands of the record `operands` shows, and whether as a tuple.
    _shown = slice(None)
    _is_fixed = False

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

    def _view(self, part: slice) -> ListView:
        def write(values: list[Any]) -> None:
            operands = self._operands()
            operands[part] = values
            self._reshape(self.opname, operands)

        return ListView(lambda: self._operands()[part], write)

    @property
    def opname(self) -> str:
        return self._spelled_opname

    @opname.setter
    def opname(self, opname: str) -> None:
        self._reshape(opname, self._operands())

    @property
    def operands(self) -> Any:
        view = self._view(self._shown)
        is_binary = type(self) is Instruction and len(view) == 2
        return tuple(view) if self._is_fixed or is_binary else view

    @operands.setter
    def operands(self, operands: Iterable[Any]) -> None:
        self._view(self._shown)[:] = operands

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
