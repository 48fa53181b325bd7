"""The pass manager builder of llvmlite before 0.45."""

from dropforge.binding import _steps
from dropforge.binding.ffi import ObjectRef
from dropforge.binding.newpassmanagers import NewPassManager


class PassManagerBuilder(ObjectRef):
    """Only `opt_level` has an effect. The other settings are kept, to be read back."""

    opt_level = 2
    size_level = 0
    inlining_threshold: int | None = None
    disable_unroll_loops = False
    loop_vectorize = False
    slp_vectorize = False

    def __init__(self, ptr: object = None) -> None:
        pass

    def populate(self, pm: NewPassManager) -> None:
        if not isinstance(pm, NewPassManager):
            raise TypeError(pm)
        if self.opt_level > 0:
            pm._add(_steps.Pipeline(min(self.opt_level, 3)))


def create_pass_manager_builder() -> PassManagerBuilder:
    return PassManagerBuilder()
