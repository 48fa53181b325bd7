#include "ir/function_features.h"

namespace dropforge::ir {

FunctionFeatures features_of(const Module& module, AttributeSetId attributes, target::Arch arch,
                             const target::Features& asked) {
  const auto text = [&](std::string_view key) {
    const Attribute* found = module.attributes.find(attributes, module.strings.find(key));
    return found != nullptr ? module.strings[found->text] : "";
  };
  FunctionFeatures features{asked, asked};
  if (const std::string_view cpu = text("target-cpu");
      !cpu.empty() && target::Features::is_known_cpu(arch, cpu))
    features.own = target::Features::of_cpu(arch, cpu);
  features.usable.add(features.own);
  features.own.apply(text("target-features"));
  features.usable.apply(text("target-features"));
  return features;
}

}  // namespace dropforge::ir
