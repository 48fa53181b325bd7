// x86_fp80. Such a value is held as two integers, like an i80, so moving it needs nothing special.
// Each computation pushes its operands on the x87 stack from memory, and pops its result there.
#pragma once

#include <optional>

#include "mir/builder.h"
#include "target/cpu.h"

namespace dropforge::x86_64 {

class X87 {
 public:
  /// Call for each function.
  void reset(const target::Features& features) {
    scratch_ = {};
    is_present_ = features.has(target::Feature::X87);
  }

  std::optional<mir::Results> lower(mir::Builder& builder, const mir::Operation& operation);

  /// Of an f32, f64, f80 or i64.
  void push(mir::Builder& builder, mir::Value value);
  mir::Value pop(mir::Builder& builder, mir::Type type);

 private:
  mir::Value scratch(mir::Builder& builder);
  mir::Value compare(mir::Builder& builder, const mir::Operation& operation);
  mir::Value truncate(mir::Builder& builder, mir::Value value);

  mir::Value scratch_;
  bool is_present_ = true;
};

}  // namespace dropforge::x86_64
