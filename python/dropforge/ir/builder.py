"""IRBuilder. Its C++ base has the common instructions; the rest is built here on those."""

from __future__ import annotations

from dropforge.ir import instructions, types, values
from dropforge.ir._constants import _all_ones, _check_same_type
from dropforge.ir._utils import Picklable, native, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from contextlib import AbstractContextManager
    from typing import Any, TypeVar

    from dropforge.ir.instructions import CallInstr, Instruction
    from dropforge.ir.module import Module
    from dropforge.ir.values import Block, Function, Value

    Made = TypeVar("Made", bound=Instruction)


class _Visit:
    """`goto_block`: builds at the end of a block, but before its terminator."""

    def __init__(self, builder: IRBuilder, block: Block) -> None:
        self.builder = builder
        self.block = block

    def __enter__(self) -> None:
        self.home = self.builder.block
        if self.block.terminator is None:
            self.builder.position_at_end(self.block)
        else:
            self.builder.position_before(self.block.terminator)

    def __exit__(self, *failure: object) -> None:
        self.builder.position_at_end(self.home)


class _Arm:
    """One side of a condition. Unless it ends itself, it goes on to `join`."""

    def __init__(self, builder: IRBuilder, start: Block, join: Block) -> None:
        self.builder = builder
        self.start = start
        self.join = join

    def __enter__(self) -> Block:
        self.builder.position_at_end(self.start)
        return self.join

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is None and self.builder.block.terminator is None:
            self.builder.branch(self.join)


class _IfElse:
    suffixes: tuple[str, ...] = (".if", ".else", ".endif")

    def __init__(self, builder: IRBuilder, condition: Value, likely: bool | None) -> None:
        self.builder = builder
        self.condition = condition
        self.likely = likely

    def branch(self) -> list[Block]:
        stem = self.builder.block.name
        if len(stem) > 50:
            stem = stem[:25] + ".."
        blocks = [self.builder.append_basic_block(stem + suffix) for suffix in self.suffixes]
        branch = self.builder.cbranch(self.condition, blocks[0], blocks[1])
        if self.likely is not None:
            branch.set_weights([99, 1] if self.likely else [1, 99])
        return blocks

    def __enter__(self) -> Any:
        then, otherwise, self.join = self.branch()
        return _Arm(self.builder, then, self.join), _Arm(self.builder, otherwise, self.join)

    def __exit__(self, failure: object, *details: object) -> None:
        if failure is None:
            self.builder.position_at_end(self.join)


class _IfThen(_IfElse):
    suffixes = (".if", ".endif")

    def __enter__(self) -> Block:
        then, self.join = self.branch()
        self.arm = _Arm(self.builder, then, self.join)
        return self.arm.__enter__()

    def __exit__(self, failure: object, *details: object) -> None:
        self.arm.__exit__(failure)
        super().__exit__(failure)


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
    block: Block = native.Builder._block
    basic_block: Block = native.Builder._block

    def __init__(self, block: Block | None = None) -> None:
        if block is not None:
            self.position_at_end(block)

    @property
    def function(self) -> Function:
        return self.block.parent  # type: ignore[no-any-return]

    @property
    def module(self) -> Module:
        return self.function.module

    # Positions and blocks.

    def position_at_start(self, block: Block) -> None:
        self._block = block
        self._anchor = 0

    def position_before(self, instr: Instruction) -> None:
        self._block = instr.parent
        self._anchor = self.block.instructions.index(instr)

    def position_after(self, instr: Instruction) -> None:
        self.position_before(instr)
        self._anchor += 1

    def append_basic_block(self, name: str = "") -> Block:
        """The position stays where it is."""
        return self.function.append_basic_block(name)

    def remove(self, instr: Instruction) -> None:
        """Takes an instruction out of the current block."""
        position = self.block.instructions.index(instr)
        del self.block.instructions[position]
        if self.block.terminator is instr:
            self.block.terminator = None
        if position < self._anchor:
            self._anchor -= 1

    def goto_block(self, block: Block) -> AbstractContextManager[None]:
        """Builds in `block`, before any terminator; afterwards, at the end of the current block."""
        return _Visit(self, block)

    def goto_entry_block(self) -> AbstractContextManager[None]:
        return self.goto_block(self.function.entry_basic_block)

    def if_then(self, pred: Value, likely: bool | None = None) -> AbstractContextManager[Block]:
        """What is built inside runs if `pred` is true. Gives the block that follows."""
        return _IfThen(self, pred, likely)

    def if_else(
        self, pred: Value, likely: bool | None = None
    ) -> AbstractContextManager[tuple[AbstractContextManager[Block], ...]]:
        """Gives two more context managers: one for each side."""
        return _IfElse(self, pred, likely)

    def _inserted(self, instruction: Made) -> Made:
        self._insert(instruction)
        return instruction

    def _set_terminator(self, term: Made) -> Made:
        require(not self.block.is_terminated, "the block is already terminated")
        self.block.terminator = self._inserted(term)
        return term

    # Arithmetic.

    def not_(self, value: Value, name: str = "") -> Instruction:
        return self.xor(value, _all_ones(value.type), name)

    def neg(self, value: Value, name: str = "") -> Instruction:
        return self.sub(values.Constant(value.type, 0), value, name)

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

    def invoke(
        self,
        fn: Value,
        args: Sequence[Value],
        normal_to: Block,
        unwind_to: Block,
        name: str = "",
        cconv: str | None = None,
        fastmath: Iterable[str] = (),
        attrs: Iterable[str] = (),
        arg_attrs: Mapping[int, Iterable[str]] | None = None,
    ) -> instructions.InvokeInstr:
        call = instructions.InvokeInstr(
            self.block, fn, args, normal_to, unwind_to, name, cconv, fastmath, attrs, arg_attrs
        )
        return self._set_terminator(call)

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
