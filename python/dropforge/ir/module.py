"""A module: its globals and its metadata."""

from __future__ import annotations

from dropforge.ir import types, values
from dropforge.ir._utils import PicklableOwner, lazy, native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence, ValuesView
    from typing import Any


def _intrinsic_type(intrinsic: str, overloads: Sequence[types.Type]) -> types.FunctionType:
    void, integer = types.VoidType(), types.IntType
    signature: list[types.Type]
    match intrinsic.removeprefix("llvm."), overloads:
        case "assume", []:
            signature = [void, integer(1)]
        case "powi", [real]:
            signature = [real, real, integer(32)]
        case "pow", [real]:
            signature = [real] * 3
        case "convert.from.fp16", [real]:
            signature = [real, integer(16)]
        case "convert.to.fp16", [real]:
            signature = [integer(16), real]
        case _, [operand]:
            signature = [operand] * 2
        case "memset", [pointer, size]:
            signature = [void, pointer, integer(8), size, integer(1)]
        case "ctlz" | "cttz", [operand, _]:
            signature = [operand, operand, integer(1)]
        case "memcpy" | "memmove", [_, _, _]:
            signature = [void, *overloads, integer(1)]
        case "fma", [real, _, _]:
            signature = [real] * 4
        case _:
            count = len(overloads)
            raise NotImplementedError(f"unknown intrinsic {intrinsic!r} with {count} types")
    return types.FunctionType(signature[0], signature[1:])


class Module(native.Module, PicklableOwner):
    """`str` gives its text, which declares every identified struct of its context."""

    _fields = ("name", "context", "scope", "globals", "metadata", "namedmetadata")
    triple = "unknown-unknown-unknown"
    data_layout = ""
    _preamble: Sequence[str] = ()  # Lines of parsed text: module-level assembly, comdats and so on.

    # Globals.

    @property
    def functions(self) -> list[values.Function]:
        return [each for each in self.global_values if isinstance(each, values.Function)]

    @property
    def global_values(self) -> ValuesView[Any]:
        return self.globals.values()

    def get_global(self, name: str) -> Any:
        return self.globals[name]

    def get_unique_name(self, name: str = "") -> str:
        return self.scope.deduplicate(name)

    def get_identified_types(self) -> dict[str, types.IdentifiedStructType]:
        return self.context.identified_types

    def declare_intrinsic(
        self, intrinsic: str, tys: Sequence[Any] = (), fnty: types.FunctionType | None = None
    ) -> Any:
        """`tys` are the types that it is overloaded on. The common intrinsics need no `fnty`."""
        named = tys[:1] if intrinsic in ("llvm.ctlz", "llvm.cttz", "llvm.fma") else tys
        name = ".".join([intrinsic, *(typ.intrinsic_name for typ in named)])
        if name in self.globals:
            return self.globals[name]
        signature = _intrinsic_type(intrinsic, tys) if fnty is None else fnty
        return values.Function(self, signature, name)

    # Metadata. Equal nodes are made once.

    @lazy
    def _nodes(self) -> dict[Any, Any]:
        return {self._key_of(node): node for node in vars(self).pop("_pickled_nodes", ())}

    def __getstate__(self) -> Any:
        """Unpickling could not hash a node that is still waiting for its module."""
        _, state = super().__getstate__()
        if "_nodes" in state:
            state["_pickled_nodes"] = list(state.pop("_nodes").values())
        return None, state

    def _key_of(self, node: Any) -> Any:
        if isinstance(node, values.DIValue):
            return node.kind, node.is_distinct, *self.str_ditok_operands(node.operands)
        return node.operands

    def _element(self, operand: Any) -> Any:
        if operand is None:
            return types.MetaDataType()(None)
        if isinstance(operand, str):
            return values.MetaDataString(self, operand)
        return self._field(operand)

    def _field(self, operand: Any) -> Any:
        return self.add_metadata(operand) if isinstance(operand, (list, tuple)) else operand

    def add_metadata(self, operands: Sequence[Any]) -> values.MDValue:
        """A tuple of values, strings, None, and sequences, which become tuples in turn."""
        if not isinstance(operands, list | tuple):
            raise TypeError(f"expected a list or tuple of metadata values, got {operands!r}")
        return self._tuple_node(tuple(map(self._element, operands)))

    def _tuple_node(self, elements: tuple[Any, ...]) -> values.MDValue:
        node: values.MDValue | None = self._nodes.get(elements)
        if node is None:
            node = self._nodes[elements] = values.MDValue(self, elements, str(len(self.metadata)))
        return node

    def _branch_weights(self, weights: tuple[int, ...]) -> values.MDValue:
        """Front ends ask for the same few again and again."""
        node: values.MDValue | None = self._nodes.get(("branch_weights", weights))
        if node is not None:
            self.scope.register("", True)  # The name that a new MetaDataString would take.
            return node
        if any(weight < 0 for weight in weights):
            raise ValueError("branch weight must be a positive integer")
        title = values.MetaDataString(self, "branch_weights")
        node = self._tuple_node((title, *map(types.IntType(32), weights)))
        self._nodes["branch_weights", weights] = node
        return node

    def str_ditok_operands(self, operands: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
        """With an `encoding` token replaced by its word, so that it compares by value."""
        return [
            (name, field.value if name == "encoding" and type(field) is values.DIToken else field)
            for name, field in operands
        ]

    def add_debug_info(
        self, kind: str, operands: Mapping[str, Any], is_distinct: bool = False
    ) -> values.DIValue:
        """A node such as `!DIFile(filename: "a.py")`, from "DIFile" and its fields."""
        fields = sorted([(name, self._field(field)) for name, field in operands.items()])
        key = kind, is_distinct, *self.str_ditok_operands(fields)
        node: values.DIValue | None = self._nodes.get(key)
        if node is None:
            name = str(len(self.metadata))
            node = self._nodes[key] = values.DIValue(self, is_distinct, kind, fields, name)
        return node

    def add_named_metadata(self, name: str, element: Any = None) -> values.NamedMetaData:
        """Appends `element`, a node or what `add_metadata` takes, to a list that is made if new."""
        named = self.namedmetadata.setdefault(name, values.NamedMetaData(self))
        if element is not None:
            node = element if isinstance(element, values.Value) else self.add_metadata(element)
            if not isinstance(node.type, types.MetaDataType):
                raise TypeError(f"wrong type for metadata element: got {node!r}")
            named.add(node)
        return named

    def get_named_metadata(self, name: str) -> values.NamedMetaData:
        return self.namedmetadata[name]

    # Text.

    def _get_type_lines(self) -> Iterable[str]:
        structs = self.get_identified_types()
        if not structs:
            return self._preamble
        return [*self._preamble, *(struct.get_declaration() for struct in structs.values())]

    def _get_metadata_lines(self) -> list[str]:
        lines = []
        for name, named in self.namedmetadata.items():
            lines.append(f"!{name} = !{{ {', '.join(n.get_reference() for n in named.operands)} }}")
        lines.extend(map(str, self.metadata))
        return lines

    def _stringify_body(self) -> str:
        return "\n".join([*self._get_type_lines(), *map(str, self.global_values)])

    def _stringify_metadata(self) -> str:
        return "\n".join(self._get_metadata_lines())

    def __repr__(self) -> str:
        return native.module_text(self)
