// Follows the paths through a checked function, to find a missing `return` and lifetime errors.
//
// The state is a short list of what may be true of variables on some path, so merging two paths is
// a union. It is empty in most functions. Whatever is not known passes.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

/// What a value may point to: kInFrame, kOnHeap, kScratchText and these.
constexpr uint8_t kConsumed = 1, kStale = 2;
/// The variable's name was last assigned under another type.
constexpr uint8_t kSuperseded = 4;

struct Origin {
  uint8_t traits = 0;
  uint16_t loop = 0;  ///< The depth of the loop whose temporary it is.
  bool operator==(const Origin&) const = default;
  explicit operator bool() const { return traits != 0; }
  Origin operator|(Origin other) const {
    return {static_cast<uint8_t>(traits | other.traits), std::max(loop, other.loop)};
  }
  bool has(uint8_t trait) const { return (traits & trait) != 0; }
};

struct State {
  bool is_reachable = false;
  std::vector<std::pair<const Variable*, Origin>> facts;

  Origin get(const Variable& variable) const {
    const auto found =
        std::ranges::find_if(facts, [&](const auto& fact) { return fact.first == &variable; });
    return found != facts.end() ? found->second : Origin();
  }
  void set(const Variable& variable, Origin origin) {
    std::erase_if(facts, [&](const auto& fact) { return fact.first == &variable; });
    if (origin) facts.emplace_back(&variable, origin);
  }
  /// Whether anything changed.
  bool merge(const State& other) {
    if (!other.is_reachable) return false;
    if (!is_reachable) return (*this = other).is_reachable;
    bool has_changed = false;
    for (const auto& [variable, origin] : other.facts) {
      const Origin joined = get(*variable) | origin;
      has_changed |= joined != get(*variable);
      set(*variable, joined);
    }
    return has_changed;
  }
};

class Flow {
 public:
  Flow(const Function& function, const StringTable& names, std::vector<Diagnostic>& errors)
      : function_(function),
        names_(names),
        errors_(errors),
        labels_(function.label_depths.size()),
        slots_(function.slot_count) {}

  void run() {
    visit(function_.body);
    if (!state_.is_reachable || function_.result()->is(Kind::Void)) return;
    errors_.push_back({Problem::Type, function_.span,
                       concat("'", function_.name, "' can end without returning '",
                              spell(function_.result()), "'")});
  }

 private:
  void report(Span span, std::string message, std::string help = {}) {
    if (state_.is_reachable)
      errors_.push_back({Problem::Lifetime, span, std::move(message), std::move(help)});
  }
  void leave_for(State& target) {
    target.merge(state_);
    state_ = {};
  }

  /// A loop's variable passes, since the loop is taken to have run.
  void check_current(const Variable& variable, Span span) {
    if (variable.namesake == nullptr || variable.is_loop_target || !state_.is_reachable ||
        !state_.get(variable).has(kSuperseded))
      return;
    errors_.push_back({Problem::Type, span,
                       concat("'", names_[variable.name], "' is '", spell(variable.type),
                              "' here, but on some path it was last given another type"),
                       "give the two variables different names"});
  }

  void assign(const Variable& variable, Origin origin) {
    if (origin || !state_.facts.empty()) state_.set(variable, origin);
    for (const Variable* other = variable.namesake; other != nullptr && other != &variable;
         other = other->namesake) {
      state_.set(*other, {kSuperseded});
    }
  }

  /// `node` loads a variable, or takes its address.
  Origin read(Tree node) {
    const Variable& variable = node->last()->variable();
    const Origin origin = state_.get(variable);
    if (!origin) return {};
    check_current(variable, node->span);
    if (!variable.name && variable.type->is_aggregate()) state_.set(variable, {});  // Read once.
    if (origin.has(kConsumed)) {
      report(node->span, concat("'", names_[variable.name], "' may have been freed or moved"));
    }
    if (origin.has(kStale) && variable.name) {
      report(node->span,
             concat("'", names_[variable.name],
                    "' points to a temporary of an earlier pass of a loop"),
             kUseNew);
    }
    return {static_cast<uint8_t>(origin.traits & ~(kConsumed | kStale | kSuperseded)), origin.loop};
  }

