"""The globals, functions, blocks, instructions and operands of a parsed module."""

from __future__ import annotations

from dropforge.binding.ffi import ObjectRef, records_on_demand
from dropforge.binding.typeref import TypeRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from dropforge._native import binding as native
    from dropforge.binding._records import Linkage as Linkage
    from dropforge.binding._records import StorageClass as StorageClass
    from dropforge.binding._records import ValueKind as ValueKind
    from dropforge.binding._records import Visibility as Visibility
    from dropforge.binding.module import ModuleRef
else:
    __getattr__ = records_on_demand(__name__, "Linkage", "StorageClass", "ValueKind", "Visibility")

# Where a member of Linkage and the IR's keyword differ.
_LINKAGE_NAMES = {"linkonce": "linkonce_any", "weak": "weak_any", "extern_weak": "external_weak"}
_LINKAGE_KEYWORDS = {name: keyword for keyword, name in _LINKAGE_NAMES.items()} | {
    "linker_private": "private",
    "linker_private_weak": "private",
}
_OBSOLETE_LINKAGES = ("linkonce_odr_autohide", "dllimport", "dllexport", "ghost")

# The bits of the exponent and of the stored significand, and whether that has its leading one.
_FLOAT_FORMATS = {
    "half": (5, 10, False),
    "bfloat": (8, 7, False),
    "float": (8, 23, False),
    "double": (11, 52, False),
    "x86_fp80": (15, 64, True),
    "fp128": (15, 112, False),
}


def _decode_float(bits: int, kind: str) -> tuple[float, bool]:
    """The nearest double, and whether it is exact."""
    if kind == "ppc_fp128":
        high, low = (_decode_float(half, "double")[0] for half in (bits % 2**64, bits >> 64))
        return high + low, low == 0
    exponent_bits, width, stores_leading_one = _FLOAT_FORMATS[kind]
    fraction_bits = width - stores_leading_one
    sign = -1.0 if bits >> (exponent_bits + width) else 1.0
    exponent, significand = (bits >> width) % 2**exponent_bits, bits % 2**width
    if exponent == 2**exponent_bits - 1:
        return sign * float("nan" if significand % 2**fraction_bits else "inf"), True
    if exponent and not stores_leading_one:
        significand += 1 << width
    scale = max(exponent, 1) - (2 ** (exponent_bits - 1) - 1) - fraction_bits
    numerator, denominator = significand << max(scale, 0), 1 << max(-scale, 0)
    try:
        number = numerator / denominator
    except OverflowError:
        return sign * float("inf"), False
    above, below = number.as_integer_ratio()
    return sign * number, above * denominator == below * numerator


