// The two facts that need the whole program: which functions may raise, and which closures outlive
// their frame.
#include "viper/check/checker.h"

namespace dropforge::viper {

void Checker::find_raisers() {
  if (unit_.pending == nullptr) return;
  unit_.uncaught = &instantiate(library_symbol("_exceptions", "uncaught"), nullptr, {});
  require(*unit_.uncaught);
  std::vector<Function*> work;
  const auto add = [&](Function& function) {
    if (!function.is_emitted && !std::exchange(function.may_raise, true)) work.push_back(&function);
  };
  const auto add_indirect_callers = [&] {
    if (std::exchange(unit_.indirect_calls_raise, true)) return;
    for (Function& function : functions_) {
      // A panic calls the host's handler, which never raises.
      if (function.calls_indirectly && function.symbol != "_runtime.panic") add(function);
    }
  };
  for (Function& function : functions_) {
    if (function.may_raise) work.push_back(&function);
  }
  // Code that is compiled apart may hand us any function.
  if (input_ == Input::Prompt || unit_.main == nullptr ||
      std::ranges::any_of(modules_, [](const auto& each) { return each.second.is_interface; })) {
    add_indirect_callers();
  }
  while (!work.empty()) {
    const Function& function = *work.back();
    work.pop_back();
    if (function.is_address_taken) add_indirect_callers();
    for (Function* caller : function.callers) add(*caller);
  }
}

void Checker::place_closures() {
  std::vector<Function*> escaping;
  for (Function& function : functions_) {
    const auto keeps = [](const Variable* holder) {
      return holder->owner == nullptr || holder->copies > 0 || holder->is_captured;
    };
    if (function.copies > 0 || std::ranges::any_of(function.holders, keeps)) {
      escaping.push_back(&function);
    }
  }
  while (!escaping.empty()) {
    Function& function = *escaping.back();
    escaping.pop_back();
    if (function.captures.empty()) continue;
    unit_.allocate = &instantiate(library_symbol("_runtime", "allocate"), nullptr, {});
    require(*unit_.allocate);
    function.record->is_on_heap = true;
    for (Variable* variable : function.captures) {
      if (!std::exchange(variable->is_on_heap, true) && variable->closure != nullptr) {
        escaping.push_back(variable->closure);
      }
    }
  }
}

}  // namespace dropforge::viper
