// `match` and `switch`. Cases that are all integer constants become one jump; others are tests.
#include <set>

#include "viper/check/checker.h"

namespace dropforge::viper {

bool Checker::is_capture(Syntax pattern) {
  if (pattern == nullptr) return true;
  if (!pattern->is(Form::Name)) return false;
  Symbol* symbol = lookup(pattern->name());
  return symbol == nullptr || !resolve(*symbol).is(Meaning::Constant);
}

bool Checker::constant_cases(Syntax pattern, TypeRef subject, Steps& constants) {
  if (pattern->is(Form::Binary, Token::Bar) || pattern->is(Form::Tuple) ||
      pattern->is(Form::Parenthesis)) {
    return std::ranges::all_of(
        pattern->children(), [&](Syntax each) { return constant_cases(each, subject, constants); });
  }
  if (is_capture(pattern)) return false;
  const Tree written = as_character(constant(pattern));
  if (!written->type->is_integer()) convert(written, subject);
  constants.push_back(
      represent(subject->is(Kind::Enum) ? written : convert(written, subject), promoted(subject)));
  return true;
}

Tree Checker::match(Syntax syntax) {
  Steps steps;
  const Tree subject = share(settle(value(syntax->child(0))), steps);
  const SyntaxList cases = syntax->children(1);
  const bool is_switch = syntax->is(Form::Switch);
  const uint32_t done = new_label();
  std::vector<uint32_t> entries(cases.size());
  for (uint32_t& entry : entries) entry = new_label();
  const auto is_default = [&](Syntax arm) {
    const Syntax pattern = arm->child(0);
    return arm->child(1) == nullptr &&
           (pattern == nullptr || (pattern->is(Form::Name) && text(pattern->name()) == "_"));
  };

  bool is_table = subject->type->is_integer();
  Steps table{is_table ? represent(subject, promoted(subject->type)) : nullptr};
  std::optional<uint32_t> fallback;
  std::set<uint64_t> seen;
  for (size_t index = 0; index < cases.size(); ++index) {
    const Syntax pattern = cases[index]->child(0);
    if (fallback && (!is_switch || is_default(cases[index]))) {
      fail(Problem::Syntax, cases[index]->span,
           "an earlier case takes everything that this one could");
    }
    Steps constants;
    if (is_default(cases[index])) {
      fallback = entries[index];
    } else if (is_table) {
      is_table =
          cases[index]->child(1) == nullptr && constant_cases(pattern, subject->type, constants);
    }
    for (const Tree each : constants) {
      if (is_table && !seen.insert(each->payload).second)
        type_error(each->span, "an earlier case has this value");
      table.insert(table.end(), {each, jump(entries[index])});
    }
  }
  if (is_switch && !is_table)
    type_error(syntax->child(0)->span, "'switch' takes an integer and constant cases",
               "use 'match'");
  if (is_table) steps.push_back(make(Op::Switch, types_.none, table, fallback.value_or(done)));

  Jumps jumps = context_.jumps;
  jumps.on_break = done;
  for (size_t index = 0; index < cases.size(); ++index) {
    const bool is_last = index + 1 == cases.size();
    steps.push_back(label(entries[index]));
    const bool has_pattern = is_table || attempt([&] {
                               const Scoped depth(context_.block_depth, context_.block_depth + 1);
                               const uint32_t mismatch = is_last ? done : entries[index + 1];
                               match_pattern(cases[index]->child(0), subject, mismatch, steps);
                               if (const Syntax guard = cases[index]->child(1))
                                 steps.push_back(when(condition(guard), nothing(), jump(mismatch)));
                             });
    if (is_switch) jumps.on_fallthrough = is_last ? std::optional<uint32_t>() : entries[index + 1];
    const Scoped inside(context_.jumps, jumps);
    if (has_pattern) steps.insert(steps.end(), {block(cases[index]->last()), jump(done)});
  }
  steps.push_back(label(done));
  return sequence(steps);
}

void Checker::match_pattern(Syntax pattern, Tree subject, uint32_t mismatch, Steps& steps) {
  if (pattern == nullptr) return;
  const Scoped place(span_, pattern->span);
  if (is_capture(pattern)) {
    if (text(pattern->name()) != "_") steps.push_back(assign(pattern, subject, Binding::Target));
  } else if (pattern->is(Form::Parenthesis)) {
    match_pattern(pattern->last(), subject, mismatch, steps);
  } else if (pattern->is(Form::Binary, Token::Bar)) {
    const uint32_t second = new_label();
    const uint32_t matched = new_label();
    match_pattern(pattern->child(0), subject, second, steps);
    steps.insert(steps.end(), {jump(matched), label(second)});
    match_pattern(pattern->last(), subject, mismatch, steps);
    steps.push_back(label(matched));
  } else if (subject->type->object_class() != nullptr && !pattern->is(Form::None)) {
    match_class(pattern, subject, mismatch, steps);
  } else {
    const Tree expected = constant(pattern);
    const Tree test = expected->is(Op::String) && !subject->type->is_number()
                          ? truth(call_library("string", "samestr", {subject, expected}))
                          : compare(Token::Equal, subject, expected);
    steps.push_back(when(test, nothing(), jump(mismatch)));
  }
}

void Checker::match_class(Syntax pattern, Tree subject, uint32_t mismatch, Steps& steps) {
  Class& actual = complete(*subject->type->object_class());
  Class* record = &actual;
  Tree pointer = share(object_pointer(subject), steps);
  SyntaxList parts = pattern->children();
  if (pattern->is(Form::Tuple)) {
    if (!actual.is_tuple() || actual.fields.size() != parts.size())
      type_error(span_, concat("this cannot match ", quoted(subject->type)));
  } else {
    const Syntax head = pattern->is(Form::Call) ? pattern->child(0) : pattern;
    parts = pattern->is(Form::Call) ? pattern->children(1) : SyntaxList();
    const Symbol* outer = head->is(Form::Attribute) ? symbol_of(head->last()) : nullptr;
    // `Option.Some(x)` takes its type arguments from the subject.
    const Symbol* variant =
        outer != nullptr && outer == actual.origin ? actual.members->find(head->name()) : nullptr;
    record =
        (variant != nullptr && variant->is(Meaning::Type) ? variant->type : type(head))->record;
    const Tree typed =
        record != nullptr
            ? try_convert(pointer, types_.pointer_to(types_.qualified(
                                       record->type, pointer->type->element->qualifiers)))
            : nullptr;
    if (typed == nullptr) type_error(span_, concat("this cannot match ", quoted(subject->type)));
    steps.push_back(when(is_instance(pointer, *record), nothing(), jump(mismatch)));
    pointer = share(typed, steps);
  }
  const std::vector<Field>& fields = complete(*record).fields;
  for (size_t index = 0; index < parts.size(); ++index) {
    const bool is_named = parts[index]->is(Form::Keyword);
    const size_t at =
        is_named ? std::ranges::find(fields, parts[index]->name(), &Field::name) - fields.begin()
                 : index;
    if (at >= fields.size())
      type_error(parts[index]->span, concat("'", record->name, "' has no such field"));
    const Tree part = share(load(member(pointee(pointer), fields[at])), steps);
    match_pattern(is_named ? parts[index]->last() : parts[index], part, mismatch, steps);
  }
}

}  // namespace dropforge::viper
