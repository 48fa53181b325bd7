// The words that the printer writes and the parser reads, indexed by the enums that they spell.
// An empty word stands for a default that the text leaves out.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/constants.h"
#include "ir/global.h"

namespace dropforge::ir {

/// By TypeId, from kI1 to kX86Amx.
inline constexpr std::string_view kBuiltInTypeNames[] = {
    "i1",     "i8",    "i16",      "i32",      "i64",    "i128",      "half",
    "bfloat", "float", "double",   "x86_fp80", "fp128",  "ppc_fp128", "ptr",
    "void",   "label", "metadata", "token",    "x86_amx"};

inline constexpr std::string_view kVisibilityNames[] = {"", "hidden", "protected"};
inline constexpr std::string_view kDllStorageNames[] = {"", "dllimport", "dllexport"};
inline constexpr std::string_view kUnnamedAddressNames[] = {"", "local_unnamed_addr",
                                                            "unnamed_addr"};
inline constexpr std::string_view kThreadLocalNames[] = {"", "", "localdynamic", "initialexec",
                                                         "localexec"};
inline constexpr std::string_view kComdatSelectionNames[] = {"any", "exactmatch", "largest",
                                                             "nodeduplicate", "samesize"};
inline constexpr std::string_view kTailKindNames[] = {"", "tail", "musttail", "notail"};
/// After `#dbg_`.
inline constexpr std::string_view kDebugRecordNames[] = {"value", "declare", "declare_value",
                                                         "assign", "label"};

inline constexpr FlagName kSanitizerNames[] = {
    {"no_sanitize_address", kNoSanitizeAddress},
    {"no_sanitize_hwaddress", kNoSanitizeHwAddress},
    {"sanitize_memtag", kSanitizeMemTag},
    {"sanitize_address_dyninit", kSanitizeAddressDynInit}};
inline constexpr FlagName kAsmFlagNames[] = {{"sideeffect", kAsmSideEffect},
                                             {"alignstack", kAsmAlignStack},
                                             {"inteldialect", kAsmIntelDialect},
                                             {"unwind", kAsmUnwind}};
inline constexpr FlagName kAllocaFlagNames[] = {{"inalloca", kInAlloca},
                                                {"swifterror", kSwiftError}};

struct ConventionName {
  std::string_view text;
  uint16_t number;
};

inline constexpr ConventionName kConventionNames[] = {{"ccc", 0},
                                                      {"fastcc", 8},
                                                      {"coldcc", 9},
                                                      {"ghccc", 10},
                                                      {"anyregcc", 13},
                                                      {"preserve_mostcc", 14},
                                                      {"preserve_allcc", 15},
                                                      {"swiftcc", 16},
                                                      {"cxx_fast_tlscc", 17},
                                                      {"tailcc", 18},
                                                      {"cfguard_checkcc", 19},
                                                      {"swifttailcc", 20},
                                                      {"preserve_nonecc", 21},
                                                      {"x86_stdcallcc", 64},
                                                      {"x86_fastcallcc", 65},
                                                      {"arm_apcscc", 66},
                                                      {"arm_aapcscc", 67},
                                                      {"arm_aapcs_vfpcc", 68},
                                                      {"msp430_intrcc", 69},
                                                      {"x86_thiscallcc", 70},
                                                      {"ptx_kernel", 71},
                                                      {"ptx_device", 72},
                                                      {"spir_func", 75},
                                                      {"spir_kernel", 76},
                                                      {"intel_ocl_bicc", 77},
                                                      {"x86_64_sysvcc", 78},
                                                      {"win64cc", 79},
                                                      {"x86_vectorcallcc", 80},
                                                      {"hhvmcc", 81},
                                                      {"hhvm_ccc", 82},
                                                      {"x86_intrcc", 83},
                                                      {"avr_intrcc", 84},
                                                      {"avr_signalcc", 85},
                                                      {"amdgpu_vs", 87},
                                                      {"amdgpu_gs", 88},
                                                      {"amdgpu_ps", 89},
                                                      {"amdgpu_cs", 90},
                                                      {"amdgpu_kernel", 91},
                                                      {"x86_regcallcc", 92},
                                                      {"amdgpu_hs", 93},
                                                      {"amdgpu_ls", 95},
                                                      {"amdgpu_es", 96},
                                                      {"aarch64_vector_pcs", 97},
                                                      {"aarch64_sve_vector_pcs", 98},
                                                      {"amdgpu_gfx", 100},
                                                      {"aarch64_sme_preservemost_from_x0", 102},
                                                      {"aarch64_sme_preservemost_from_x2", 103},
                                                      {"amdgpu_cs_chain", 104},
                                                      {"amdgpu_cs_chain_preserve", 105},
                                                      {"m68k_rtdcc", 106},
                                                      {"graalcc", 107},
                                                      {"riscv_vector_cc", 110},
                                                      {"aarch64_sme_preservemost_from_x1", 111},
                                                      {"amdgpu_gfx_whole_wave", 124},
                                                      {"cheriot_compartmentcallcc", 125},
                                                      {"cheriot_compartmentcalleecc", 126},
                                                      {"cheriot_librarycallcc", 127}};

/// `riscv_vls_cc(32)` to `riscv_vls_cc(65536)`: each number doubles the vector length.
inline constexpr uint16_t kFirstRiscvVlsConvention = 112, kLastRiscvVlsConvention = 123;
inline constexpr uint32_t kShortestRiscvVector = 32;

/// The text leaves out `dso_local` where linkage or visibility implies it.
inline bool implies_dso_local(const Global& global) {
  return is_local(global.linkage) ||
         (global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak);
}

/// The address space that a data layout gives to code ('P'), globals ('G') or allocas ('A').
uint32_t default_address_space(std::string_view data_layout, char use);

}  // namespace dropforge::ir