  /// Where the place itself lies.
  Origin locate(Tree place) {
    if (place->is(Op::Member)) return locate(place->last());
    if (place->is(Op::Variable)) {
      const Variable& variable = place->variable();
      check_current(variable, place->span);
      if (variable.owner != &function_ || variable.closure != nullptr) return {};
      return {kInFrame, variable.name ? uint16_t{0} : loop_depth_};
    }
    const Origin origin = visit(place->last());
    if (place->is(Op::Pointee)) return origin;
    return function_.is_initialiser ? Origin() : Origin{kInFrame, loop_depth_};
  }

  void store(Tree place, Tree value) {
    const Origin origin = visit(value);
    const Tree root = root_of(place);
    const Variable* variable = root->is(Op::Variable) ? &root->variable() : nullptr;
    const bool is_own =
        variable != nullptr && (variable->owner == &function_ || function_.is_initialiser);
    // Of aggregates, only temporaries are followed: nothing overwrites a part of them.
    if (is_own && !variable->name && root != place)
      return assign(*variable, state_.get(*variable) | origin);
    if (variable != nullptr)
      assign(*variable, is_own && place->type->is_address() && root == place ? origin : Origin());
    if (is_own && root == place) return;
    Origin home = locate(place);
    if (is_own) home.loop = variable->loop_depth;
    const bool is_element = root->is(Op::Pointee) && root->last()->is(Op::Offset);
    if (origin.has(kScratchText) && !home.has(kInFrame) && !function_.is_initialiser) {
      report(value->span, "this string lives only until the function returns", kCopyText);
    } else if (value->has(kScratchText) && is_element && loop_depth_ > home.loop) {
      report(value->span, "the next pass of the loop reuses this string", kCopyText);
    } else if (origin.has(kInFrame) && home.has(kOnHeap)) {
      report(value->span, "an address in this frame is stored in an object on the heap", kUseNew);
    } else if (origin.loop > home.loop) {
      report(value->span, "the next pass of the loop reuses this temporary", kUseNew);
    }
  }

  void leave(Tree node) {
    const Origin origin = node->count != 0 ? visit(node->last()) : Origin();
    if (origin.has(kScratchText)) {
      report(node->last()->span, "this string lives only until the function returns", kCopyText);
    }
    if (origin.has(kInFrame) && (function_.result_traits & kInFrame) == 0) {
      report(node->last()->span, "this returns an address in the function's own frame", kUseNew);
    }
    state_ = {};
  }

  Origin call(Tree node) {
    Origin result{static_cast<uint8_t>(node->traits & (kInFrame | kOnHeap | kScratchText))};
    const std::span<const Parameter> parameters =
        node->is(Op::Call) ? node->function().parameters : std::span<const Parameter>();
    for (size_t index = 0; index < node->count; ++index) {
      const Origin origin = visit(node->child(index));
      if (index < parameters.size() && parameters[index].is_borrowed) result = result | origin;
    }
    // The user's own code may assign a variable that it shares with this function.
    const bool is_known = node->is(Op::Call) && (node->function().module->is_library ||
                                                 node->function().is_declaration());
    if (!is_known && std::ranges::none_of(parameters, &Parameter::is_consumed)) {
      std::erase_if(state_.facts, [](const auto& fact) {
        return fact.second.has(kConsumed) &&
               (fact.first->owner == nullptr || fact.first->is_captured);
      });
    }
    if (handler_ != nullptr) handler_->merge(state_);
    if (node->is(Op::Call) && node->function().attributes.never_returns) state_ = {};
    return node->type->is_address() ? result : Origin();
  }

  Origin branch(Tree node) {
    const Tree test = node->child(0);
    visit(test);
    State other = state_;
    if (test->is(Op::Integer)) (test->payload != 0 ? other : state_) = {};
    const Origin then = visit(node->child(1));
    std::swap(state_, other);
    const Origin otherwise = visit(node->last());
    state_.merge(other);
    return then | otherwise;
  }

