"""The engine that llvmlite builds on LLVM's MCJIT."""

from __future__ import annotations

from _thread import RLock
from time import perf_counter

from dropforge._native import Error
from dropforge._native import binding as native
from dropforge.binding import _steps
from dropforge.binding.ffi import ObjectRef, address_from, handle_of, long_work
from dropforge.binding.module import ModuleRef
from dropforge.binding.object_file import ObjectFileRef
from dropforge.binding.targets import TargetData, TargetMachine, create_target_data
from dropforge.binding.value import ValueRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def create_mcjit_compiler(
    module: ModuleRef, target_machine: TargetMachine, use_lmm: bool | None = None
) -> ExecutionEngine:
    """The engine shares the target machine, which stays the caller's."""
    return ExecutionEngine(target_machine, module)


def check_jit_execution() -> None:
    """Raises OSError if the system does not let this process make executable memory."""
    try:
        native.check_executable_memory()
    except Error as error:
        raise OSError(f"cannot allocate executable memory: {error.message}") from None


class ExecutionEngine(ObjectRef):
    """Closing it frees its code and closes its modules."""

    _handle: native.Engine
    _notify: Callable[[ModuleRef, bytes], object] | None = None
    _get_buffer: Callable[[ModuleRef], bytes | None] | None = None
    _target_data: TargetData | None = None

    def __init__(self, ptr: TargetMachine, module: ModuleRef) -> None:
        self._machine: native.Machine = handle_of(ptr, TargetMachine)
        self._triple = ptr._triple
        handle = handle_of(module, ModuleRef)
        # A module that the program closes is still compiled, hence the handles.
        self._modules: dict[ModuleRef, native.Module] = {module: handle}
        self._uncompiled = [module]
        self._refused: list[ModuleRef] = []
        self._lock = RLock()
        self._handle = native.Engine()

    def close(self) -> None:
        with self._lock:
            self.detach()
            for module in self._modules:
                module.detach()
            self._modules, self._uncompiled, self._refused = {}, [], []

    def _check_open(self) -> native.Engine:
        return self._handle

    def add_module(self, module: ModuleRef) -> None:
        with self._lock:
            self._check_open()
            if module in self._modules:
                raise KeyError("module already added to this engine")
            self._modules[module] = handle_of(module, ModuleRef)
            self._uncompiled.append(module)

    def remove_module(self, module: ModuleRef) -> None:
        """Its code, if it was compiled, stays until the engine is closed."""
        with self._lock:
            self._check_open()
            del self._modules[module]
            for waiting in (self._uncompiled, self._refused):
                if module in waiting:
                    waiting.remove(module)

    def add_object_file(self, obj_file: ObjectFileRef | str) -> None:
        if isinstance(obj_file, str):
            obj_file = ObjectFileRef.from_path(obj_file)
        self._handle.add(native.Object.read(handle_of(obj_file, ObjectFileRef)), True)

    def add_global_mapping(self, gv: ValueRef, addr: int) -> None:
        self._handle.define(handle_of(gv, ValueRef).name(), address_from(addr))

    def set_object_cache(
        self,
        notify_func: Callable[[ModuleRef, bytes], object] | None = None,
        getbuffer_func: Callable[[ModuleRef], bytes | None] | None = None,
    ) -> None:
        """`getbuffer_func` may supply a module's ELF object; `notify_func` sees each new one."""
        self._notify, self._get_buffer = notify_func, getbuffer_func

    def _generate(self, handle: native.Module) -> native.Object:
        with long_work:
            start = perf_counter()
            code = self._machine.compile(handle)
            if _steps.global_times is not None:
                _steps.global_times.append(("generate code", perf_counter() - start))
        return code

    def _compile(self, module: ModuleRef) -> None:
        try:
            if self._get_buffer is not None and (cached := self._get_buffer(module)) is not None:
                self._handle.add(native.Object.read(bytes(cached)), True)
                return
            code = self._generate(self._modules[module])
        except BaseException:
            # The other modules stay usable, and this one is tried again when its code is asked for.
            if module in self._modules:
                self._refused.append(module)
            raise
        image = code.write() if self._notify is not None else b""
        self._handle.add(code, False)
        if self._notify is not None:
            self._notify(module, image)

    def _compiled(self) -> native.Engine:
        with self._lock:
            while self._uncompiled:
                self._compile(self._uncompiled.pop(0))
        return self._handle

    def finalize_object(self) -> None:
        self._compiled().link()

    def get_function_address(self, name: str) -> int:
        """Zero if there is none. Raises RuntimeError if it reaches an unresolved symbol."""
        return self._find_linked(name) or self._compiled().find(name) or self._retry_refused(name)

    def _find_linked(self, name: str) -> int:
        """Asking for old code leaves new modules alone: their mappings may be yet to come."""
        with self._lock:
            if not self._uncompiled or any(self._defines(each, name) for each in self._uncompiled):
                return 0
            try:
                return self._handle.find(name)
            except Error:
                return 0  # A new module may define what it lacks.

    def _defines(self, module: ModuleRef, name: str) -> bool:
        handle = self._modules[module]
        value = handle.find_function(name) or handle.find_variable(name)
        return value is not None and not value.is_declaration()

    def get_global_value_address(self, name: str) -> int:
        return self.get_function_address(name)

    def _retry_refused(self, name: str) -> int:
        with self._lock:
            for module in self._refused:
                if self._defines(module, name):
                    self._refused.remove(module)
                    self._compile(module)
                    return self._handle.find(name)
        return 0

    def run_static_constructors(self) -> None:
        self._compiled().run_constructors()

    def run_static_destructors(self) -> None:
        self._compiled().run_destructors()

    def enable_jit_events(self) -> bool:
        """False: no profiler is told about the code."""
        return False

    @property
    def target_data(self) -> TargetData:
        if self._target_data is None:
            self._target_data = create_target_data(native.Layout.text_for(self._triple))
        return self._target_data
