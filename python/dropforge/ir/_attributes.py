"""Sets of attributes and flags, each of which accepts only the words of its place."""

from __future__ import annotations

from dropforge.ir._utils import require, typed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

_FUNCTION_WORDS = """
    alwaysinline argmemonly builtin cold convergent hot inaccessiblemem_or_argmemonly
    inaccessiblememonly inlinehint jumptable minsize mustprogress naked nobuiltin nocallback
    nocf_check noduplicate nofree noimplicitfloat noinline nomerge nonlazybind noprofile norecurse
    noredzone noreturn nosync nounwind null_pointer_is_valid optdebug optnone optsize readnone
    readonly returns_twice safestack sanitize_address sanitize_hwaddress sanitize_memory
    sanitize_thread speculatable ssp sspreg sspreq sspstrong strictfp uwtable willreturn writeonly
"""
_ARGUMENT_WORDS = """
    allocalign allocptr dead_on_return dead_on_unwind immarg inreg nest noalias nocapture nofree
    nonnull noundef readnone readonly returned signext swiftasync swifterror swiftself writable
    writeonly zeroext
"""
# These are written with the pointee of the argument's type.
_TYPED_WORDS = frozenset(["byref", "byval", "elementtype", "inalloca", "preallocated", "sret"])


class AttributeSet(set[str]):
    """Prints in sorted order."""

    _known: Collection[str] = ()
    # How the attributes start that are given in full, as in `memory(read)` or `"key"="value"`.
    _openings: tuple[str, ...] = ()

    def __init__(self, args: Iterable[str] = ()) -> None:
        for name in [args] if isinstance(args, str) else args:
            self.add(name)

    def add(self, name: str) -> None:
        if name not in self._known and not str(name).startswith(self._openings):
            raise ValueError(f"unknown attr {name!r} for {self}")
        set.add(self, name)

    def _to_list(self, typ: Any) -> list[str]:
        return sorted(self)

    def __reduce__(self) -> Any:
        return _restore, (type(self), list(self)), vars(self)


def _restore(kind: type[AttributeSet], words: list[str]) -> AttributeSet:
    restored = kind()
    restored.update(words)
    return restored


class _ByteCount:
    """An attribute with a number. Zero leaves it out."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.key = "_" + name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else getattr(instance, self.key, 0)

    def __set__(self, instance: Any, count: int) -> None:
        require(isinstance(count, int) and count >= 0, "expected a number of bytes")
        setattr(instance, self.key, count)


class FunctionAttributes(AttributeSet):
    _known = frozenset(_FUNCTION_WORDS.split())
    _openings = ('"', "allockind(", "allocsize(", "memory(", "uwtable(", "vscale_range(")
    _personality: Any = None
    alignstack = _ByteCount()

    def add(self, name: str) -> None:
        rival = {"alwaysinline": "noinline", "noinline": "alwaysinline"}.get(name)
        if rival in self:
            raise ValueError("Can't have alwaysinline and noinline")
        super().add(name)

    @property
    def personality(self) -> Any:
        return self._personality

    @personality.setter
    def personality(self, val: Any) -> None:
        from dropforge.ir.values import GlobalValue

        require(val is None or isinstance(val, GlobalValue), "a personality is a global")
        self._personality = val

    def _to_list(self, ret_type: Any) -> list[str]:
        words = super()._to_list(ret_type)
        if self.alignstack:
            words.append(f"alignstack({self.alignstack})")
        if self.personality:
            words.append(f"personality {typed(self.personality)}")
        return words


class ArgumentAttributes(AttributeSet):
    _known = _TYPED_WORDS.union(_ARGUMENT_WORDS.split())
    _openings = (
        *('"', "captures(", "initializes(", "nofpclass(", "range("),
        *(word + "(" for word in _TYPED_WORDS),
    )
    align = _ByteCount()
    dereferenceable = _ByteCount()
    dereferenceable_or_null = _ByteCount()

    def _to_list(self, typ: Any) -> list[str]:
        words = sorted(self)
        if not self.isdisjoint(_TYPED_WORDS):
            words = [f"{word}({typ.pointee})" if word in _TYPED_WORDS else word for word in words]
        if not vars(self):  # No number of bytes has been set.
            return words
        counts = {
            "align {}": self.align,
            "dereferenceable({})": self.dereferenceable,
            "dereferenceable_or_null({})": self.dereferenceable_or_null,
        }
        return words + [form.format(size) for form, size in counts.items() if size]


class CallInstrAttributes(AttributeSet):
    _known = FunctionAttributes._known
    _openings = FunctionAttributes._openings


class FastMathFlags(AttributeSet):
    _known = frozenset(["afn", "arcp", "contract", "fast", "ninf", "nnan", "nsz", "reassoc"])
