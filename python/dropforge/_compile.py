"""From a module to callable code, a library or an executable, each in one call."""

from __future__ import annotations

from dropforge._native import binding as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from os import PathLike
    from typing import Any

CompiledFunction = native.CompiledFunction


def _handle_of(module: object) -> native.Module:
    if (handle := native.from_built(module)) is not None:
        return handle
    from dropforge.binding.module import handle_of_any_module

    return handle_of_any_module(module)


def _machine(opt: int, cpu: str, features: str, backend: str | None) -> native.Machine:
    if opt not in (0, 1, 2, 3):
        raise ValueError("opt must be 0, 1, 2 or 3")
    return native.Machine("", cpu, features, opt, optimises_ir=True, backend=backend or "")


def _signatures(module: Any, handle: native.Module) -> list[native.Signature]:
    """Only a module that was built still knows what its pointers point at."""
    signatures = native.signatures(handle)
    for signature in signatures:
        if signature.takes_pointers() and hasattr(module, "get_global"):
            parameters = module.get_global(signature.name).ftype.args
            signature.set_pointees([str(getattr(each, "pointee", "")) for each in parameters])
    return signatures


class _Imports:
    """Keeps what the code imports alive, until the code's destructors have run."""

    def __init__(self, engine: native.Engine, symbols: Mapping[str, object]) -> None:
        self.engine, self.symbols = engine, symbols

    def __del__(self) -> None:
        self.engine.run_destructors()


class CompiledModule:
    """Has each function that the module exports as an attribute, and as an item."""

    # Mangled, so that they hide no function.
    __slots__ = ("__dict__", "__engine", "__functions", "__owner", "__releases_gil")

    def __init__(
        self,
        engine: native.Engine,
        signatures: list[native.Signature],
        imports: Mapping[str, object] | None,
        *,
        release_gil: bool,
    ) -> None:
        self.__engine = engine
        self.__owner = _Imports(engine, imports) if imports else engine
        # The optimiser drops a `linkonce` function that nothing calls.
        self.__functions = {
            each.name: (each, address) for each in signatures if (address := engine.find(each.name))
        }
        self.__releases_gil = release_gil

    def __getitem__(self, name: str) -> CompiledFunction:
        signature, address = self.__functions[name]
        return signature.bind(address, self.__owner, self.__releases_gil)

    def __getattr__(self, name: str) -> CompiledFunction:
        if name.startswith("_CompiledModule__") or name not in self.__functions:
            raise AttributeError(f"the module exports no function {name!r}")
        function = self.__dict__[name] = self[name]
        return function

    def __contains__(self, name: str) -> bool:
        return name in self.__functions

    def __dir__(self) -> list[str]:
        return [*self.__functions, "address_of"]

    def address_of(self, name: str) -> int:
        """Of a variable or a function. It is valid while this object or a function of it lives."""
        if not (address := self.__engine.find(name)):
            raise KeyError(name)
        return address


def jit(
    module: object,
    *,
    opt: int = 2,
    symbols: Mapping[str, object] | None = None,
    libraries: Iterable[str] = (),
    release_gil: bool = False,
    cpu: str = "native",
    features: str = "",
    backend: str | None = None,
) -> CompiledModule:
    """Compiles an `ir.Module`, a `ModuleRef` or IR text, and runs its constructors.

    `symbols` gives declarations their addresses: integers, ctypes pointers and callbacks, or
    compiled functions, which are then kept alive. The module itself is left as it was.
    """
    handle = _handle_of(module)
    engine = native.Engine()
    engine.add(_machine(opt, cpu, features, backend).compile(handle), False)
    for library in libraries:
        engine.load_library(library)
    imports = dict(symbols) if symbols else None
    if imports:
        from dropforge.binding.ffi import address_from

        for name, value in imports.items():
            address = value.address if isinstance(value, CompiledFunction) else address_from(value)
            engine.define(name, address)
    engine.link_completely()
    engine.run_constructors()
    return CompiledModule(engine, _signatures(module, handle), imports, release_gil=release_gil)


def build(
    module: object,
    output: str | PathLike[str],
    *,
    shared: bool = False,
    opt: int = 2,
    libraries: Iterable[str] = (),
    cpu: str = "",
    features: str = "",
    backend: str | None = None,
) -> None:
    """Writes an executable, or a shared library, linked by the system's `cc`."""
    import os
    import warnings

    machine = _machine(opt, cpu, features, backend)
    if said := machine.link(_handle_of(module), os.fspath(output), shared, list(libraries)):
        warnings.warn(said, RuntimeWarning, stacklevel=2)
