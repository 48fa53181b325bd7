// The decorators that Viper has: kinds of method, `@life` contracts and `@__attribute__`.
#include "viper/check/checker.h"

namespace dropforge::viper {

namespace {

constexpr std::pair<std::string_view, bool Attributes::*> kSwitches[] = {
    {"packed", &Attributes::is_packed},
    {"weak", &Attributes::is_weak},
    {"used", &Attributes::is_used},
    {"constructor", &Attributes::is_constructor},
    {"destructor", &Attributes::is_destructor},
    {"noinline", &Attributes::never_inlines},
    {"noipa", &Attributes::never_inlines},
    {"noreturn", &Attributes::never_returns},
    {"returns_twice", &Attributes::returns_twice},
    {"cold", &Attributes::is_cold}};

/// These only inform or warn, so the code is right without them.
constexpr std::string_view kHints[] = {"access",
                                       "alloc_align",
                                       "alloc_size",
                                       "artificial",
                                       "const",
                                       "deprecated",
                                       "flatten",
                                       "format",
                                       "format_arg",
                                       "hot",
                                       "leaf",
                                       "malloc",
                                       "may_alias",
                                       "no_instrument_function",
                                       "no_stack_protector",
                                       "noclone",
                                       "nonnull",
                                       "nonstring",
                                       "nothrow",
                                       "optimize",
                                       "pure",
                                       "returns_nonnull",
                                       "sentinel",
                                       "unused",
                                       "warn_unused_result"};

/// These are GCC's too, but would change the code.
constexpr std::string_view kRefused[] = {"alias",  "cleanup", "ifunc",  "interrupt",
                                         "ms_abi", "naked",   "target", "vector_size"};

}  // namespace

void Checker::read_decorators(Function& function) {
  for (const Syntax decorator : function.syntax->decorators()) {
    const Syntax head = decorator->is(Form::Call) ? decorator->child(0) : decorator;
    const std::string_view word =
        head->is(Form::Name) || head->is(Form::Attribute) ? text(head->name()) : "";
    const bool is_method_kind =
        decorator->is(Form::Attribute)
            ? word == "setter" || word == "deleter"
            : word == "staticmethod" || word == "classmethod" || word == "property";
    if (is_method_kind && function.owner != nullptr && head == decorator) continue;
    if (word == "raises" && function.scope->module->is_interface) {
      function.may_raise = true;
      pending();
    } else if (word == "life" && head != decorator) {
      for (const Syntax contract : decorator->children(1)) read_contract(function, contract);
    } else {
      read_attributes(decorator, function.attributes, function.marks);
    }
  }
}

void Checker::read_contract(Function& function, Syntax contract) {
  const auto word = [&](Syntax each) {
    return each->is(Form::Name) || each->is(Form::Keyword) ? text(each->name()) : "";
  };
  const auto parameter = [&](Syntax name) -> Parameter& {
    const auto found = std::ranges::find(function.parameters, name->name(), &Parameter::name);
    if (name->is(Form::Name) && found != function.parameters.end()) return *found;
    fail(Problem::Name, name->span, "this is not a parameter");
  };
  const auto malformed = [&](Syntax part) {
    fail(Problem::Syntax, part->span,
         "expected willFree(p) or ret(heap | static | frame | borrows=p)");
  };
  const std::string_view head = contract->is(Form::Call) ? word(contract->child(0)) : "";
  if (head != "willFree" && head != "ret") malformed(contract);
  for (const Syntax item : contract->children(1)) {
    if (head == "willFree") {
      parameter(item).is_consumed = true;
    } else if (item->is(Form::Keyword) && word(item) == "borrows") {
      parameter(item->last()).is_borrowed = true;
    } else if (word(item) == "heap" || word(item) == "frame") {
      function.result_traits |= word(item) == "heap" ? kOnHeap : kInFrame;
    } else if (word(item) != "static") {
      malformed(item);
    }
  }
}

void Checker::read_attributes(Syntax decorator, Attributes& attributes, uint32_t& marks) {
  const Syntax head = decorator->is(Form::Call) ? decorator->child(0) : decorator;
  if (head == decorator || !head->is(Form::Name) || text(head->name()) != "__attribute__") {
    fail(
        Problem::Syntax, decorator->span,
        concat("a user-written decorator, such as ", quoted(head->span), ", is not part of Viper"));
  }
  for (const Syntax given : decorator->children(1)) {
    const Syntax inner = without_parentheses(given);  // C doubles them.
    for (const Syntax item : inner->is(Form::Tuple) ? inner->children() : SyntaxList(&inner, 1)) {
      attempt([&] { read_attribute(item, attributes, marks); });
    }
  }
}

void Checker::read_attribute(Syntax item, Attributes& attributes, uint32_t& marks) {
  const bool has_arguments = item->is(Form::Call);
  const Syntax head = has_arguments ? item->child(0) : item;
  std::string_view word = head->is(Form::Name) ? text(head->name()) : "";
  if (word.size() > 4 && word.starts_with("__") && word.ends_with("__"))
    word = word.substr(2, word.size() - 4);
  const auto* found =
      std::ranges::find_if(kSwitches, [&](const auto& each) { return each.first == word; });
  const bool is_switch = found != std::end(kSwitches);
  if (is_switch && !has_arguments) {
    attributes.*found->second = true;
  } else if (word == "always_inline") {
    marks |= kAlwaysInline;
  } else if (word == "aligned") {
    const int64_t bytes = has_arguments ? constant_integer(operands(item, 1, 1)[0]) : 16;
    if (bytes > 4096 || bytes < 0 || !std::has_single_bit(static_cast<uint64_t>(bytes))) {
      type_error(item->span, "an alignment is a power of two, up to 4096");
    }
    attributes.alignment = bytes;
  } else if ((word == "section" || word == "visibility") && has_arguments) {
    const Tree name = constant(operands(item, 1, 1)[0]);
    if (!name->is(Op::String)) type_error(item->span, concat("'", word, "' takes a string"));
    if (word == "section") attributes.section = StringId(name->payload);
    if (word == "visibility") attributes.is_hidden = text(StringId(name->payload)) != "default";
  } else if (is_switch || std::ranges::find(kRefused, word) != std::end(kRefused)) {
    fail(Problem::Unsupported, item->span, concat("the attribute ", quoted(item->span)));
  } else if (std::ranges::find(kHints, word) == std::end(kHints)) {
    NearMiss near(word);
    for (const auto& each : kSwitches) near.consider(each.first);
    for (const char* each : {"aligned", "section", "always_inline"}) near.consider(each);
    fail(Problem::Name, item->span, concat("unknown attribute ", quoted(item->span)), near.help());
  }
}

Attributes Checker::attributes_of(Syntax variable) {
  Attributes attributes;
  uint32_t marks = 0;
  for (const Syntax decorator : variable->decorators())
    read_attributes(decorator, attributes, marks);
  return attributes;
}

}  // namespace dropforge::viper
