"""Types. They belong to no module, and compare by structure, or for identified structs by name."""

from __future__ import annotations

import os

from dropforge.ir._utils import Picklable, native, require

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, ClassVar, Self

    from dropforge.ir.context import Context

ir_layer_typed_pointers_enabled = (
    os.environ.get("LLVMLITE_ENABLE_IR_LAYER_TYPED_POINTERS", "1") == "1"
)


class Type(native.Type, Picklable):
    """The base of all types. Calling one makes a constant. A subclass supplies `_to_string`."""

    _kind = "custom"
    _fields = ("_element", "_members", "_count", "_flag")
    is_pointer = False
    null = "zeroinitializer"

    def __repr__(self) -> str:
        return f"<{type(self)} {self}>"

    def _to_string(self) -> str:
        raise NotImplementedError

    def _clear_string_cache(self) -> None:
        self._flag = self._flag  # Any assignment outdates the text.

    def _get_ll_global_value_type(self, target_data: Any, context: Context | None = None) -> Any:
        from dropforge import ir

        module = ir.Module(context=context or ir.global_context)
        ir.GlobalVariable(module, self, "sample")
        # This package also works with llvmlite's own binding.
        package = "llvmlite" if type(target_data).__module__.startswith("llvmlite") else "dropforge"
        binding = __import__(f"{package}.binding").binding
        return binding.parse_assembly(str(module)).get_global_variable("sample").global_value_type

    def get_abi_size(self, target_data: Any, context: Context | None = None) -> int:
        """In bytes, with padding. `context` holds the identified structs that it mentions."""
        return int(target_data.get_abi_size(self._get_ll_global_value_type(target_data, context)))

    def get_abi_alignment(self, target_data: Any, context: Context | None = None) -> int:
        parsed = self._get_ll_global_value_type(target_data, context)
        return int(target_data.get_abi_alignment(parsed))

    def get_element_offset(self, target_data: Any, ndx: int, context: Context | None = None) -> int:
        parsed = self._get_ll_global_value_type(target_data, context)
        return int(target_data.get_element_offset(parsed, ndx))

    def format_constant(self, value: Any) -> str:
        """The text of a constant of this type that holds `value`."""
        return str(value)

    def wrap_constant_value(self, value: Any) -> Any:
        """What a constant of this type holds when it is given `value`."""
        return value


class _Parameterless(Type):
    _spelling: ClassVar[str]

    def _to_string(self) -> str:
        return self._spelling

    @classmethod
    def from_llvm(cls, typeref: Any, ir_ctx: Context) -> Self:
        return cls()


class MetaDataType(_Parameterless):
    _kind = _spelling = "metadata"

    def as_pointer(self) -> PointerType:  # type: ignore[override]
        raise TypeError("there are no pointers to metadata")


class LabelType(_Parameterless):
    _kind = _spelling = "label"


class VoidType(_Parameterless):
    _kind = _spelling = "void"


class PointerType(native.PointerType, _Parameterless):
    """Opaque, unless it is given a pointee other than an opaque pointer."""

    _kind = "opaque pointer"
    is_opaque = True
    is_pointer = True
    null = "null"
    addrspace: int = native.Type._count
    pointee: Any

    _to_string = native.Type._composite_text

    @property
    def intrinsic_name(self) -> str:
        return f"p{self.addrspace}"


class _TypedPointerType(PointerType):
    _kind = "typed pointer"
    is_opaque = False
    pointee = native.Type._element
    gep = native.Type._gep

    @property
    def intrinsic_name(self) -> str:
        suffix = self.pointee.intrinsic_name if ir_layer_typed_pointers_enabled else ""
        return super().intrinsic_name + suffix


class FunctionType(native.FunctionType, Type):
    _kind = "function"
    return_type: Any = native.Type._element
    args: tuple[Any, ...] = native.Type._members
    var_arg: bool = native.Type._flag

    _to_string = native.Type._composite_text

    @classmethod
    def from_llvm(cls, typeref: Any, ir_ctx: Context) -> Self:
        parameters = [each.as_ir(ir_ctx) for each in typeref.get_function_parameters()]
        result = typeref.get_function_return().as_ir(ir_ctx)
        return cls(result, parameters, typeref.is_function_vararg)


# One instance for each scalar type that is in common use, by class and width.
_shared: dict[tuple[type, int | None], Any] = {}


class IntType(Type):
    _kind = "integer"
    null = "0"
    width: int = native.Type._count

    def __new__(cls, bits: int) -> IntType:
        require(bits >= 0 and isinstance(bits, int), "a width is a whole number of bits")
        made = native.Type.__new__(cls)
        made.width = bits
        if bits <= 128:
            made = _shared.setdefault((cls, bits), made)
        return made

    def __getnewargs__(self) -> tuple[int]:
        return (self.width,)

    def _to_string(self) -> str:
        return f"i{self.width:d}"

    def format_constant(self, val: Any) -> str:
        return str(val).lower() if isinstance(val, bool) else str(val)

    def wrap_constant_value(self, val: Any) -> Any:
        return 0 if val is None else val

    @property
    def intrinsic_name(self) -> str:
        return str(self)

    @classmethod
    def from_llvm(cls, typeref: Any, ir_ctx: Context) -> IntType:
        return IntType(typeref.type_width)


def _recast(value: float, packed_as: str, read_as: str) -> Any:
    import struct

    return struct.unpack(read_as, struct.pack(packed_as, value))[0]


