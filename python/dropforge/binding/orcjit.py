"""The engine that llvmlite builds on LLVM's ORC: named libraries that see only what they import."""

from __future__ import annotations

from _thread import RLock
from _weakref import ref

from dropforge._native import binding as native
from dropforge.binding.ffi import ObjectRef, address_from, handle_of
from dropforge.binding.module import handle_of_any_module
from dropforge.binding.targets import Target, TargetData, TargetMachine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import Self


class _Library:
    """Its code is freed when the last tracker and the last library that uses it are gone."""

    def __init__(self, dependencies: list[_Library]) -> None:
        self.engine = native.Engine()
        self.dependencies = dependencies
        self.names: set[str] = set()

    def find(self, name: str) -> int:
        if name not in self.names:
            raise RuntimeError(f"Symbols not found: [ {name} ]")
        return self.engine.find(name)


class ResourceTracker(ObjectRef):
    """Keeps a library's code alive, and gives the addresses that were asked for by name."""

    def __init__(self, ptr: _Library, name: str, addresses: dict[str, int]) -> None:
        super().__init__(ptr)
        self._name = name
        self._addresses = addresses

    def __getitem__(self, item: str) -> int:
        return self._addresses[item]

    @property
    def name(self) -> str:
        return self._name


class LLJIT(ObjectRef):
    _handle: native.Machine

    def __init__(self, ptr: TargetMachine) -> None:
        super().__init__(handle_of(ptr, TargetMachine))
        self._target_data = ptr.target_data
        self._libraries: dict[str, ref[_Library]] = {}
        self._lock = RLock()

    @property
    def target_data(self) -> TargetData:
        return self._target_data

    def lookup(self, dylib: str, fn: str) -> ResourceTracker:
        assert not self.closed, "Cannot lookup in closed JIT"
        library = self._library(dylib)
        return ResourceTracker(library, dylib, {fn: library.find(fn)})

    def _library(self, name: str) -> _Library:
        reference = self._libraries.get(name)
        if reference is None or (library := reference()) is None:
            raise RuntimeError(f"No such library: {name}")
        return library

    def _register(self, name: str, library: _Library) -> None:
        libraries = self._libraries
        with self._lock:
            if name in libraries:
                raise RuntimeError(f"Library name is already in use: {name}")
            libraries[name] = ref(library, lambda _: libraries.pop(name, None))


def create_lljit_compiler(
    target_machine: TargetMachine | None = None,
    *,
    use_jit_link: bool = False,
    suppress_errors: bool = False,
) -> LLJIT:
    """The keywords make no difference: there is one linker, and it prints nothing."""
    if target_machine is None:
        target_machine = Target.from_default_triple().create_target_machine("native")
    return LLJIT(target_machine)


def _assemble(text: str) -> bytes:
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-c", "-x", "assembler", "-", "-o", f"{folder}/code.o"]
        outcome = subprocess.run(command, input=text, capture_output=True, text=True)
        if outcome.returncode != 0:
            raise RuntimeError(f"the assembler failed:\n{outcome.stderr}")
        with open(f"{folder}/code.o", "rb") as file:
            return file.read()


class JITLibraryBuilder:
    def __init__(self) -> None:
        self._modules: list[object] = []
        self._assembly: list[str] = []
        self._images: list[bytes] = []
        self._library_names: list[str] = []
        self._sees_process = False
        self._imports: dict[str, int] = {}
        self._exports: list[str] = []

    def add_ir(self, llvmir: object) -> Self:
        self._modules.append(str(llvmir))
        return self

    def add_native_assembly(self, asm: object) -> Self:
        """It is assembled by the system's `cc`."""
        self._assembly.append(str(asm))
        return self

    def add_object_img(self, data: bytes) -> Self:
        self._images.append(bytes(data))
        return self

    def add_object_file(self, file_path: str | PathLike[str]) -> Self:
        with open(file_path, "rb") as file:
            return self.add_object_img(file.read())

    def add_jit_library(self, name: str) -> Self:
        self._library_names.append(str(name))
        return self

    def add_current_process(self) -> Self:
        self._sees_process = True
        return self

    def import_symbol(self, name: str, address: int) -> Self:
        self._imports[str(name)] = address_from(address)
        return self

    def export_symbol(self, name: str) -> Self:
        self._exports.append(str(name))
        return self

    def link(self, lljit: LLJIT, library_name: str) -> ResourceTracker:
        """Compiles and links the library, and runs its constructors."""
        assert not lljit.closed, "Cannot add to closed JIT"
        assert str(library_name), "Library cannot be empty"
        library = _Library([lljit._library(name) for name in self._library_names])
        for name, address in self._imports.items():
            library.engine.define(name, address)
        library.names.update(self._imports)

        needed = self._add_code(library, lljit._handle)
        for name in sorted(needed - library.names):
            owner = next((each for each in library.dependencies if name in each.names), None)
            if owner is not None:
                library.engine.define(name, owner.find(name))
            elif not self._sees_process:
                exports = ", ".join(self._exports)
                raise RuntimeError(
                    f"Failed to materialize symbols: {{ {exports} }}: undefined symbol '{name}'"
                )
        library.engine.link_completely()
        addresses = {name: library.find(name) for name in self._exports}
        lljit._register(str(library_name), library)
        library.engine.run_constructors()
        return ResourceTracker(library, library_name, addresses)

    def _add_code(self, library: _Library, machine: native.Machine) -> set[str]:
        """Returns the names that the code refers to, but for the back end's own routines."""
        needed: set[str] = set()
        for module in map(handle_of_any_module, self._modules):
            code = machine.compile(module)
            declared = {value.name() for value in module.functions() + module.variables()}
            needed.update(declared.intersection(code.imports()))
            library.names.update(code.exports())
            library.engine.add(code, False)
        for code in map(native.Object.read, [*self._images, *map(_assemble, self._assembly)]):
            needed.update(code.imports())
            library.names.update(code.exports())
            library.engine.add(code, True)
        return needed
