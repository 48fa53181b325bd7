"""Instructions. A constructor makes one that is in no block yet; `IRBuilder` also inserts it."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._atomics import AtomicRMW, CmpXchg, Fence, LoadAtomicInstr, StoreAtomicInstr
from dropforge.ir._attributes import CallInstrAttributes, FastMathFlags
from dropforge.ir._calls import (
    CallInstr,
    CatchClause,
    FilterClause,
    InlineAsm,
    InvokeInstr,
    LandingPadInstr,
    TailMarkerOptions,
    _LandingPadClause,
)
from dropforge.ir._instruction import (
    _VOID,
    Instruction,
    _operand,
    _operand_list,
    _operand_pairs,
    _WithSetting,
)
from dropforge.ir._utils import native, require, typed, typed_list
from dropforge.ir.values import Block, Constant, Undefined, Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Sequence
    from typing import Any, ClassVar

# fmt: off
__all__ = [
    "AllocaInstr", "AtomicRMW", "Branch", "CallInstr", "CallInstrAttributes", "CastInstr",
    "CatchClause", "CmpXchg", "Comment", "CompareInstr", "ConditionalBranch", "ExtractElement",
    "ExtractValue", "FCMPInstr", "FastMathFlags", "Fence", "FilterClause", "GEPInstr", "ICMPInstr",
    "IndirectBranch", "InlineAsm", "InsertElement", "InsertValue", "Instruction", "InvokeInstr",
    "LandingPadInstr", "LoadAtomicInstr", "LoadInstr", "PhiInstr", "PredictableInstr", "Resume",
    "Ret", "SelectInstr", "ShuffleVector", "StoreAtomicInstr", "StoreInstr", "SwitchInstr",
    "TailMarkerOptions", "Terminator", "Unreachable", "VAArg", "_LandingPadClause",
]
# fmt: on

# Terminators.


class Terminator(Instruction):
    _form = "Branch"

    def __init__(self, parent: Block, opname: str, operands: Iterable[Value]) -> None:
        super().__init__(parent, _VOID, opname, operands)


class PredictableInstr(Instruction):
    def set_weights(self, weights: Iterable[int]) -> None:
        """How likely each successor is, relative to the others."""
        self.set_metadata("prof", self.module._branch_weights(tuple(weights)))


class Ret(Terminator):
    _form = "Ret"

    def __init__(self, parent: Block, opname: str, return_value: Value | None = None) -> None:
        super().__init__(parent, opname, [] if return_value is None else [return_value])

    @property
    def return_value(self) -> Value | None:
        return next(iter(self._operands()), None)


class Branch(Terminator):
    pass


class Resume(Terminator):
    pass


class ConditionalBranch(PredictableInstr, Terminator):
    _form = "ConditionalBranch"


class IndirectBranch(PredictableInstr, Terminator):
    _shown = slice(1)
    address = _operand(0)
    destinations = _operand_list(1)

    def __init__(self, parent: Block, opname: str, addr: Value) -> None:
        super().__init__(parent, opname, [addr])

    def add_destination(self, block: Block) -> None:
        require(isinstance(block, Block), "expected a block")
        self.destinations.append(block)

    def descr(self, buf: list[str]) -> None:
        operands = f"{typed(self.address)}, [{typed_list(self.destinations)}]"
        buf.append(f"indirectbr {operands}  {self._stringify_metadata(True)}\n")


class SwitchInstr(PredictableInstr, Terminator):
    _form = "SwitchInstr"
    _shown = slice(1)
    value = _operand(0)
    default = _operand(1)
    cases = _operand_pairs(2)

    def __init__(self, parent: Block, opname: str, val: Value, default: Block) -> None:
        super().__init__(parent, opname, [val, default])

    add_case = native.Local._add_case


class Unreachable(Instruction):
    _form = "Unreachable"
    _is_fixed = True

    def __init__(self, parent: Block) -> None:
        super().__init__(parent, _VOID, "unreachable", ())


# Scalars.


class SelectInstr(Instruction):
    _form = "SelectInstr"
    cond, lhs, rhs = _operand(0), _operand(1), _operand(2)

    def __init__(
        self,
        parent: Block,
        cond: Value,
        lhs: Value,
        rhs: Value,
        name: str = "",
        flags: Sequence[str] = (),
    ) -> None:
        require(lhs.type == rhs.type, "the choices of a select must have one type")
        super().__init__(parent, lhs.type, "select", [cond, lhs, rhs], name, flags)


class CompareInstr(Instruction):
    _form = "FCMPInstr"
    OPNAME = "invalid-compare"
    VALID_OP: ClassVar[Collection[str]] = frozenset()
    VALID_FLAG: ClassVar[Collection[str]] = frozenset()
    op: str = native.Local._predicate

    def __init__(
        self,
        parent: Block,
        op: str,
        lhs: Value,
        rhs: Value,
        name: str = "",
        flags: Sequence[str] = (),
    ) -> None:
        if op not in self.VALID_OP:
            raise ValueError(f"invalid comparison {op!r} for {self.OPNAME}")
        for flag in flags:
            if flag not in self.VALID_FLAG:
                raise ValueError(f"invalid flag {flag!r} for {self.OPNAME}")
        super().__init__(parent, native.comparison_type(lhs), self.OPNAME, [lhs, rhs], name, flags)
        self.op = op


_ORDERS = ("lt", "le", "gt", "ge")


class ICMPInstr(CompareInstr):
    _form = "ICMPInstr"
    OPNAME = "icmp"
    VALID_OP = frozenset(["eq", "ne", *(sign + order for sign in "su" for order in _ORDERS)])


class FCMPInstr(CompareInstr):
    OPNAME = "fcmp"
    VALID_OP = frozenset(["false", "true", "ord", "uno"]).union(
        kind + relation for kind in "ou" for relation in ("eq", "ne", *_ORDERS)
    )
    VALID_FLAG = FastMathFlags._known


class CastInstr(Instruction):
    _form = "CastInstr"

    def __init__(self, parent: Block, op: str, val: Value, typ: types.Type, name: str = "") -> None:
        super().__init__(parent, typ, op, [val], name)


class PhiInstr(Instruction):
    _form = "PhiInstr"
    _shown = slice(0)
    _is_fixed = True
    incomings = _operand_pairs(0)

    def __init__(
        self, parent: Block, typ: types.Type, name: str, flags: Sequence[str] = ()
    ) -> None:
        super().__init__(parent, typ, "phi", (), name, flags)

    add_incoming = native.Local._append_pair


# Memory.


class LoadInstr(_WithSetting):
    _form = "LoadInstr"
    align: int | None = native.Local._setting

    def __init__(
        self, parent: Block, ptr: Value, name: str = "", typ: types.Type | None = None
    ) -> None:
        typ = native.loaded_type(ptr, "Load") if typ is None else typ
        super().__init__(parent, typ, "load", [ptr], name)


class StoreInstr(_WithSetting):
    _form = "StoreInstr"
    align: int | None = native.Local._setting

    def __init__(self, parent: Block, val: Value, ptr: Value) -> None:
        super().__init__(parent, _VOID, "store", [val, ptr])


class AllocaInstr(_WithSetting):
    _form = "AllocaInstr"
    allocated_type: Any = native.Local._setting
    align: int | None = None

    def __init__(self, parent: Block, typ: types.Type, count: Value | None, name: str) -> None:
        super().__init__(parent, typ.as_pointer(), "alloca", [count or None], name)
        self.allocated_type = typ

    @property
    def operands(self) -> Any:
        return () if self._operands() == [None] else self._view(self._shown)

    @operands.setter
    def operands(self, operands: Iterable[Any]) -> None:
        self._reshape("alloca", list(operands) or [None])


class GEPInstr(_WithSetting):
    _form = "GEPInstr"
    source_etype: Any = native.Local._setting
    inbounds: bool = native.Local._inbounds
    pointer = _operand(0)
    indices = _operand_list(1)

    def __init__(
        self,
        parent: Block,
        ptr: Value,
        indices: Sequence[Value],
        inbounds: bool,
        name: str,
        source_etype: types.Type | None = None,
    ) -> None:
        typ, source = native.element_address(ptr, indices, source_etype)
        super().__init__(parent, typ, "getelementptr", [ptr, *indices], name)
        self.source_etype = source
        self.inbounds = inbounds


# Vectors and aggregates.


def _check_lane(vector: Value, index: Value) -> None:
    if not isinstance(vector.type, types.VectorType):
        raise TypeError("vector needs to be of VectorType.")
    if not isinstance(index.type, types.IntType):
        raise TypeError("index needs to be of IntType.")


class ExtractElement(Instruction):
    _form = "ExtractElement"

    def __init__(self, parent: Block, vector: Value, index: Value, name: str = "") -> None:
        _check_lane(vector, index)
        super().__init__(parent, vector.type.element, "extractelement", [vector, index], name)


class InsertElement(Instruction):
    _form = "InsertElement"

    def __init__(
        self, parent: Block, vector: Value, value: Value, index: Value, name: str = ""
    ) -> None:
        _check_lane(vector, index)
        if value.type != vector.type.element:
            raise TypeError(f"value needs to be of type {vector.type.element} not {value.type}.")
        super().__init__(parent, vector.type, "insertelement", [vector, value, index], name)


class ShuffleVector(Instruction):
    _form = "ShuffleVector"

    def __init__(
        self, parent: Block, vector1: Value, vector2: Any, mask: Constant, name: str = ""
    ) -> None:
        source = vector1.type
        if not isinstance(source, types.VectorType):
            raise TypeError("vector1 needs to be of VectorType.")
        lanes = range(source.count if vector2 is Undefined else 2 * source.count)
        if vector2 is Undefined:
            vector2 = source(Undefined)
        if vector2.type != source:
            raise TypeError("vector2 needs to be Undefined or of the same type as vector1.")
        is_vector = isinstance(mask, Constant) and isinstance(mask.type, types.VectorType)
        if not is_vector or mask.type.element != types.IntType(32):
            raise TypeError("mask needs to be a constant i32 vector.")
        if any(lane.constant not in lanes for lane in mask.constant):
            raise IndexError(f"mask values need to be in {lanes}")
        typ = types.VectorType(source.element, mask.type.count)
        super().__init__(parent, typ, "shufflevector", [vector1, vector2, mask], name)


class _MemberAccess(_WithSetting):
    aggregate = _operand(0)

    @property
    def indices(self) -> list[int]:
        path = self._setting
        if not isinstance(path, list):
            path = self._setting = [path] if isinstance(path, int) else list(path)
        return path

    @indices.setter
    def indices(self, indices: Sequence[int]) -> None:
        self._setting = indices


class ExtractValue(_MemberAccess):
    _form = "ExtractValue"

    def __init__(self, parent: Block, agg: Value, indices: Sequence[int], name: str = "") -> None:
        super().__init__(parent, native.member_type(agg, indices), "extractvalue", [agg], name)
        self.indices = indices


class InsertValue(_MemberAccess):
    _form = "InsertValue"
    value = _operand(1)

    def __init__(
        self, parent: Block, agg: Value, elem: Value, indices: Sequence[int], name: str = ""
    ) -> None:
        native.member_type(agg, indices, elem)
        super().__init__(parent, agg.type, "insertvalue", [agg, elem], name)
        self.indices = indices


# These supply their own text.


class VAArg(Instruction):
    def __init__(self, parent: Block, va_list: Value, typ: types.Type, name: str = "") -> None:
        if not isinstance(va_list.type, types.PointerType):
            raise TypeError(f"va_arg needs a pointer to the list, not {va_list.type}")
        super().__init__(parent, typ, "va_arg", [va_list], name)

    def descr(self, buf: list[str]) -> None:
        operands = f"{typed_list(self.operands)}, {self.type}"
        buf.append(f"va_arg {operands}{self._stringify_metadata(True)}\n")


class Comment(Instruction):
    _is_fixed = True

    def __init__(self, parent: Block, text: str) -> None:
        super().__init__(parent, _VOID, ";", ())
        require("\n" not in text, "Comment cannot contain new line")
        self.text = text

    def descr(self, buf: list[str]) -> None:
        buf.append(f"; {self.text}")
