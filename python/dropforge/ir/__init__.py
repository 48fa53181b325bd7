"""Builds IR. It has the names of `llvmlite.ir`, and prints the same text."""

# ruff: noqa: F403
from dropforge.ir import _utils
from dropforge.ir._views import _Instructions as _Instructions
from dropforge.ir._views import _Operands as _Operands
from dropforge.ir.builder import IRBuilder as IRBuilder
from dropforge.ir.context import Context as Context
from dropforge.ir.context import global_context as global_context
from dropforge.ir.instructions import *
from dropforge.ir.module import Module as Module
from dropforge.ir.transforms import *
from dropforge.ir.types import *
from dropforge.ir.types import _TypedPointerType as _TypedPointerType
from dropforge.ir.values import *


def parse(text: str) -> Module:
    """Reads LLVM's text into a module that can be edited, with a context of its own."""
    from dropforge.ir._parser import Reader

    return Reader(text).module


_utils.native.install_shortcuts()
