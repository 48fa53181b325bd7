"""Contexts are accepted and mean nothing: every module owns its own types and constants."""

from dropforge.binding.ffi import ObjectRef


class ContextRef(ObjectRef):
    def __init__(self, context_ptr: object) -> None:
        super().__init__(context_ptr)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ContextRef) and self._handle is other._handle

    def __hash__(self) -> int:
        return id(self._handle)


class GlobalContextRef(ContextRef):
    pass


def create_context() -> ContextRef:
    return ContextRef(object())


def get_global_context() -> GlobalContextRef:
    return GlobalContextRef(GlobalContextRef)
