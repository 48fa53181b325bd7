"""Globals, and a function's arguments and blocks. llvmlite's other values are exported too."""

from __future__ import annotations

from dropforge.ir import types
from dropforge.ir._attributes import ArgumentAttributes, AttributeSet, FunctionAttributes
from dropforge.ir._constants import (
    Constant,
    FormattedConstant,
    NamedValue,
    Poison,
    Undefined,
    Value,
    _ConstOpMixin,
    _escape_string,
    _Poison,
    _Undefined,
)
from dropforge.ir._metadata import (
    DIToken,
    DIValue,
    MDValue,
    MetaDataArgument,
    MetaDataString,
    NamedMetaData,
)
from dropforge.ir._utils import (
    PicklableOwner,
    _HasMetadata,
    lazy,
    native,
    require,
    typed,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from dropforge.ir._views import ListView
    from dropforge.ir.module import Module

# fmt: off
__all__ = [
    "Argument", "ArgumentAttributes", "AttributeSet", "Block", "BlockAddress", "Constant",
    "DIToken", "DIValue", "FormattedConstant", "Function", "FunctionAttributes", "GlobalAlias",
    "GlobalValue", "GlobalVariable", "MDValue", "MetaDataArgument", "MetaDataString",
    "NamedMetaData", "NamedValue", "Poison", "ReturnValue", "Undefined", "Value", "_Poison",
    "_Undefined", "_escape_string",
]
# fmt: on


class GlobalValue(native.Global, PicklableOwner, NamedValue, _ConstOpMixin, _HasMetadata):
    _fields: tuple[str, ...] = ("parent", "type", "_name")
    name_prefix = "@"
    deduplicate_name = False
    linkage = ""
    storage_class = ""
    section = ""


class GlobalVariable(native.GlobalVariable, GlobalValue):
    _fields = (*GlobalValue._fields, "value_type", "addrspace")
    initializer: Value | None = None
    unnamed_addr = False
    global_constant = False
    align: int | None = None
    # What parsed text has before `global` and after the section, such as a comdat.
    _qualifiers = _properties = ""

    def descr(self, buf: list[str]) -> None:
        buf.append(native.variable_text(self) + "\n")


class GlobalAlias(GlobalValue):
    """Another name for `aliasee`, a global or a constant address within one."""

    def __init__(
        self, module: Module, aliasee: Value, name: str, value_type: types.Type | None = None
    ) -> None:
        if not isinstance(aliasee.type, types.PointerType):
            raise TypeError(f"an alias stands for a pointer, not for {aliasee.type}")
        if value_type is None:
            value_type = types.IntType(8) if aliasee.type.is_opaque else aliasee.type.pointee
        super().__init__(module, aliasee.type, name)
        self.aliasee = aliasee
        self.value_type = value_type
        module.add_global(self)

    def descr(self, buf: list[str]) -> None:
        kind = " ".join(filter(None, [self.linkage, self.storage_class, "alias"]))
        buf.append(f"{kind} {self.value_type}, {typed(self.aliasee)}\n")


class Function(native.Function, GlobalValue):
    """A declaration until it has a block."""

    calling_convention = ""
    # What parsed text has before the attributes and after the section, such as `unnamed_addr`.
    _qualifiers = _properties = ""

    @lazy
    def attributes(self) -> FunctionAttributes:
        return FunctionAttributes()

    @property
    def module(self) -> Module:
        return self.parent  # type: ignore[no-any-return]

    @property
    def basic_blocks(self) -> list[Block]:
        return self.blocks

    @property
    def entry_basic_block(self) -> Block:
        return self.blocks[0]

    @property
    def is_declaration(self) -> bool:
        return not self.blocks

    def _repr_svg_(self) -> str | None:
        from dropforge.binding.analysis import _picture_of

        return _picture_of(self)

    def descr_prototype(self, buf: list[str]) -> None:
        buf.append(native.prototype_text(self))

    def descr_body(self, buf: list[str]) -> None:
        buf.append(native.blocks_text(self.blocks))

    def descr(self, buf: list[str]) -> None:
        self.descr_prototype(buf)
        if self.blocks:
            buf.append("{\n")
            self.descr_body(buf)
            buf.append("}\n")

    def __str__(self) -> str:
        pieces: list[str] = []
        self.descr(pieces)
        return "".join(pieces)


class _Local(native.Local, NamedValue):
    """A handle to a record of a function. `_form` names the class whose text it has."""

    _form: str
    _shown = slice(None)  # The part of the record that `operands` or `instructions` shows.

    def __init__(self, parent: Any, type: types.Type, name: str) -> None:
        self._create(parent, type, name)


class _BaseArgument(_Local):
    def __init__(self, parent: Function, typ: types.Type, name: str = "") -> None:
        super().__init__(parent, typ, name)

    @lazy
    def attributes(self) -> ArgumentAttributes:
        return ArgumentAttributes()

    def add_attribute(self, attr: str) -> None:
        self.attributes.add(attr)

    def __str__(self) -> str:
        return self._describe()

    def __repr__(self) -> str:
        return f"<ir.{type(self).__name__} {self.name!r} of type {self.type}>"


class Argument(_BaseArgument):
    _form = "Argument"


class ReturnValue(_BaseArgument):
    """Holds the attributes of a function's result."""

    _form = "ReturnValue"


class Block(_Local):
    _form = "Block"
    type = types.LabelType()
    instructions: ListView = native.Local._instructions
    terminator: Any = native.Local._terminator
    is_terminated: bool = native.Local._is_terminated
    function: Function = native.Local.parent

    def __init__(self, parent: Function, name: str = "") -> None:
        super().__init__(parent, self.type, name)

    @property
    def scope(self) -> native.NameScope:
        return self.function.scope

    @property
    def module(self) -> Module:
        return self.function.module

    def descr(self, buf: list[str]) -> None:
        buf.append(self._describe())

    def replace(self, old: Any, new: Any) -> None:
        """Puts `new` in the place of the instruction `old`, and of its uses."""
        if old.type != new.type:
            raise TypeError("new instruction has a different type")
        position = self.instructions.index(old)
        self._remove_item(position)
        self._insert_item(position, new)
        if self.terminator is old:
            self.terminator = new
        for instruction in self._replace_uses(old, new):
            instruction.replace_usage(old, new)


class BlockAddress(Value):
    def __init__(self, function: Function, basic_block: Block) -> None:
        require(isinstance(function, Function), "expected a function")
        require(isinstance(basic_block, Block), "expected a block")
        self.type = types.IntType(8).as_pointer()
        self.function = function
        self.basic_block = basic_block

    def get_reference(self) -> str:
        return f"blockaddress({self.function.get_reference()}, {self.basic_block.get_reference()})"

    def __str__(self) -> str:
        return typed(self)
