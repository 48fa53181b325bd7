"""LLVM-compatible IR in, machine code out: llvmlite's interface on a much faster compiler."""

from dropforge._native import Error, InternalError, InvalidInput, Unsupported
from dropforge._native import version as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dropforge import viper
    from dropforge._compile import CompiledFunction, CompiledModule, build, jit
else:

    def __getattr__(name):
        """These load on first use, as a program that was written for llvmlite needs none."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        submodule = "viper" if name == "viper" else "_compile"
        holder = __import__(f"{__name__}.{submodule}", fromlist=["*"])
        return globals().setdefault(name, vars(holder).get(name, holder))

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "CompiledFunction",
    "CompiledModule",
    "Error",
    "InternalError",
    "InvalidInput",
    "Unsupported",
    "__version__",
    "build",
    "jit",
    "viper",
]
