"""Instructions. A constructor makes one that is in no block yet; `IRBuilder` also inserts it."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._attributes import ArgumentAttributes, CallInstrAttributes, FastMathFlags
from dropforge.ir._utils import ListView, _HasMetadata, lazy, native, require, typed, typed_list
from dropforge.ir.values import Block, Constant, Function, MetaDataString, Undefined, Value, _Local

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping, Sequence
    from typing import Any, ClassVar

    from dropforge.ir.module import Module

TailMarkerOptions = frozenset(["tail", "musttail", "notail"])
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


# Terminators.


class Terminator(Instruction):
    _form = "Branch"

    def __init__(self, parent: Block, opname: str, operands: Iterable[Value]) -> None:
        super().__init__(parent, _VOID, opname, operands)


class PredictableInstr(Instruction):
    def set_weights(self, weights: Iterable[int]) -> None:
        """How likely each successor is, relative to the others."""
        operands: list[Value] = [MetaDataString(self.module, "branch_weights")]
        for weight in weights:
            if weight < 0:
                raise ValueError("branch weight must be a positive integer")
            operands.append(types.IntType(32)(weight))
        self.set_metadata("prof", self.module.add_metadata(operands))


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
    destinations = _operand_list(slice(1, None))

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

    @lazy
    def _case_type(self) -> Any:
        return self.value.type

    def add_case(self, val: Value | int, block: Block) -> None:
        self._append_pair(val if isinstance(val, Value) else self._case_type(val), block)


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
    indices = _operand_list(slice(1, None))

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


# The rest supply their own text.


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


class VAArg(Instruction):
    def __init__(self, parent: Block, va_list: Value, typ: types.Type, name: str = "") -> None:
        if not isinstance(va_list.type, types.PointerType):
            raise TypeError(f"va_arg needs a pointer to the list, not {va_list.type}")
        super().__init__(parent, typ, "va_arg", [va_list], name)

    def descr(self, buf: list[str]) -> None:
        operands = f"{typed_list(self.operands)}, {self.type}"
        buf.append(f"va_arg {operands}{self._stringify_metadata(True)}\n")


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


class Comment(Instruction):
    _is_fixed = True

    def __init__(self, parent: Block, text: str) -> None:
        super().__init__(parent, _VOID, ";", ())
        require("\n" not in text, "Comment cannot contain new line")
        self.text = text

    def descr(self, buf: list[str]) -> None:
        buf.append(f"; {self.text}")
