"""The types of a parsed module."""

from __future__ import annotations

from dropforge.binding.ffi import ObjectRef, records_on_demand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from dropforge._native import binding as native
    from dropforge.binding._records import TypeKind as TypeKind

_IR_CLASS_NAMES = {
    "void": "VoidType",
    "half": "HalfType",
    "float": "FloatType",
    "double": "DoubleType",
    "integer": "IntType",
    "function": "FunctionType",
    "pointer": "PointerType",
    "array": "ArrayType",
    "vector": "VectorType",
    "struct": "LiteralStructType",
}


def _ir_class(kind: str) -> Any:
    from importlib import import_module

    return getattr(import_module("dropforge.ir"), _IR_CLASS_NAMES[kind])


if not TYPE_CHECKING:
    _find_record = records_on_demand(__name__, "TypeKind")

    def __getattr__(name: str) -> Any:
        if name != "_TypeKindToIRType":
            return _find_record(name)
        return {_find_record("TypeKind")[kind]: _ir_class(kind) for kind in _IR_CLASS_NAMES}


class TypeRef(ObjectRef):
    _handle: native.Type

    def __str__(self) -> str:
        return self._handle.text()

    # Modules share no types, so those that read the same are the same.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, TypeRef) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    @property
    def name(self) -> str:
        return self._handle.name() if self.is_struct else ""

    @property
    def type_kind(self) -> TypeKind:
        import dropforge.binding._records as records

        return records.TypeKind[self._handle.kind()]

    @property
    def is_struct(self) -> bool:
        return self._handle.kind() == "struct"

    @property
    def is_pointer(self) -> bool:
        return self._handle.kind() == "pointer"

    @property
    def is_array(self) -> bool:
        return self._handle.kind() == "array"

    @property
    def is_vector(self) -> bool:
        return self._handle.kind() in ("vector", "scalable_vector")

    @property
    def is_function(self) -> bool:
        return self._handle.kind() == "function"

    @property
    def is_packed_struct(self) -> bool:
        return self._handle.is_packed()

    @property
    def is_literal_struct(self) -> bool:
        return self.is_struct and not self._handle.is_identified()

    @property
    def is_opaque_struct(self) -> bool:
        return self._handle.is_opaque()

    @property
    def type_width(self) -> int:
        """In bits; zero for anything but numbers and vectors of them."""
        return self._handle.width()

    @property
    def elements(self) -> Iterator[TypeRef]:
        if self.is_pointer:
            raise ValueError(f"Type {self} doesn't contain elements.")
        return map(TypeRef, self._handle.parts())

    @property
    def element_count(self) -> int:
        if not self.is_array and not self.is_vector:
            raise ValueError(f"Type {self} is not an array nor vector")
        return self._handle.count()

    def _function(self) -> native.Type:
        if not self.is_function:
            raise ValueError(f"Type {self} is not a function")
        return self._handle

    @property
    def is_function_vararg(self) -> bool:
        return self._function().is_vararg()

    def get_function_return(self) -> TypeRef:
        return TypeRef(self._function().parts()[0])

    def get_function_parameters(self) -> tuple[TypeRef, ...]:
        return tuple(map(TypeRef, self._function().parts()[1:]))

    def as_ir(self, ir_ctx: Any) -> Any:
        """The same type in `dropforge.ir`, with named structs taken from the context."""
        if self._handle.kind() not in _IR_CLASS_NAMES:
            raise TypeError(f"as_ir() unsupported for TypeRef of {self.type_kind}")
        return _ir_class(self._handle.kind()).from_llvm(self, ir_ctx)