class ValueRef(ObjectRef):
    """`kind` says how the value was reached, and decides what may be asked of it."""

    _handle: native.Value

    def __init__(self, ptr: native.Value, kind: str, parents: Mapping[str, Any]) -> None:
        self._handle = ptr
        self._kind = kind
        self._parents = parents

    def __str__(self) -> str:
        return self._handle.text()

    def _repr_svg_(self) -> str | None:
        from dropforge.binding.analysis import _picture_of

        return _picture_of(self) if self.is_function else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ValueRef) and self._handle.identity() == other._handle.identity()

    def __hash__(self) -> int:
        return hash(self._handle.identity())

    @property
    def module(self) -> ModuleRef | None:
        return self._parents.get("module")

    @property
    def function(self) -> ValueRef | None:
        return self._parents.get("function")

    @property
    def block(self) -> ValueRef | None:
        return self._parents.get("block")

    @property
    def instruction(self) -> ValueRef | None:
        return self._parents.get("instruction")

    @property
    def is_global(self) -> bool:
        return self._kind == "global"

    @property
    def is_function(self) -> bool:
        return self._kind == "function"

    @property
    def is_block(self) -> bool:
        return self._kind == "block"

    @property
    def is_argument(self) -> bool:
        return self._kind == "argument"

    @property
    def is_instruction(self) -> bool:
        return self._kind == "instruction"

    @property
    def is_operand(self) -> bool:
        return self._kind == "operand"

    @property
    def is_constant(self) -> bool:
        return self._handle.is_constant()

    @property
    def value_kind(self) -> ValueKind:
        import dropforge.binding._records as records

        return records.ValueKind[self._handle.kind()]

    @property
    def name(self) -> str:
        return self._handle.name()

    @name.setter
    def name(self, val: str) -> None:
        self._handle.rename(val)

    @property
    def type(self) -> TypeRef:
        return TypeRef(self._handle.type())

    def _as(self, *kinds: str) -> native.Value:
        if self._kind not in kinds:
            raise ValueError(f"expected {' or '.join(kinds)} value, got {self._kind}")
        return self._handle

    @property
    def global_value_type(self) -> TypeRef:
        return TypeRef(self._handle.value_type())

    @property
    def is_declaration(self) -> bool:
        return self._as("global", "function").is_declaration()

    @property
    def linkage(self) -> Linkage:
        import dropforge.binding._records as records

        keyword = self._handle.linkage()
        return records.Linkage[_LINKAGE_NAMES.get(keyword, keyword)]

    @linkage.setter
    def linkage(self, value: Linkage | str) -> None:
        import dropforge.binding._records as records

        name = records.Linkage[getattr(value, "name", str(value))].name
        if name not in _OBSOLETE_LINKAGES:
            self._handle.set_linkage(_LINKAGE_KEYWORDS.get(name, name))

    @property
    def visibility(self) -> Visibility:
        import dropforge.binding._records as records

        return records.Visibility(self._handle.visibility())

    @visibility.setter
    def visibility(self, value: Visibility | str) -> None:
        import dropforge.binding._records as records

        self._handle.set_visibility(records.Visibility[getattr(value, "name", str(value))].value)

    @property
    def storage_class(self) -> StorageClass:
        import dropforge.binding._records as records

        return records.StorageClass(self._handle.storage())

    @storage_class.setter
    def storage_class(self, value: StorageClass | str) -> None:
        import dropforge.binding._records as records

        self._handle.set_storage(records.StorageClass[getattr(value, "name", str(value))].value)

    def add_function_attribute(self, attr: object) -> None:
        if not self._as("function").add_attribute(str(attr)):
            raise ValueError(f"no such attribute {str(attr)!r}")

    @property
    def attributes(self) -> Iterator[bytes]:
        """A function or a call gives an item for each position, with all the attributes there."""
        if self._kind in ("function", "instruction"):
            return (" ".join(position).encode() for position in self._handle.attributes())
        positions = self._handle.attributes() if self._kind in ("global", "argument") else []
        return (attribute.encode() for position in positions for attribute in position)

    def _children(self, values: list[native.Value], kind: str) -> Iterator[ValueRef]:
        parents = {**self._parents, self._kind: self}
        return (ValueRef(value, kind, parents) for value in values)

    @property
    def blocks(self) -> Iterator[ValueRef]:
        return self._children(self._as("function").blocks(), "block")

    @property
    def arguments(self) -> Iterator[ValueRef]:
        return self._children(self._as("function").arguments(), "argument")

    @property
    def instructions(self) -> Iterator[ValueRef]:
        return self._children(self._as("block").instructions(), "instruction")

    @property
    def operands(self) -> Iterator[ValueRef]:
        return self._children(self._as("instruction").operands(), "operand")

    @property
    def opcode(self) -> str:
        return self._as("instruction").opcode()

    @property
    def incoming_blocks(self) -> Iterator[ValueRef]:
        if not self.is_instruction or self.opcode != "phi":
            raise ValueError(f"expected phi instruction value, got {self._kind}")
        return self._children(self._handle.incoming_blocks(), "block")

    def get_constant_value(
        self, signed_int: bool = False, round_fp: bool = False
    ) -> int | float | str:
        """A number, or the text of any other constant."""
        if not self.is_constant:
            raise ValueError(f"expected constant value, got {self._kind}")
        kind = self._handle.kind()
        if kind not in ("constant_int", "constant_fp"):
            return str(self)
        bits = sum(word << 64 * index for index, word in enumerate(self._handle.words()))
        if kind == "constant_int":
            width = self._handle.type().width()
            return bits - (1 << width) if signed_int and bits >> (width - 1) else bits
        number, is_exact = _decode_float(bits, self._handle.type().kind())
        if not is_exact and not round_fp:
            raise ValueError(f"Accuracy loss encountered in conversion of constant value {self}")
        return number
