"""Parsed modules."""

from __future__ import annotations

from dropforge._native import Error
from dropforge._native import binding as native
from dropforge.binding.ffi import ObjectRef, handle_of
from dropforge.binding.typeref import TypeRef
from dropforge.binding.value import ValueRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from dropforge.binding.context import ContextRef


# Where errors are reworded, it is to add LLVM's words, which programs match on.


def parse_assembly(llvmir: str, context: ContextRef | None = None) -> ModuleRef:
    try:
        return ModuleRef(native.parse_text(llvmir), context)
    except Error as error:
        error.args = (f"LLVM IR parsing error\n{error}",)
        raise


def parse_bitcode(bitcode: bytes, context: ContextRef | None = None) -> ModuleRef:
    try:
        return ModuleRef(native.parse_bitcode(bitcode), context)
    except Error as error:
        reason = ": file too small to contain bitcode header" if len(bitcode) < 4 else ""
        error.args = (f"LLVM bitcode parsing error\n{error}{reason}",)
        raise


def handle_of_any_module(module: object) -> native.Module:
    """Of a ModuleRef, or else a new one from a module that was built, or from text."""
    if isinstance(module, ModuleRef):
        return module._handle
    return native.from_built(module) or parse_assembly(str(module))._handle


def _text_property(name: str) -> property:
    return property(
        lambda self: getattr(self._handle, name),
        lambda self, text: setattr(self._handle, name, text),
    )


class ModuleRef(ObjectRef):
    _handle: native.Module

    def __init__(self, module_ptr: native.Module, context: ContextRef | None) -> None:
        self._handle = module_ptr

    if TYPE_CHECKING:
        name: str
        triple: str
        data_layout: str
    else:
        name = _text_property("name")
        triple = _text_property("triple")
        data_layout = _text_property("data_layout")

    @property
    def source_file(self) -> str:
        return self._handle.source_file

    def __str__(self) -> str:
        name = self._handle.name.partition("\n")[0]
        return f"; ModuleID = '{name}'\n{self._handle.text()}"

    def as_bitcode(self) -> bytes:
        return self._handle.bitcode()

    def verify(self) -> None:
        self._handle.verify()

    def clone(self) -> ModuleRef:
        return ModuleRef(self._handle.clone(), None)

    def link_in(self, other: ModuleRef, preserve: bool = False) -> None:
        """Closes `other` unless it is to be preserved."""
        try:
            self._handle.link_in(handle_of(other, ModuleRef))
        except Error as error:
            if error.message.endswith("defined twice"):
                error.args = (f"{error}: symbol multiply defined",)
            raise
        if not preserve:
            other.detach()

    def get_function(self, name: str) -> ValueRef:
        if (value := self._handle.find_function(name)) is None:
            raise NameError(name)
        return ValueRef(value, "function", {"module": self})

    def get_global_variable(self, name: str) -> ValueRef:
        if (value := self._handle.find_variable(name)) is None:
            raise NameError(name)
        return ValueRef(value, "global", {"module": self})

    def get_struct_type(self, name: str) -> TypeRef:
        if (struct := self._handle.find_struct(name)) is None:
            raise NameError(name)
        return TypeRef(struct)

    @property
    def functions(self) -> Iterator[ValueRef]:
        parents = {"module": self}
        return (ValueRef(value, "function", parents) for value in self._handle.functions())

    @property
    def global_variables(self) -> Iterator[ValueRef]:
        parents = {"module": self}
        return (ValueRef(value, "global", parents) for value in self._handle.variables())

    @property
    def struct_types(self) -> Iterator[TypeRef]:
        return map(TypeRef, self._handle.structs())
