"""llvmlite's facts about its own build."""

from dropforge import _native

has_svml = False
build_llvm_linkage_type = "static"
build_libstdcxx_linkage_type = "static"
package_format = "unspecified"
llvm_assertions_state = "off"


def get_sysinfo() -> dict[str, object]:
    return {
        "ffi_lib_location": _native.__file__,
        "package_format": package_format,
        "llvm_linkage_type": build_llvm_linkage_type,
        "libstdcxx_linkage_type": build_libstdcxx_linkage_type,
        "llvm_assertions_state": llvm_assertions_state,
        "lief_probe_status": False,
        "linked_libraries": None,
        "canonicalised_linked_libraries": None,
    }
