"""The pass managers of llvmlite before 0.45."""

from dropforge.binding import newpassmanagers
from dropforge.binding.module import ModuleRef
from dropforge.binding.newpassmanagers import FunctionPassManager as FunctionPassManager
from dropforge.binding.newpassmanagers import ModulePassManager as ModulePassManager

PassManager = newpassmanagers.NewPassManager


def create_module_pass_manager() -> ModulePassManager:
    return ModulePassManager()


def create_function_pass_manager(module: ModuleRef) -> FunctionPassManager:
    return FunctionPassManager(module)


def __getattr__(name: str) -> object:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(newpassmanagers, name)
