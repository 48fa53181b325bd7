"""Atomic accesses and fences. Each supplies its own text."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._instruction import _VOID, Instruction
from dropforge.ir._utils import native, typed_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dropforge.ir.values import Block, Value


class LoadAtomicInstr(Instruction):
    def __init__(
        self,
        parent: Block,
        ptr: Value,
        ordering: str,
        align: int,
        name: str = "",
        typ: types.Type | None = None,
    ) -> None:
        typ = native.loaded_type(ptr, "Load atomic") if typ is None else typ
        super().__init__(parent, typ, "load atomic", [ptr], name)
        self.ordering = ordering
        self.align = align

    def descr(self, buf: list[str]) -> None:
        access = f"{typed_list(self.operands)} {self.ordering}, align {self.align}"
        buf.append(f"load atomic {self.type}, {access}{self._stringify_metadata(True)}\n")


class StoreAtomicInstr(Instruction):
    def __init__(self, parent: Block, val: Value, ptr: Value, ordering: str, align: int) -> None:
        super().__init__(parent, _VOID, "store atomic", [val, ptr])
        self.ordering = ordering
        self.align = align

    def descr(self, buf: list[str]) -> None:
        access = f"{typed_list(self.operands)} {self.ordering}, align {self.align}"
        buf.append(f"store atomic {access}{self._stringify_metadata(True)}\n")


class AtomicRMW(Instruction):
    _is_fixed = True

    def __init__(
        self, parent: Block, op: str, ptr: Value, val: Value, ordering: str, name: str
    ) -> None:
        super().__init__(parent, val.type, "atomicrmw", [ptr, val], name)
        self.operation = op
        self.ordering = ordering

    def descr(self, buf: list[str]) -> None:
        access = f"{self.operation} {typed_list(self.operands)} {self.ordering}"
        buf.append(f"atomicrmw {access} {self._stringify_metadata(True)}\n")


class CmpXchg(Instruction):
    _is_fixed = True

    def __init__(
        self,
        parent: Block,
        ptr: Value,
        cmp: Value,
        val: Value,
        ordering: str,
        failordering: str,
        name: str,
    ) -> None:
        typ = types.LiteralStructType([val.type, types.IntType(1)])
        super().__init__(parent, typ, "cmpxchg", [ptr, cmp, val], name)
        self.ordering = ordering
        self.failordering = failordering

    def descr(self, buf: list[str]) -> None:
        access = f"{typed_list(self.operands)} {self.ordering} {self.failordering}"
        buf.append(f"cmpxchg {access} {self._stringify_metadata(True)}\n")


class Fence(Instruction):
    VALID_FENCE_ORDERINGS = frozenset(["acquire", "release", "acq_rel", "seq_cst"])
    _is_fixed = True

    def __init__(
        self, parent: Block, ordering: str, targetscope: str | None = None, name: str = ""
    ) -> None:
        super().__init__(parent, _VOID, "fence", (), name)
        if ordering not in self.VALID_FENCE_ORDERINGS:
            choices = ", ".join(sorted(self.VALID_FENCE_ORDERINGS))
            raise ValueError(f'Invalid fence ordering "{ordering}"! Should be one of {choices}.')
        self.ordering = ordering
        self.targetscope = targetscope

    def descr(self, buf: list[str]) -> None:
        scope = "" if self.targetscope is None else f'syncscope("{self.targetscope}") '
        buf.append(f"fence {scope}{self.ordering}\n")
