"""`ir.parse`. The real parser does the reading; this builds objects from what it reports.

Whatever llvmlite's classes have no place for is kept as it is printed, so that nothing is lost.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from dropforge import ir
from dropforge.ir._metadata import _Node
from dropforge.ir._utils import native

_SCALARS = (ir.HalfType, ir.BFloatType, ir.FloatType, ir.DoubleType, ir.FP128Type)
_SIMPLE_TYPES = {str(kind()): kind for kind in (*_SCALARS, ir.VoidType, ir.MetaDataType)}
_SPECIAL_CONSTANTS = {"undef": ir.Undefined, "poison": ir.Poison, "zeroinitializer": None}
_ARITHMETIC = """add sub mul udiv sdiv urem srem shl lshr ashr and or xor
    fneg fadd fsub fmul fdiv frem freeze"""
_CASTS = """trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp
    ptrtoint ptrtoaddr inttoptr bitcast addrspacecast"""
_CLASSES: dict[str, type[ir.Instruction]] = {
    **dict.fromkeys(_ARITHMETIC.split(), ir.Instruction),
    **dict.fromkeys(_CASTS.split(), ir.CastInstr),
    "ret": ir.Ret,
    "br": ir.Branch,
    "resume": ir.Branch,
    "switch": ir.SwitchInstr,
    "unreachable": ir.Unreachable,
    "call": ir.CallInstr,
    "icmp": ir.ICMPInstr,
    "fcmp": ir.FCMPInstr,
    "select": ir.SelectInstr,
    "phi": ir.PhiInstr,
    "alloca": ir.AllocaInstr,
    "load": ir.LoadInstr,
    "store": ir.StoreInstr,
    "getelementptr": ir.GEPInstr,
    "extractvalue": ir.ExtractValue,
    "insertvalue": ir.InsertValue,
    "extractelement": ir.ExtractElement,
    "insertelement": ir.InsertElement,
    "shufflevector": ir.ShuffleVector,
}
_LINKAGES = """private internal available_externally linkonce linkonce_odr weak weak_odr common
    appending extern_weak external"""
_VISIBILITIES = {"dso_local", "hidden", "protected", "dllimport", "dllexport"}

_STRING = r'"[^"]*"'
_NAME = rf"[%@](?:{_STRING}|[-\w$.]+)"
_ATTACHMENTS = re.compile(r"(?:,? ![-\w$.\\]+ !\d+)+$")
# A line, with those that continue it: switch cases, clauses, the edges of an invoke.
_STATEMENT = re.compile(r"^ +(\S.*(?:\n(?:    (?!#).*|  \].*))*)", re.MULTILINE)


class _TextType(ir.Type):
    def __init__(self, text: str) -> None:
        self.text = text

    def _to_string(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _TextType) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


class _TextNode(_Node):
    def __init__(self, module: ir.Module, name: str, text: str) -> None:
        super().__init__(module, (), name)
        self.text = text

    def _content(self) -> str:
        return self.name

    def descr(self, buf: list[str]) -> None:
        buf.append(self.text + "\n")


class _TextGlobal(ir.GlobalValue):
    def __init__(self, module: ir.Module, typ: ir.Type, name: str, text: str) -> None:
        super().__init__(module, typ, name)
        self.text = text
        module.add_global(self)

    def descr(self, buf: list[str]) -> None:
        buf.append(self.text + "\n")


class _TextInstruction(ir.Instruction):
    """Its pieces are text, and the indices of operands, so that edits to those show."""

    pieces: list[str | int]

    def descr(self, buf: list[str]) -> None:
        operands = self._operands()
        for piece in self.pieces:
            buf.append(piece if isinstance(piece, str) else operands[piece].get_reference())
        buf.append(self._stringify_metadata(True) + "\n")


def _split(text: str, separator: str) -> list[str]:
    """Splits outside quotes and brackets."""
    parts, start, depth = [], 0, 0
    for mark in re.finditer(rf"{_STRING}|[][(){{}}<>]|{separator}", text):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if depth == 0 and mark[0] == separator:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [*parts, text[start:]]


class Reader:
    def __init__(self, source: str) -> None:
        text, self.type_rows, global_rows = native.dissect(source)
        self.module = ir.Module("<string>", ir.Context())
        self.module.triple = ""
        self.types: dict[int, Any] = {}
        self.nodes: dict[str, _TextNode] = {}
        self.values: dict[str, Any] = {"global": self.module.globals}

        definitions = self.read_outline(text)
        self.read_structs()
        for row in global_rows:
            self.declare(definitions[row[1]], *row[:4])
        for name, spelling, _, _, initializer, *function in global_rows:
            made = self.module.globals[name]
            if isinstance(made, ir.Function):
                self.define_function(made, definitions[spelling], *function)
            elif isinstance(made, ir.GlobalVariable) and initializer:
                made.initializer = self.operand(initializer)

    def read_outline(self, text: str) -> dict[str, str]:
        """Returns the text of each global, by its name as it is spelled."""
        definitions, preamble, named = {}, [], []
        for entity in re.findall(r"^define .*(?:\n.*)*?\n}$|^.+", text, re.MULTILINE):
            subject, _, content = entity.partition(" = ")
            if entity.startswith(("@", "define ", "declare ")):
                names = re.findall(rf"{_NAME}|{_STRING}", entity.partition("\n")[0])
                definitions[next(name for name in names if name[0] == "@")] = entity
            elif subject == "target triple":
                self.module.triple = content[1:-1]
            elif subject == "target datalayout":
                self.module.data_layout = content[1:-1]
            elif re.fullmatch(r"!\d+", subject):
                self.nodes[subject] = _TextNode(self.module, subject[1:], content)
            elif entity.startswith("!"):
                named.append((subject[1:], content[2:-1]))
            elif not entity.startswith("%"):
                preamble.append(entity)
        for name, nodes in named:
            operands = self.module.add_named_metadata(name).operands
            for node in filter(None, _split(nodes, ", ")):
                operands.append(
                    self.nodes.get(node) or ir.FormattedConstant(ir.MetaDataType(), node)
                )
        self.module._preamble = preamble
        return definitions

    def read_structs(self) -> None:
        rows = {index: row for index, row in enumerate(self.type_rows) if row[1] == "identified"}
        # The text that is kept calls a numbered struct `%0`, which `%"0"` is not.
        numbered = {index for index, row in rows.items() if not row[6]}
        for index, (text, *_, is_packed, name) in rows.items():
            self.types[index] = (
                _TextType(text)
                if index in numbered
                else self.module.context.get_identified_type(name, is_packed)
            )
        declarations = {}
        for index, (text, *_, members, is_packed, _) in rows.items():
            fields = [self.type_at(member) for member in members or ()]
            if index not in numbered and members is not None:
                self.types[index].set_body(*fields)
            elif index in numbered and text[1:].isdigit():
                body = "opaque" if members is None else ir.LiteralStructType(fields, is_packed)
                declarations[int(text[1:])] = f"{text} = type {body}"
        self.module._preamble = [
            *self.module._preamble,
            *dict(sorted(declarations.items())).values(),
        ]

    def type_at(self, index: int) -> Any:
        if index not in self.types:
            self.types[index] = self.new_type(*self.type_rows[index][:6])
        return self.types[index]

    def new_type(
        self, text: str, kind: str, number: int, element: int, members: list[int], flag: bool
    ) -> Any:
        match kind:
            case "integer":
                return ir.IntType(number)
            case "pointer":
                return ir.PointerType(addrspace=number)
            case "vector":
                return ir.VectorType(self.type_at(element), number)
            case "array":
                return ir.ArrayType(self.type_at(element), number)
            case "struct":
                return ir.LiteralStructType(map(self.type_at, members), flag)
            case "function":
                return ir.FunctionType(self.type_at(element), map(self.type_at, members), flag)
        return _SIMPLE_TYPES[text]() if text in _SIMPLE_TYPES else _TextType(text)

    def operand(self, row: tuple[str, int, Any]) -> Any:
        kind, typ, content = row
        if kind == "number":
            return self.type_at(typ)(content)
        if kind != "text":
            return self.values[kind][content]
        if content == "null":
            return self.type_at(typ)(None)
        if content in _SPECIAL_CONSTANTS and not isinstance(self.type_at(typ), ir.VectorType):
            return self.type_at(typ)(_SPECIAL_CONSTANTS[content])
        return ir.FormattedConstant(self.type_at(typ), content)

    def take_attachments(self, owner: Any, text: str) -> str:
        """Moves the metadata at the end of `text` to `owner`, and returns the rest."""
        found = _ATTACHMENTS.search(text) if " !" in text else None
        pairs = re.findall(r"!(\S+) (!\d+)", found[0]) if found else []
        if not found or len(dict(pairs)) != len(pairs):
            return text
        for kind, node in pairs:
            owner.set_metadata(kind, self.nodes[node])
        return text[: found.start()]

    def declare(self, text: str, name: str, spelling: str, typ: int, space: int) -> None:
        if not text.startswith("@"):
            function = ir.Function(self.module, self.type_at(typ), name)
            function.type = function.ftype.as_pointer(space)
            return
        text = text.removeprefix(f"{spelling} = ")
        words = _split(_split(text, ", ")[0], " ")
        if not {"global", "constant"} & set(words) or re.search(r" #\d+$", text):
            _TextGlobal(self.module, ir.PointerType(addrspace=space), name, text)
            return
        made = ir.GlobalVariable(self.module, self.type_at(typ), name, space)
        made.global_constant = "constant" in words
        words = words[: words.index("constant" if made.global_constant else "global")]
        made.linkage = words.pop(0) if words and words[0] in _LINKAGES.split() else ""
        made.unnamed_addr = "unnamed_addr" in words
        made._qualifiers = "externally_initialized" if "externally_initialized" in words else ""
        placed = ("unnamed_addr", "addrspace", "externally_initialized")
        made.storage_class = " ".join(word for word in words if not word.startswith(placed))
        for part in _split(self.take_attachments(made, text), ", ")[1:]:
            if part.startswith("align "):
                made.align = int(part.removeprefix("align "))
            elif part.startswith("section "):
                made.section = part.removeprefix("section ")[1:-1]
            else:
                made._properties += ", " + part

    def define_function(
        self,
        function: ir.Function,
        text: str,
        convention: str,
        attributes: list[list[str]],
        arguments: list[str],
        blocks: list[Any],
    ) -> None:
        header, _, body = text.partition("\n")
        words = _split(self.take_attachments(function, header.removesuffix(" {")), " ")[1:]
        name_at = next(index for index, word in enumerate(words) if word.startswith("@"))
        # A declaration's metadata also comes before its linkage.
        leading = _VISIBILITIES.union(_LINKAGES.split())
        function.linkage = " ".join(w for w in words[:name_at] if w in leading or w[0] == "!")
        function.calling_convention = convention
        after = [word for word in words[name_at + 1 :] if not word.startswith("#")]
        while after and after[0].startswith(("unnamed_addr", "local_unnamed_addr", "addrspace")):
            function._qualifiers = f"{function._qualifiers} {after.pop(0)}".strip()
        if after[:1] == ["section"]:
            function.section, after = after[1][1:-1], after[2:]
        function._properties = " ".join(after)
        function.attributes.update(attributes[0] if attributes else ())
        for owner, slot in zip(
            (function.return_value, *function.args), attributes[1:], strict=False
        ):
            owner.attributes.update(slot)
        for argument, name in zip(function.args, arguments, strict=False):
            if argument.name != name:
                argument.name = name
        self.define_body(function, blocks, iter(_STATEMENT.findall(body)))

    def define_body(self, function: ir.Function, blocks: list[Any], lines: Iterator[str]) -> None:
        # First make every value, since a use may come before its definition.
        self.values["block"] = {key: function.append_basic_block(name) for key, name, _ in blocks}
        self.values["local"] = dict(enumerate(function.args))
        for key, _, rows in blocks:
            block = self.values["block"][key]
            for index, (number, name, opname, typ, operands, _, flags, settings) in enumerate(rows):
                kind = self.class_for(opname, operands, flags, settings)
                made = self.values["local"][number] = kind.__new__(kind)
                made._create(block, self.type_at(typ), name)
                block._insert_item(index, made)
            block.terminator = made
        for _, _, rows in blocks:
            for number, name, opname, _, operands, spellings, flags, settings in rows:
                made = self.values["local"][number]
                line = self.take_attachments(made, next(lines))
                if isinstance(made, _TextInstruction):
                    made.pieces = _pieces(line, spellings, is_named=bool(name))
                    made._reshape(opname, [row and self.operand(row) for row in operands])
                else:
                    name_in_full = opname if operands or opname != "ret" else "ret void"
                    made._reshape(name_in_full, map(self.operand, operands))
                    self.apply_settings(made, flags, settings)

    def class_for(
        self, opname: str, operands: list[Any], flags: list[str], settings: Any
    ) -> type[ir.Instruction]:
        if settings is None or opname not in _CLASSES:
            return _TextInstruction
        if opname == "call":
            # CallInstr takes its type from the callee, which an opaque pointer does not give.
            callee = self.module.globals.get(operands[0][2]) if operands[0][0] == "global" else None
            is_direct = isinstance(callee, ir.Function) and not callee.type.addrspace
            if not is_direct or callee.ftype != self.type_at(settings[0]):  # type: ignore[union-attr]
                return _TextInstruction
        return ir.ConditionalBranch if opname == "br" and len(operands) == 3 else _CLASSES[opname]

    def apply_settings(self, made: ir.Instruction, flags: list[str], settings: Any) -> None:
        match made:
            case ir.CallInstr():
                _, made.cconv, made.tail, attributes = settings
                made.fastmath.update(flags)
                for slot, words in enumerate(attributes):
                    if words and slot < 2:
                        (made.attributes, made.return_attributes)[slot].update(words)
                    elif words:
                        made.arg_attributes[slot - 2] = ir.ArgumentAttributes()
                        made.arg_attributes[slot - 2].update(words)
                return
            case ir.CompareInstr():
                [made.op] = settings
            case ir.LoadInstr() | ir.StoreInstr():
                [made.align] = settings
            case ir.AllocaInstr():
                made.allocated_type, made.align = self.type_at(settings[0]), settings[1]
            case ir.GEPInstr():
                made.source_etype = self.type_at(settings[0])
                made.inbounds = "inbounds" in flags
                flags = [flag for flag in flags if flag != "inbounds"]
            case ir.ExtractValue() | ir.InsertValue():
                made.indices = settings
        if flags:
            made.flags = flags


def _pieces(line: str, spellings: list[str | None], *, is_named: bool) -> list[str | int]:
    positions = {spelling: index for index, spelling in enumerate(spellings)}
    parts = re.split(f"({_NAME}|{_STRING})", line)
    if is_named:
        parts[:3] = [parts[2].removeprefix(" = ")]
    return [positions.get(part, part) for part in parts]
