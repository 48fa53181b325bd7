#pragma once

namespace dropforge::opt {

/// What an instruction may do, beyond giving its result. The default is anything.
struct Effects {
  static constexpr Effects none() {
    return {.reads_any = false,
            .writes_any = false,
            .reads_arguments = false,
            .writes_arguments = false,
            .writes_errno = false,
            .has_others = false};
  }
  /// These, and no others.
  template <typename... Members>
  static constexpr Effects only(Members... members) {
    Effects effects = none();
    ((effects.*members = true), ...);
    return effects;
  }

  bool reads_any = true;
  bool writes_any = true;
  bool reads_arguments = true;  ///< Memory that its pointer arguments are based on.
  bool writes_arguments = true;
  bool writes_errno = true;
  bool has_others = true;  ///< It may not return, or touch state that the module cannot see.

  bool reads() const { return reads_any || reads_arguments; }
  bool writes() const { return writes_any || writes_arguments || writes_errno; }
  bool is_removable() const { return !writes() && !has_others; }
  bool operator==(const Effects&) const = default;
  void operator|=(const Effects& other) {
    reads_any |= other.reads_any;
    writes_any |= other.writes_any;
    reads_arguments |= other.reads_arguments;
    writes_arguments |= other.writes_arguments;
    writes_errno |= other.writes_errno;
    has_others |= other.has_others;
  }
  Effects operator&(const Effects& other) const {
    return {reads_any && other.reads_any,
            writes_any && other.writes_any,
            reads_arguments && other.reads_arguments,
            writes_arguments && other.writes_arguments,
            writes_errno && other.writes_errno,
            has_others && other.has_others};
  }
};

inline constexpr Effects kReads = Effects::only(&Effects::reads_any, &Effects::reads_arguments);
inline constexpr Effects kWrites =
    Effects::only(&Effects::writes_any, &Effects::writes_arguments, &Effects::writes_errno);

}  // namespace dropforge::opt
