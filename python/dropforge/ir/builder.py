"""IRBuilder. Its C++ base has the common instructions; the rest is built here on those."""

from __future__ import annotations

from dropforge.ir import instructions, types, values
from dropforge.ir._constants import _check_same_type
from dropforge.ir._utils import Picklable, native, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from dropforge.ir.instructions import CallInstr, Instruction
    from dropforge.ir.values import Value

    Made = TypeVar("Made", bound=Instruction)


def _check_integer(typ: types.Type, width: int | None = None) -> None:
    if not isinstance(typ, types.IntType) or width not in (None, typ.width):
        raise TypeError(f"expected an {f'i{width}' if width else 'integer'} type, got {typ}")


def _check_float(typ: types.Type) -> None:
    if not isinstance(typ, types.FloatType | types.DoubleType):
        raise TypeError(f"expected a float type, got {typ}")


def _with_overflow(operation: str) -> Callable[..., CallInstr]:
    def method(self: IRBuilder, lhs: Value, rhs: Value, name: str = "") -> CallInstr:
        """Gives the result and whether it overflowed."""
        _check_same_type(lhs, rhs)
        _check_integer(lhs.type)
        result = types.LiteralStructType([lhs.type, types.IntType(1)])
        signature = types.FunctionType(result, [lhs.type] * 2)
        intrinsic = f"llvm.{operation}.with.overflow"
        callee = self.module.declare_intrinsic(intrinsic, [lhs.type], signature)
        return self.call(callee, [lhs, rhs], name)

    return method


def _on_bits(intrinsic: str) -> Callable[..., CallInstr]:
    def method(self: IRBuilder, operand: Value, name: str = "") -> CallInstr:
        _check_integer(operand.type)
        return self._call_intrinsic(intrinsic, [operand], name)

    return method


def _counting_zeros(intrinsic: str) -> Callable[..., CallInstr]:
    def method(self: IRBuilder, operand: Value, flag: Value, name: str = "") -> CallInstr:
        """If `flag` is true, the result for zero is poison."""
        _check_integer(operand.type)
        _check_integer(flag.type, 1)
        return self._call_intrinsic(intrinsic, [operand, flag], name)

    return method