class _BaseFloatType(_Parameterless):
    null = "0.0"
    _precision = "d"  # In the notation of `struct`.

    def __new__(cls) -> Any:
        key = cls, None
        return _shared.get(key) or _shared.setdefault(key, native.Type.__new__(cls))

    def format_constant(self, value: Any) -> str:
        if self._precision != "d":
            value = _recast(value, self._precision, self._precision)
        return native.double_text(value)


class HalfType(_BaseFloatType):
    _kind = _spelling = "half"
    _precision = "e"
    intrinsic_name = "f16"


class BFloatType(_BaseFloatType):
    """The upper half of a float."""

    _kind = _spelling = "bfloat"
    intrinsic_name = "bf16"

    def format_constant(self, value: Any) -> str:
        import math

        if math.isfinite(value):
            # Rounds once, to eight significant bits, or to fewer below the least normal number.
            step = 2.0 ** (max(math.frexp(value)[1], -125) - 8)
            value = math.copysign(round(value / step, 0) * step, value)
        return f"0xR{_recast(value, 'f', 'I') >> 16:04X}"


class FloatType(_BaseFloatType):
    _kind = _spelling = "float"
    _precision = "f"
    intrinsic_name = "f32"


class DoubleType(_BaseFloatType):
    _kind = _spelling = "double"
    intrinsic_name = "f64"


class FP128Type(_BaseFloatType):
    """IEEE quadruple precision. A constant holds a Python float, which it represents exactly."""

    _kind = _spelling = "fp128"
    intrinsic_name = "f128"
    null = "zeroinitializer"

    def format_constant(self, value: Any) -> str:
        import math

        double = _recast(value, "d", "Q")
        bits = double >> 63 << 127
        if not math.isfinite(value):
            bits |= 0x7FFF << 112 | double % 2**52 << 60
        elif value:
            fraction, exponent = math.frexp(abs(value))
            bits |= (exponent + 16382) << 112 | int(fraction * 2**113) % 2**112
        return f"0xL{bits % 2**64:016X}{bits >> 64:016X}"


class _Repeat:
    """The members of an array or vector type, of which there may be billions."""

    def __init__(self, value: Any, size: int) -> None:
        self.value = value
        self.size = size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, item: int) -> Any:
        if not 0 <= item < self.size:
            raise IndexError(item)
        return self.value


class _Homogeneous(native.SequenceType, Type):
    element: Any = native.Type._element
    count: int = native.Type._count

    @property
    def elements(self) -> _Repeat:
        return _Repeat(self.element, self.count)

    def __len__(self) -> int:
        return self.count

    _to_string = native.Type._composite_text
    format_constant = native.Type._format_members

    @classmethod
    def from_llvm(cls, typeref: Any, ir_ctx: Context) -> Self:
        return cls(next(iter(typeref.elements)).as_ir(ir_ctx), typeref.element_count)


class VectorType(_Homogeneous):
    _kind = "vector"

    def wrap_constant_value(self, values: Any) -> Any:
        """A single value fills every lane."""
        if isinstance(values, list | tuple):
            return self._wrap_members(values)
        lane = values if isinstance(values, native.Constant) else self.element(values)
        if lane.type != self.element:
            raise TypeError(f"expected {self.element} for {lane.type}")
        return (lane,) * self.count


class Aggregate(Type):
    """The base of arrays and structs."""

    def wrap_constant_value(self, values: Any) -> Any:
        return self._wrap_members(values)


class ArrayType(_Homogeneous, Aggregate):
    _kind = "array"
    gep = native.Type._gep


class BaseStructType(Aggregate):
    elements: Any = native.Type._members
    gep = native.Type._gep

    @property
    def packed(self) -> bool:
        return bool(self._flag)

    @packed.setter
    def packed(self, val: bool) -> None:
        self._flag = bool(val)

    @property
    def is_opaque(self) -> bool:
        return self.elements is None

    def _known_elements(self) -> tuple[Any, ...]:
        require(not self.is_opaque, "an opaque struct has no members")
        return tuple(self.elements)

    def __len__(self) -> int:
        return len(self._known_elements())

    def __iter__(self) -> Iterator[Any]:
        return iter(self._known_elements())

    structure_repr = native.Type._members_text  # Even if the struct has a name.
    format_constant = native.Type._format_members

    @classmethod
    def from_llvm(cls, typeref: Any, ir_ctx: Context) -> BaseStructType:
        if not typeref.is_literal_struct:
            return ir_ctx.get_identified_type(typeref.name)
        members = [member.as_ir(ir_ctx) for member in typeref.elements]
        return LiteralStructType(members, typeref.is_packed_struct)


class LiteralStructType(native.LiteralStructType, BaseStructType):
    _kind = "struct"

    _to_string = native.Type._composite_text


class IdentifiedStructType(BaseStructType):
    """Made by `Context.get_identified_type`, and opaque until `set_body`."""

    _kind = "identified struct"
    name: str = native.Type._element

    def __init__(self, context: Context, name: str, packed: bool = False) -> None:
        require(name, "an identified struct needs a name")
        self.context = context
        self.name = name
        self.packed = packed

    def _to_string(self) -> str:
        return "%" + native.quoted(self.name)

    def get_declaration(self) -> str:
        return f"{self} = type {'opaque' if self.is_opaque else self.structure_repr()}"

    def set_body(self, *elems: Type) -> None:
        if not self.is_opaque:
            raise RuntimeError(f"{self.name} is already defined")
        self.elements = elems
