"""Earlier builds pickled a function's code as a tuple for each record and each block."""

from array import array
from typing import Any


def upgrade(objects: Any, records: Any, blocks: Any) -> tuple[Any, list[str], list[Any], bytes]:
    """Gives the form that src/python/ir/pickling.cpp describes."""
    stems: list[str] = []
    handles: list[Any] = []
    words = array("I", [len(records), len(blocks)])

    def add_slot(
        handle: Any, name: str, parent: int, setting: int, form: int, custom: bool
    ) -> None:
        has_handle = handle is not None
        words.extend([len(stems), 0, parent, setting, form | custom << 8 | has_handle << 9])
        stems.append(name)
        if has_handle:
            handles.append(handle)

    for slot, opcode, detail, flags, typ, operands in records:
        add_slot(*slot)
        words.extend([opcode | detail << 8 | flags << 16, typ, len(operands), *operands])
    for slot, terminator, members in blocks:
        add_slot(*slot)
        words.extend([terminator, len(members), *members])
    return objects, stems, handles, words.tobytes()