class IRBuilder(native.Builder, Picklable):
    """Inserts instructions at a position in a block."""

    _fields = ("_block", "_anchor", "debug_metadata")

    def remove(self, instr: Instruction) -> None:
        """Takes an instruction out of the current block."""
        position = self.block.instructions.index(instr)
        del self.block.instructions[position]
        if self.block.terminator is instr:
            self.block.terminator = None
        if position < self._anchor:
            self._anchor -= 1

    def _inserted(self, instruction: Made) -> Made:
        self._insert(instruction)
        return instruction

    def _set_terminator(self, term: Made) -> Made:
        require(not self.block.is_terminated, "the block is already terminated")
        self.block.terminator = self._inserted(term)
        return term

    # Arithmetic.

    sadd_with_overflow, uadd_with_overflow = _with_overflow("sadd"), _with_overflow("uadd")
    ssub_with_overflow, usub_with_overflow = _with_overflow("ssub"), _with_overflow("usub")
    smul_with_overflow, umul_with_overflow = _with_overflow("smul"), _with_overflow("umul")

    # Intrinsics.

    def _call_intrinsic(self, intrinsic: str, arguments: list[Value], name: str) -> CallInstr:
        callee = self.module.declare_intrinsic(intrinsic, [each.type for each in arguments])
        return self.call(callee, arguments, name)

    bswap = _on_bits("llvm.bswap")
    bitreverse = _on_bits("llvm.bitreverse")
    ctpop = _on_bits("llvm.ctpop")
    ctlz = _counting_zeros("llvm.ctlz")
    cttz = _counting_zeros("llvm.cttz")

    def fma(self, a: Value, b: Value, c: Value, name: str = "") -> CallInstr:
        """a * b + c, rounded once."""
        if not a.type == b.type == c.type:
            raise TypeError(f"expected types to be the same, got {a.type}, {b.type}, {c.type}")
        if not isinstance(a.type, types._BaseFloatType):
            raise TypeError(f"expected an floating point type, got {a.type}")
        return self._call_intrinsic("llvm.fma", [a, b, c], name)

    def convert_to_fp16(self, operand: Value, name: str = "") -> CallInstr:
        """Gives the bits of the nearest half, as an i16."""
        _check_float(operand.type)
        return self._call_intrinsic("llvm.convert.to.fp16", [operand], name)

    def convert_from_fp16(
        self, a: Value, to: types.Type | None = None, name: str = ""
    ) -> CallInstr:
        if to is None:
            raise TypeError("expected a float return type")
        _check_float(to)
        _check_integer(a.type, 16)
        return self.call(self.module.declare_intrinsic("llvm.convert.from.fp16", [to]), [a], name)

    def assume(self, cond: Value) -> CallInstr:
        return self.call(self.module.declare_intrinsic("llvm.assume"), [cond])

    # Atomics.

    def load_atomic(
        self, ptr: Value, ordering: str, align: int, name: str = "", typ: types.Type | None = None
    ) -> instructions.LoadAtomicInstr:
        native.check_load(ptr)
        load = instructions.LoadAtomicInstr(self.block, ptr, ordering, align, name, typ)
        return self._inserted(load)

    def store_atomic(
        self, value: Value, ptr: Value, ordering: str, align: int
    ) -> instructions.StoreAtomicInstr:
        native.check_store(value, ptr)
        store = instructions.StoreAtomicInstr(self.block, value, ptr, ordering, align)
        return self._inserted(store)

    def atomic_rmw(
        self, op: str, ptr: Value, val: Value, ordering: str, name: str = ""
    ) -> instructions.AtomicRMW:
        return self._inserted(instructions.AtomicRMW(self.block, op, ptr, val, ordering, name))

    def cmpxchg(
        self,
        ptr: Value,
        cmp: Value,
        val: Value,
        ordering: str,
        failordering: str | None = None,
        name: str = "",
    ) -> instructions.CmpXchg:
        """Gives the old value, and whether it equalled `cmp` and so was replaced."""
        on_failure = ordering if failordering is None else failordering
        exchange = instructions.CmpXchg(self.block, ptr, cmp, val, ordering, on_failure, name)
        return self._inserted(exchange)

    def fence(
        self, ordering: str, targetscope: str | None = None, name: str = ""
    ) -> instructions.Fence:
        return self._inserted(instructions.Fence(self.block, ordering, targetscope, name))

    # Vectors.

    def extract_element(
        self, vector: Value, idx: Value, name: str = ""
    ) -> instructions.ExtractElement:
        return self._inserted(instructions.ExtractElement(self.block, vector, idx, name))

    def insert_element(
        self, vector: Value, value: Value, idx: Value, name: str = ""
    ) -> instructions.InsertElement:
        return self._inserted(instructions.InsertElement(self.block, vector, value, idx, name))

    def shuffle_vector(
        self, vector1: Value, vector2: Value, mask: values.Constant, name: str = ""
    ) -> instructions.ShuffleVector:
        return self._inserted(instructions.ShuffleVector(self.block, vector1, vector2, mask, name))

    # Calls and control.

    def asm(
        self,
        ftype: types.FunctionType,
        asm: str,
        constraint: str,
        args: Sequence[Value],
        side_effect: bool,
        name: str = "",
    ) -> CallInstr:
        return self.call(instructions.InlineAsm(ftype, asm, constraint, side_effect), args, name)

    def load_reg(self, reg_type: types.Type, reg_name: str, name: str = "") -> CallInstr:
        return self.asm(types.FunctionType(reg_type, []), "", f"={{{reg_name}}}", [], False, name)

    def store_reg(
        self, value: Value, reg_type: types.Type, reg_name: str, name: str = ""
    ) -> CallInstr:
        signature = types.FunctionType(types.VoidType(), [reg_type])
        return self.asm(signature, "", f"{{{reg_name}}}", [value], True, name)

    def landingpad(
        self, typ: types.Type, name: str = "", cleanup: bool = False
    ) -> instructions.LandingPadInstr:
        return self._inserted(instructions.LandingPadInstr(self.block, typ, name, cleanup))

    def branch_indirect(self, addr: Value) -> instructions.IndirectBranch:
        return self._set_terminator(instructions.IndirectBranch(self.block, "indirectbr", addr))

    def va_arg(self, va_list: Value, typ: types.Type, name: str = "") -> instructions.VAArg:
        """The next variable argument."""
        return self._inserted(instructions.VAArg(self.block, va_list, typ, name))

    def comment(self, text: str) -> instructions.Comment:
        return self._inserted(instructions.Comment(self.block, text))
