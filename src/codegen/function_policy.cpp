#include "codegen/function_policy.h"

#include <algorithm>
#include <bit>
#include <set>

#include "ir/function_features.h"
#include "ir/module_flags.h"
#include "mir/scanner.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

using ir::AttributeKind;

constexpr int64_t kUsualStackAlignment = 16, kLargestStackAlignment = 1 << 30;

// Most target features only permit something. These forbid what we do, or ask for hardening.
bool is_restriction(std::string_view feature) {
  constexpr std::string_view kStarts[] = {
      "+reserve-",   "+call-saved-", "+strict-align", "+soft-float", "+execute-only",  "+tpidr",
      "+harden-sls", "+retpoline",   "+lvi-",         "+seses",      "+tagged-globals"};
  if (feature.starts_with('-')) return feature == "-neon" || feature == "-fp-armv8";
  return feature != "+reserve-x18" &&  // It is never used.
         std::ranges::any_of(kStarts, [&](auto start) { return feature.starts_with(start); });
}

class PolicyReader {
 public:
  PolicyReader(const Context& context, ir::AttributeSetId attributes)
      : context_(context), module_(context.module), attributes_(attributes) {}

  FunctionPolicy read(const Target& target) const {
    refuse_attributes();
    refuse_features();
    refuse_other_guard();

    // The function's own CPU adds to the one that was asked for. Only its own may fuse a multiply
    // and an add, though, so that a program computes the same wherever it runs.
    const auto [usable, own] =
        ir::features_of(module_, attributes_, context_.object.arch, context_.settings.features);
    FunctionPolicy policy{
        .features = usable,
        .fuses_multiply_add = target.always_fuses_multiply_add || own.has(target::Feature::Fma),
        .keeps_frame_pointer = target.links_frames_that_call ? text("frame-pointer") == "all"
                                                             : is_set("frame-pointer"),
        .makes_jump_tables = !is_set("no-jump-tables"),
        .spares_vector_registers = has(AttributeKind::NoImplicitFloat),
        .is_naked = has(AttributeKind::Naked),
        .calls_fentry = text("fentry-call") == "true",
        .forced_alignment = forced_alignment(),
        .prefix_nops = count("patchable-function-prefix"),
        .entry_nops = count("patchable-function-entry"),
        .entry_hooks = {text("instrument-function-entry-inlined"),
                        text("instrument-function-entry")},
        .exit_hooks = {text("instrument-function-exit"), text("instrument-function-exit-inlined")}};
    // A tail call would skip the hooks, or hand on a stack that is not aligned.
    policy.makes_tail_calls = context_.settings.optimises && text("disable-tail-calls") != "true" &&
                              policy.exit_hooks == FunctionPolicy::Hooks() &&
                              policy.forced_alignment == 0;
    return policy;
  }

 private:
  bool has(AttributeKind kind) const { return module_.attributes.has(attributes_, kind); }
  const ir::Attribute* find(std::string_view key) const {
    return attributes_ ? module_.attributes.find(attributes_, module_.strings.find(key)) : nullptr;
  }
  std::string_view text(std::string_view key) const {
    const ir::Attribute* found = find(key);
    return found != nullptr ? module_.strings[found->text] : "";
  }
  bool is_set(std::string_view key) const {
    if (find(key) == nullptr) return false;
    const std::string_view value = text(key);
    return value != "false" && value != "0" && value != "skip" && value != "none";
  }
  uint16_t count(std::string_view key) const {
    const auto number = mir::parse_number<uint16_t>(find(key) != nullptr ? text(key) : "0");
    if (!number) unsupported(concat("\"", key, "\"=\"", text(key), "\""));
    return *number;
  }

  void refuse_attributes() const {
    using enum AttributeKind;
    for (const AttributeKind kind : {SafeStack, ShadowCallStack, SpeculativeLoadHardening,
                                     FnRetThunkExtern, PresplitCoroutine}) {
      if (!has(kind)) continue;
      unsupported(concat("the ", ir::kAttributeInfo[static_cast<size_t>(kind)].name, " attribute"));
    }
    constexpr std::string_view kKeys[] = {"split-stack",
                                          "patchable-function",
                                          "function-instrument",
                                          "no_caller_saved_registers",
                                          "no_callee_saved_registers",
                                          "zero-call-used-regs",
                                          "use-soft-float",
                                          "sign-return-address",
                                          "branch-target-enforcement",
                                          "ptrauth-returns",
                                          "aarch64_pstate_sm_enabled",
                                          "aarch64_pstate_sm_body",
                                          "aarch64_new_za"};
    for (const std::string_view key : kKeys) {
      if (is_set(key)) unsupported(concat("the \"", key, "\" attribute"));
    }
  }

  // The last mention of a feature counts, and the function's come after the compile's.
  void refuse_features() const {
    std::set<std::string_view> restrictions;
    for (std::string_view list : {context_.settings.feature_list, text("target-features")}) {
      while (!list.empty()) {
        const std::string_view feature = take_until(list, ',');
        if (is_restriction(feature)) {
          restrictions.insert(feature);
        } else if (!restrictions.empty() && !feature.empty()) {
          restrictions.erase(concat(feature[0] == '-' ? '+' : '-', feature.substr(1)));
        }
      }
    }
    if (!restrictions.empty()) unsupported(concat("the target feature ", *restrictions.begin()));
  }

  // The stack protector's secret is always taken from where the C library keeps it.
  void refuse_other_guard() const {
    using enum AttributeKind;
    if (!has(StackProtect) && !has(StackProtectStrong) && !has(StackProtectReq)) return;
    const std::string_view usual = context_.object.arch == target::Arch::X86_64 ? "tls" : "global";
    for (const std::string_view name :
         {"stack-protector-guard", "stack-protector-guard-reg", "stack-protector-guard-offset",
          "stack-protector-guard-symbol"}) {
      const ir::MetadataField* flag = ir::find_module_flag(module_, name);
      if (flag != nullptr && (flag->kind != ir::MetadataField::Kind::String ||
                              module_.strings[flag->string()] != usual))
        unsupported(concat("the module flag \"", name, '"'));
    }
  }

  uint32_t forced_alignment() const {
    int64_t asked = is_set("stackrealign") ? kUsualStackAlignment : 0;
    if (const ir::Attribute* own = module_.attributes.find(attributes_, AttributeKind::AlignStack))
      asked = std::max<int64_t>(asked, static_cast<int64_t>(own->number));
    if (const ir::MetadataField* flag = ir::find_module_flag(module_, "override-stack-alignment");
        flag != nullptr && flag->constant()) {
      const int64_t everywhere = module_.integer_value(flag->constant()).value_or(0);
      if (everywhere != kUsualStackAlignment) asked = std::max(asked, everywhere);
    }
    if (asked == 0) return 0;
    if (asked > kLargestStackAlignment) unsupported("a stack aligned to more than 1 GiB");
    // A frame is realigned only if it asks for more than callers usually give.
    return std::bit_ceil(static_cast<uint32_t>(std::max(asked, 2 * kUsualStackAlignment)));
  }

  const Context& context_;
  const ir::Module& module_;
  ir::AttributeSetId attributes_;
};

}  // namespace

FunctionPolicy read_policy(const Context& context, const Target& target,
                           ir::AttributeSetId attributes) {
  return PolicyReader(context, attributes).read(target);
}

}  // namespace dropforge::codegen
