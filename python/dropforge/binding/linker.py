from dropforge.binding.ffi import handle_of
from dropforge.binding.module import ModuleRef


def link_modules(dst: ModuleRef, src: ModuleRef) -> None:
    """Links `src` into `dst` and closes it. If that fails, both are as they were."""
    handle_of(dst, ModuleRef)
    dst.link_in(src)
