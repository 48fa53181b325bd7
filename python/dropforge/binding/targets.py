"""Triples, data layouts and target machines."""

from __future__ import annotations

from dropforge._native import binding as native
from dropforge.binding.ffi import ObjectRef, handle_of, records_on_demand
from dropforge.binding.initfini import llvm_version_info
from dropforge.binding.module import ModuleRef
from dropforge.binding.typeref import TypeRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self

    from dropforge.binding._records import Triple as Triple
else:
    __getattr__ = records_on_demand(__name__, "Triple")

llvm_version_major = llvm_version_info[0]
RELOC = frozenset(["default", "static", "pic", "dynamicnopic"])
CODEMODEL = frozenset(["default", "jitdefault", "small", "kernel", "medium", "large"])

_HOST_TRIPLE = native.host_triple()
_LLVM_RELOCATION_MODELS = {"default": "", "dynamicnopic": "dynamic-no-pic"}

# Where LLVM's name for a target is not that of its architecture.
_TARGET_NAMES = {
    "x86_64": "x86-64",
    "i386": "x86",
    "powerpc": "ppc32",
    "powerpcle": "ppc32le",
    "powerpc64": "ppc64",
    "powerpc64le": "ppc64le",
    "s390x": "systemz",
}


def get_default_triple() -> str:
    return _HOST_TRIPLE


def get_process_triple() -> str:
    return _HOST_TRIPLE


def get_triple_parts(triple: str) -> Triple:
    import dropforge.binding._records as records

    return records.Triple(*native.triple_parts(triple))


def get_object_format(triple: str | None = None) -> str:
    return native.triple_parts(_HOST_TRIPLE if triple is None else triple)[5]


def get_host_cpu_name() -> str:
    return native.host_cpu_name()


class FeatureMap(dict[str, bool]):
    def flatten(self, sort: bool = True) -> str:
        """As `create_target_machine` takes it: "+avx,-sse4a"."""
        names = sorted(self) if sort else self
        return ",".join(("+" if self[name] else "-") + name for name in names)


def get_host_cpu_features() -> FeatureMap:
    features = native.host_cpu_features().split(",")
    return FeatureMap((feature[1:], feature[0] == "+") for feature in features if feature)


class TargetData(ObjectRef):
    _handle: tuple[str, native.Layout]

    def __str__(self) -> str:
        return "<dead TargetData>" if self._closed else self._handle[0]

    def get_abi_size(self, ty: TypeRef) -> int:
        return self._handle[1].size(handle_of(ty, TypeRef))

    def get_abi_alignment(self, ty: TypeRef) -> int:
        return self._handle[1].alignment(handle_of(ty, TypeRef))

    def get_element_offset(self, ty: TypeRef, position: int) -> int:
        return self._handle[1].offset(handle_of(ty, TypeRef), position)


def create_target_data(layout: str) -> TargetData:
    return TargetData((layout, native.Layout.parse(layout)))


class Target(ObjectRef):
    _handle: str  # The architecture.
    _triple = ""

    @classmethod
    def from_default_triple(cls) -> Self:
        return cls.from_triple(_HOST_TRIPLE)

    @classmethod
    def from_triple(cls, triple: str) -> Self:
        architecture = native.triple_parts(triple)[0]
        if architecture == "unknown":
            raise RuntimeError(f'No available targets are compatible with triple "{triple}"')
        target = cls(architecture)
        target._triple = triple
        return target

    @property
    def name(self) -> str:
        return _TARGET_NAMES.get(self._handle, self._handle)

    @property
    def description(self) -> str:
        generator = "Dropforge" if self._handle in ("x86_64", "aarch64") else "LLVM's tools"
        return f"{self._handle} code from {generator}"

    @property
    def triple(self) -> str:
        return self._triple

    def __str__(self) -> str:
        return f"<Target {self.name} ({self.description})>"

    def create_target_machine(
        self,
        cpu: str = "",
        features: str = "",
        opt: int = 2,
        reloc: str = "default",
        codemodel: str = "jitdefault",
        printmc: bool = False,
        jit: bool = False,
        abiname: str = "",
        *,
        backend: str | None = None,
    ) -> TargetMachine:
        """`backend` is "dropforge" or "llvm"; by default, DROPFORGE_BACKEND decides."""
        assert 0 <= opt <= 3, "opt must be 0, 1, 2 or 3"
        assert reloc in RELOC, f"unknown relocation model {reloc!r}"
        assert codemodel in CODEMODEL, f"unknown code model {codemodel!r}"
        machine = TargetMachine(
            native.Machine(
                self._triple,
                cpu,
                features,
                int(opt),
                optimises_ir=False,
                backend=backend or "",
                abi=abiname,
                relocation_model=_LLVM_RELOCATION_MODELS.get(reloc, reloc),
                code_model="" if codemodel.endswith("default") else codemodel,
            )
        )
        machine._triple = self._triple
        return machine


class TargetMachine(ObjectRef):
    _handle: native.Machine
    _triple = ""
    _is_verbose = False

    @property
    def triple(self) -> str:
        return self._triple

    @property
    def target_data(self) -> TargetData:
        return create_target_data(native.Layout.text_for(self._triple))

    def add_analysis_passes(self, pm: object) -> None:
        """Does nothing: passes need no analyses added."""

    def set_asm_verbosity(self, verbose: bool) -> None:
        self._is_verbose = bool(verbose)

    def emit_object(self, module: ModuleRef) -> bytes:
        return self._handle.emit_object(handle_of(module, ModuleRef))

    def emit_assembly(self, module: ModuleRef) -> str:
        return self._handle.emit_assembly(handle_of(module, ModuleRef), self._is_verbose)
