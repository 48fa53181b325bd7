"""Lists that are stored in the IR. Their C++ base has the length and the iterator."""

from __future__ import annotations

from _collections_abc import MutableSequence

from dropforge.ir._utils import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any


class ListView(native.View, MutableSequence["Any"]):
    """Unless a subclass knows better, an edit changes a copy and writes the whole back."""

    def copy(self) -> list[Any]:
        return list(self)

    def _write(self, items: Iterable[Any]) -> None:
        raise NotImplementedError

    def _edit(self, method: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
        items = self.copy()
        method(items, *arguments, **keywords)
        self._write(items)

    def __getitem__(self, index: Any) -> Any:
        return self.copy()[index]

    def __setitem__(self, index: Any, item: Any) -> None:
        self._edit(list.__setitem__, index, item)

    def __delitem__(self, index: Any) -> None:
        self._edit(list.__delitem__, index)

    def insert(self, index: int, value: Any) -> None:
        self._edit(list.insert, index, value)

    def reverse(self) -> None:
        self._edit(list.reverse)

    def sort(self, **keywords: Any) -> None:
        self._edit(list.sort, **keywords)

    def __eq__(self, other: object) -> bool:
        return self.copy() == other

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Any]) -> list[Any]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(self.copy())

    def __reduce__(self) -> Any:
        return list, (self.copy(),)


class _Operands(ListView):
    """A part of an instruction's operands."""

    def _write(self, items: Iterable[Any]) -> None:
        operands = self._owner._operands()
        operands[self._part] = items
        self._owner._reshape(self._owner.opname, operands)


class _OperandPairs(_Operands):
    """The same, as (value, block)."""

    def __len__(self) -> int:
        return super().__len__() // 2

    def __iter__(self) -> Iterator[Any]:
        operands = super().__iter__()
        return zip(operands, operands, strict=True)

    def _write(self, items: Iterable[Any]) -> None:
        super()._write([operand for pair in items for operand in pair])


class _Instructions(ListView):
    """`block.instructions`. What a builder does to it takes constant time."""

    def _write(self, items: Iterable[Any]) -> None:
        for _ in range(len(self)):
            self._owner._remove_item(0)
        for index, instruction in enumerate(items):
            self._owner._insert_item(index, instruction)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.copy()[index]
        return self._owner._item_at(index + len(self) if index < 0 else index)

    def __delitem__(self, index: Any) -> None:
        if isinstance(index, slice):
            super().__delitem__(index)
        else:
            self._owner._remove_item(index + len(self) if index < 0 else index)

    def insert(self, index: int, value: Any) -> None:
        self._owner._insert_item(index, value)

    def index(self, value: Any, *bounds: Any) -> int:
        position: int | None = None if bounds else self._owner._position_of(value)
        return self.copy().index(value, *bounds) if position is None else position
