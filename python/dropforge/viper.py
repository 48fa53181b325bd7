"""Viper source in, callable functions out."""

from __future__ import annotations

import os

from dropforge._native import viper as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

__all__ = ["Function", "Module", "Panic", "compile"]

Function = native.Function


class Panic(RuntimeError):  # noqa: N818
    """The Viper code panicked, or let an exception out. The module can still be used."""


class Module:
    """Has each function as an attribute, and as an item."""

    def __init__(self, functions: dict[str, Function]) -> None:
        vars(self).update(functions)

    def __getitem__(self, name: str) -> Function:
        function: Function = vars(self)[name]
        return function

    def __getattr__(self, name: str) -> Function:
        raise AttributeError(f"the module has no function {name!r} that Python can call")

    def __contains__(self, name: str) -> bool:
        return name in vars(self)


def compile(
    source: str,
    *,
    opt: int = 2,
    filename: str = "<viper>",
    search_path: Iterable[str | os.PathLike[str]] = (".",),
    libraries: Iterable[str] = (),
) -> Module:
    """Compiles a module and runs its top-level statements, but not its `main`.

    Generic, variadic and `static` functions are left out. Errors raise `dropforge.InvalidInput`.
    """
    if opt not in (0, 1, 2, 3):
        raise ValueError("opt must be 0, 1, 2 or 3")
    folders = [os.fspath(folder) for folder in search_path]
    functions, said = native.compile(source, filename, folders, opt, list(libraries))
    if said:
        import warnings

        warnings.warn(said, SyntaxWarning, stacklevel=2)
    return Module(functions)
