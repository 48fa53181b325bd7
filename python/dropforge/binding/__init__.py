"""llvmlite.binding, name for name. docs/python-binding.md says where the two differ."""

from dropforge.binding import (
    context,
    executionengine,
    ffi,
    initfini,
    module,
    object_file,
    targets,
    typeref,
    value,
)
from dropforge.binding.context import (
    ContextRef,
    GlobalContextRef,
    create_context,
    get_global_context,
)
from dropforge.binding.executionengine import (
    ExecutionEngine,
    check_jit_execution,
    create_mcjit_compiler,
)
from dropforge.binding.initfini import (
    initialize,
    initialize_all_asmprinters,
    initialize_all_targets,
    initialize_native_asmparser,
    initialize_native_asmprinter,
    initialize_native_target,
    llvm_version_info,
    shutdown,
)
from dropforge.binding.module import ModuleRef, parse_assembly, parse_bitcode
from dropforge.binding.object_file import ObjectFileRef, SectionIteratorRef
from dropforge.binding.targets import (
    CODEMODEL,
    RELOC,
    FeatureMap,
    Target,
    TargetData,
    TargetMachine,
    create_target_data,
    get_default_triple,
    get_host_cpu_features,
    get_host_cpu_name,
    get_object_format,
    get_process_triple,
    get_triple_parts,
    llvm_version_major,
)
from dropforge.binding.typeref import TypeRef
from dropforge.binding.value import ValueRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dropforge.binding import (
        analysis,
        config,
        dylib,
        linker,
        newpassmanagers,
        options,
        orcjit,
        passmanagers,
        transforms,
    )
    from dropforge.binding._records import (
        Linkage,
        PruneStats,
        RefPruneSubpasses,
        StorageClass,
        Triple,
        TypeKind,
        ValueKind,
        Visibility,
    )
    from dropforge.binding.analysis import get_function_cfg, view_dot_graph
    from dropforge.binding.config import (
        build_libstdcxx_linkage_type,
        build_llvm_linkage_type,
        get_sysinfo,
        has_svml,
        llvm_assertions_state,
        package_format,
    )
    from dropforge.binding.dylib import add_symbol, address_of_symbol, load_library_permanently
    from dropforge.binding.linker import link_modules
    from dropforge.binding.newpassmanagers import (
        FunctionPassManager,
        ModulePassManager,
        NewPassManager,
        PassBuilder,
        PipelineTuningOptions,
        TimePassesHandler,
        create_new_function_pass_manager,
        create_new_module_pass_manager,
        create_pass_builder,
        create_pipeline_tuning_options,
        dump_refprune_stats,
        report_and_reset_timings,
        set_time_passes,
    )
    from dropforge.binding.options import set_option
    from dropforge.binding.orcjit import (
        LLJIT,
        JITLibraryBuilder,
        ResourceTracker,
        create_lljit_compiler,
    )
    from dropforge.binding.passmanagers import (
        PassManager,
        create_function_pass_manager,
        create_module_pass_manager,
    )
    from dropforge.binding.transforms import PassManagerBuilder, create_pass_manager_builder
else:
    # Not every program needs these. They are imported in turn, until one has the name asked for.
    _ON_DEMAND = (
        *("dylib", "newpassmanagers", "options", "linker", "config", "analysis", "passmanagers"),
        *("transforms", "orcjit", "_records"),
    )

    def __getattr__(name):
        if name in __all__:
            for submodule in _ON_DEMAND:
                holder = __import__(f"{__name__}.{submodule}", fromlist=["*"])
                if name == submodule or name in vars(holder):
                    return globals().setdefault(name, vars(holder).get(name, holder))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "CODEMODEL",
    "LLJIT",
    "RELOC",
    "ContextRef",
    "ExecutionEngine",
    "FeatureMap",
    "FunctionPassManager",
    "GlobalContextRef",
    "JITLibraryBuilder",
    "Linkage",
    "ModulePassManager",
    "ModuleRef",
    "NewPassManager",
    "ObjectFileRef",
    "PassBuilder",
    "PassManager",
    "PassManagerBuilder",
    "PipelineTuningOptions",
    "PruneStats",
    "RefPruneSubpasses",
    "ResourceTracker",
    "SectionIteratorRef",
    "StorageClass",
    "Target",
    "TargetData",
    "TargetMachine",
    "TimePassesHandler",
    "Triple",
    "TypeKind",
    "TypeRef",
    "ValueKind",
    "ValueRef",
    "Visibility",
    "add_symbol",
    "address_of_symbol",
    "analysis",
    "build_libstdcxx_linkage_type",
    "build_llvm_linkage_type",
    "check_jit_execution",
    "config",
    "context",
    "create_context",
    "create_function_pass_manager",
    "create_lljit_compiler",
    "create_mcjit_compiler",
    "create_module_pass_manager",
    "create_new_function_pass_manager",
    "create_new_module_pass_manager",
    "create_pass_builder",
    "create_pass_manager_builder",
    "create_pipeline_tuning_options",
    "create_target_data",
    "dump_refprune_stats",
    "dylib",
    "executionengine",
    "ffi",
    "get_default_triple",
    "get_function_cfg",
    "get_global_context",
    "get_host_cpu_features",
    "get_host_cpu_name",
    "get_object_format",
    "get_process_triple",
    "get_sysinfo",
    "get_triple_parts",
    "has_svml",
    "initfini",
    "initialize",
    "initialize_all_asmprinters",
    "initialize_all_targets",
    "initialize_native_asmparser",
    "initialize_native_asmprinter",
    "initialize_native_target",
    "link_modules",
    "linker",
    "llvm_assertions_state",
    "llvm_version_info",
    "llvm_version_major",
    "load_library_permanently",
    "module",
    "newpassmanagers",
    "object_file",
    "options",
    "orcjit",
    "package_format",
    "parse_assembly",
    "parse_bitcode",
    "passmanagers",
    "report_and_reset_timings",
    "set_option",
    "set_time_passes",
    "shutdown",
    "targets",
    "transforms",
    "typeref",
    "value",
    "view_dot_graph",
]


def __dir__() -> list[str]:
    return __all__
