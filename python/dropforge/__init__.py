"""LLVM-compatible IR in, machine code out: llvmlite's interface on a much faster compiler."""

from dropforge import viper
from dropforge._compile import CompiledFunction, CompiledModule, build, jit
from dropforge._native import Error, InternalError, InvalidInput, Unsupported
from dropforge._native import version as __version__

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