  void loop(Tree body) {
    const Scoped depth(loop_depth_, loop_depth_ + 1);
    State entry = state_;
    do {
      state_ = entry;
      visit(body);
      for (auto& fact : state_.facts) {
        if (fact.second.loop >= loop_depth_) fact.second.traits |= kStale;
      }
    } while (entry.merge(state_) && ++repeats_ < kMaxRepeats);
    state_ = {};
  }

  void guard(Tree node) {
    State raised = state_;
    {
      const Scoped handler(handler_, &raised);
      visit(node->child(0));
    }
    std::swap(state_, raised);
    if (node->is(Op::Try)) {
      visit(node->last());
      state_.merge(raised);
      return;
    }
    if (handler_ != nullptr) handler_->merge(state_);
    state_.merge(raised);
    const bool goes_on = raised.is_reachable;
    visit(node->last());
    if (!goes_on) state_ = {};
  }

  Origin visit(Tree node) {
    switch (node->op) {
      case Op::Integer: return {};
      case Op::Load:
        if (node->last()->is(Op::Variable)) return state_.facts.empty() ? Origin() : read(node);
        locate(node->last());
        return {};
      case Op::Address:
        if (node->last()->is(Op::Variable)) read(node);
        return locate(node->last());
      case Op::Store: store(node->child(0), node->last()); return {};
      case Op::Clear:
        if (node->last()->is(Op::Variable)) assign(node->last()->variable(), {});
        locate(node->last());
        return {};
      case Op::Bind: slots_[node->payload] = visit(node->last()); return {};
      case Op::Use: return slots_[node->payload];
      case Op::Consume: state_.set(node->variable(), {kConsumed}); return {};
      case Op::Call:
      case Op::CallIndirect: return call(node);
      case Op::If: return branch(node);
      case Op::Loop: loop(node->last()); return {};
      case Op::Label: state_.merge(std::exchange(labels_[node->payload], {})); return {};
      case Op::Goto:
        if (node->has(kNoCaseMatched)) state_ = {};
        leave_for(labels_[node->payload]);
        return {};
      case Op::Return: leave(node); return {};
      case Op::Try:
      case Op::Finally: guard(node); return {};
      case Op::Raise:
        if (handler_ != nullptr) handler_->merge(state_);
        state_ = {};
        return {};
      case Op::Switch:
        visit(node->child(0));
        for (size_t index = 2; index < node->count; index += 2)
          labels_[node->child(index)->payload].merge(state_);
        leave_for(labels_[node->payload]);
        return {};
      case Op::And:
      case Op::Or:
      case Op::Arithmetic: {
        visit(node->child(0));
        if (node->is(Op::Arithmetic)) return visit(node->child(1)), Origin();
        const State skipped = state_;
        visit(node->last());
        state_.merge(skipped);
        return {};
      }
      case Op::Offset: {
        const Origin base = visit(node->child(0));
        visit(node->last());
        return base;
      }
      default: break;
    }
    Origin last;
    for (const Tree child : node->children()) last = visit(child);
    if (!node->type->is_address() && !node->type->is_aggregate()) return {};
    return last | Origin{static_cast<uint8_t>(node->traits & kScratchText)};
  }

  static constexpr const char* kUseNew = "make the object with 'new'";
  static constexpr const char* kCopyText = "copy it with string.strdup";
  /// Keeps nested loops from costing exponential time; past it, facts are missed, not invented.
  static constexpr unsigned kMaxRepeats = 1000;

  const Function& function_;
  const StringTable& names_;
  std::vector<Diagnostic>& errors_;
  std::vector<State> labels_;
  std::vector<Origin> slots_;
  State state_{.is_reachable = true};
  State* handler_ = nullptr;
  uint16_t loop_depth_ = 0;
  unsigned repeats_ = 0;
};

}  // namespace

void check_flow(const Function& function, const StringTable& names,
                std::vector<Diagnostic>& errors) {
  const Tree body = function.body;
  const bool owes_nothing =
      function.result()->is(Kind::Void) || (body->count != 0 && body->last()->is(Op::Return));
  if (owes_nothing && !function.has_lifetimes && !function.is_initialiser) return;
  Flow(function, names, errors).run();
}

}  // namespace dropforge::viper
