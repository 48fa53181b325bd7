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
  if (is_capture(pattern) || pattern->is(Form::Named)) return false;
  const Tree written = as_character(constant(pattern));
  if (!written->type->is_integer()) convert(written, subject);
  constants.push_back(
      represent(subject->is(Kind::Enum) ? written : convert(written, subject), promoted(subject)));
  return true;
}

/// `entries` are the labels of the cases, and last the one for a value that none of them takes.
/// Null unless all cases are integer constants.
Tree Checker::jump_table(Syntax syntax, Tree subject, std::span<const uint32_t> entries) {
  const SyntaxList cases = syntax->children(1);
  bool is_table = subject->type->is_integer();
  Steps table{is_table ? represent(subject, promoted(subject->type)) : nullptr};
  std::optional<uint32_t> fallback;
  std::set<uint64_t> seen;
  for (size_t index = 0; index < cases.size(); ++index) {
    const Syntax pattern = cases[index]->child(0);
    const bool has_guard = cases[index]->child(1) != nullptr;
    const bool is_default =
        !has_guard &&
        (pattern == nullptr || (pattern->is(Form::Name) && text(pattern->name()) == "_"));
    if (fallback && (syntax->is(Form::Match) || is_default)) {
      fail(Problem::Syntax, cases[index]->span,
           "an earlier case takes everything that this one could");
    }
    Steps constants;
    if (is_default) {
      fallback = entries[index];
    } else if (is_table) {
      is_table = !has_guard && constant_cases(pattern, subject->type, constants);
    }
    for (const Tree each : constants) {
      if (is_table && !seen.insert(each->payload).second)
        type_error(each->span, "an earlier case has this value");
      table.insert(table.end(), {each, jump(entries[index])});
    }
  }
  return is_table ? make(Op::Switch, types_.none, table, fallback.value_or(entries.back()))
                  : nullptr;
}

/// Whether the cases name every alternative of an enum or a tagged union, with nothing more to
/// test.
bool Checker::is_exhaustive(SyntaxList cases, TypeRef subject) {
  const Class* record = subject->member_class();
  if (record == nullptr || (record->marks & (kEnum | kTagged)) == 0) return false;
  std::vector<Syntax> patterns;
  for (const Syntax each : cases) {
    if (each->child(0) != nullptr && each->child(1) == nullptr) patterns.push_back(each->child(0));
  }
  std::set<uint32_t> named;
  while (!patterns.empty()) {
    Syntax pattern = without_parentheses(patterns.back());
    patterns.pop_back();
    if (pattern->is(Form::Binary, Token::Bar)) patterns.push_back(pattern->child(0));
    if (pattern->is(Form::Binary, Token::Bar) || pattern->is(Form::Named))
      patterns.push_back(pattern->last());
    const auto takes_all = [&](Syntax part) {
      return is_capture(part->is(Form::Keyword) ? part->last() : part);
    };
    if (pattern->is(Form::Call) && std::ranges::all_of(pattern->children(1), takes_all))
      pattern = pattern->child(0);
    if (pattern->is(Form::Attribute)) named.insert(pattern->name().index);
  }
  return std::ranges::all_of(record->members->entries, [&](const auto& entry) {
    return entry.second->is(Meaning::Function) || named.contains(entry.first.index);
  });
}

Tree Checker::match(Syntax syntax) {
  Steps steps;
  const Tree subject = share(decay(settle(value(syntax->child(0)))), steps);
  const SyntaxList cases = syntax->children(1);
  const uint32_t done = new_label();
  std::vector<uint32_t> entries(cases.size() + 1);
  for (uint32_t& entry : entries) entry = new_label();
  const Tree table = jump_table(syntax, subject, entries);
  if (table != nullptr) {
    steps.push_back(table);
  } else if (syntax->is(Form::Switch)) {
    type_error(syntax->child(0)->span, "'switch' takes an integer and constant cases",
               "use 'match'");
  }

  Jumps jumps = context_.jumps;
  jumps.on_break = done;
  for (size_t index = 0; index < cases.size(); ++index) {
    const Scoped place(span_, cases[index]->span);
    const uint32_t next = entries[index + 1];
    if (syntax->is(Form::Switch)) {
      jumps.on_fallthrough = index + 1 < cases.size() ? std::optional(next) : std::nullopt;
    }
    steps.push_back(label(entries[index]));
    attempt([&] {
      const Nested nested(*this);
      if (table == nullptr) match_pattern(cases[index]->child(0), subject, next, steps);
      if (const Syntax guard = cases[index]->child(1))
        steps.push_back(unless(condition(guard), jump(next)));
      const Scoped inside(context_.jumps, jumps);
      steps.insert(steps.end(), {block(cases[index]->last()), jump(done)});
    });
  }
  steps.push_back(label(entries.back()));
  if (is_exhaustive(cases, subject->type)) {
    context_.function->has_exhaustive_match = true;
    steps.push_back(with_traits(jump(done), kNoCaseMatched));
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
  } else if (pattern->is(Form::Named)) {
    match_pattern(pattern->last(), subject, mismatch, steps);
    steps.push_back(assign(pattern->child(0), subject, Binding::Target));
  } else if (pattern->is(Form::Binary, Token::Bar)) {
    const Nested maybe_skipped(*this);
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
    steps.push_back(unless(test, jump(mismatch)));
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
    if (subject->type->is(Kind::Pointer)) steps.push_back(unless(truth(pointer), jump(mismatch)));
    steps.push_back(unless(is_instance(pointer, *record), jump(mismatch)));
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
