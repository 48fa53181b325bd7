"""ELF object files."""

from __future__ import annotations

from dropforge._native import binding as native
from dropforge.binding.ffi import ObjectRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from os import PathLike
    from typing import Self


class SectionIteratorRef(ObjectRef):
    """A section, and a cursor over those that follow it."""

    _handle: list[tuple[bytes, bool, int, bytes]]
    _position = 0

    def name(self) -> bytes:
        return self._handle[self._position][0]

    def is_text(self) -> bool:
        return self._handle[self._position][1]

    def size(self) -> int:
        return self._handle[self._position][2]

    def address(self) -> int:
        return 0  # The sections of a relocatable file have none yet.

    def data(self) -> bytes:
        return self._handle[self._position][3].ljust(self.size(), b"\0")

    def is_end(self, object_file: ObjectFileRef) -> bool:
        return self._position >= len(self._handle)

    def next(self) -> None:
        self._position += 1


class ObjectFileRef(ObjectRef):
    _handle: bytes

    @classmethod
    def from_data(cls, data: bytes) -> Self:
        return cls(bytes(memoryview(data)))

    @classmethod
    def from_path(cls, path: str | PathLike[str]) -> Self:
        with open(path, "rb") as file:
            return cls(file.read())

    def sections(self) -> Iterator[SectionIteratorRef]:
        sections = native.Object.read(self._handle).sections()
        for position in range(len(sections)):
            section = SectionIteratorRef(sections)
            section._position = position
            yield section
