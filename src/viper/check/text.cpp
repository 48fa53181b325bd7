// f-strings and `print`. Each part becomes a call, chosen by its static type, of the module _text.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

/// The presentation type of a format specification: 0 for none, and '?' if it is malformed.
char presentation(std::string_view rest) {
  const auto skip = [&](std::string_view letters) {
    const bool matches = !rest.empty() && letters.find(rest[0]) != std::string_view::npos;
    if (matches) rest.remove_prefix(1);
    return matches;
  };
  const auto skip_digits = [&] {
    while (skip("0123456789")) {
    }
  };
  size_t fill = 1;
  while (fill < rest.size() && (rest[fill] & 0xC0) == 0x80) ++fill;
  if (fill < rest.size() && std::string_view("<>^=").find(rest[fill]) != std::string_view::npos)
    rest.remove_prefix(fill);
  for (const char* letters : {"<>^=", "+- ", "#"}) skip(letters);
  skip_digits();
  skip(",_");
  if (skip(".")) skip_digits();
  return rest.empty() ? '\0' : rest.size() == 1 ? rest[0] : '?';
}

}  // namespace

/// The address of a buffer that belongs to one expression, and is freed when the function ends.
Tree Checker::scratch_text() {
  Variable& buffer = new_variable(specialise(library_symbol("_text", "Text"), {}).type);
  buffer.starts_at_zero = true;
  context_.cleanups->push_back(call_method(load(buffer), "release"));
  return address(place_of(buffer));
}

Tree Checker::printable(Tree value) {
  for (const char* name : {"__str__", "__repr__"}) {
    if (find_method(value->type, name) != nullptr) return call_method(value, name);
  }
  if (value->type->is(Kind::Null) ||
      (value->type->is(Kind::Array) && !value->type->element->is_character))
    return value;
  return decay(settle(value));
}

/// A part of something larger, in which a string has quotes.
void Checker::format_item(Tree buffer, Tree item, Steps& steps) {
  const auto nested = descend(span_);
  item = printable(item);
  if (item->type->is_text())
    return steps.push_back(call_library("_text", "put_quoted", {buffer, item}));
  if (item->type->is(Kind::Class) && !is_container(item->type) && input_ == Input::Prompt) {
    return format_fields(buffer, item, steps);
  }
  format(buffer, item, nullptr, steps);
}

/// A tuple, or at the prompt any object.
void Checker::format_fields(Tree buffer, Tree object, Steps& steps) {
  const Class& record = *object->type->record;
  object = share(object, steps);
  std::string lead = record.is_tuple() ? "(" : record.name + "(";
  for (const Field& field : record.fields) {
    if (!record.is_tuple()) append(lead, text(field.name), "=");
    format(buffer, string(std::exchange(lead, ", ")), nullptr, steps);
    format_item(buffer, load(member(place_of(object), field)), steps);
  }
  format(buffer, string(record.fields.empty() ? lead + "...)" : ")"), nullptr, steps);
}

void Checker::format_items(Tree buffer, Tree sequence, Steps& steps) {
  sequence = share(sequence, steps);
  format(buffer, string("["), nullptr, steps);
  Iteration iteration{.done = new_label()};
  iterate_object(sequence, iteration);
  const Tree is_later = truth(count_up(integer(types_.int64, 0), literal(1), iteration));
  iteration.advance.push_back(
      when(is_later, call_library("_text", "put_text", {buffer, string(", ")})));
  // A list holds a tuple by pointer.
  const Tree item = iteration.items[0];
  const bool is_held =
      item->type->points_to(Kind::Class) && item->type->element->record->is_tuple();
  format_item(buffer, is_held ? load(pointee(item)) : item, iteration.advance);
  steps.push_back(repeat(iteration));
  format(buffer, string("]"), nullptr, steps);
}

void Checker::format(Tree buffer, Tree value, Tree specification, Steps& steps) {
  const TypeRef type = value->type;
  if (specification == nullptr) {
    if (type->is(Kind::Class) && type->record->is_tuple())
      return format_fields(buffer, value, steps);
    if (type->is(Kind::Array) || is_list(type)) return format_items(buffer, value, steps);
    if (is_container(type))
      return steps.push_back(call_method(value, "write", {{.value = buffer}}));
  }
  if (type->is(Kind::Null)) return format(buffer, string("None"), specification, steps);
  if (type->is_aggregate()) {
    type_error(value->span, concat(quoted(type), " cannot be formatted"),
               type->is(Kind::Class) ? "define '__str__'" : "");
  }
  std::string_view kind = "signed";
  std::string_view accepted = "bcdoxXneEfFgG%";
  if (type->is_text()) {
    kind = "text";
    accepted = "s";
  } else if (type->is(Kind::Float)) {
    kind = type->bytes == 4 ? "float" : "double";
    accepted = "eEfFgGn%";
  } else if (type->is_character) {
    kind = "letter";
    accepted = "bcdoxXneEfFgG%s";
  } else if (type->is(Kind::Bool) && specification == nullptr) {
    kind = "truth";
  } else if (type->is_address()) {
    kind = specification == nullptr ? "address" : "unsigned";
    value = represent(value, types_.uint64);
  } else if (type == types_.uint64) {
    kind = "unsigned";
  }
  if (specification == nullptr)
    return steps.push_back(call_library("_text", concat("put_", kind), {buffer, value}));
  if (specification->is(Op::String)) {
    const std::string_view written = text(StringId(specification->payload));
    if (const char letter = presentation(written);
        letter != 0 && accepted.find(letter) == std::string_view::npos) {
      type_error(value->span, concat("'", written, "' is not a format for ", quoted(type)));
    }
  }
  steps.push_back(call_library("_format", concat("format_", kind), {buffer, value, specification}));
}

Tree Checker::format_string(Syntax syntax) {
  Steps steps;
  const Tree buffer = share(call_method(scratch_text(), "restart"), steps);
  for (const Syntax part : syntax->children()) {
    if (part->is(Form::String)) {
      format(buffer, string(text(part->name())), nullptr, steps);
      continue;
    }
    const Tree item = share(printable(value(part->child(0))), steps);
    if (part->marks == kRepresentation && item->type->is_text() && part->last() == nullptr) {
      steps.push_back(call_library("_text", "put_quoted", {buffer, item}));
    } else {
      format(buffer, item, part->last() != nullptr ? value_as(part->last(), types_.text) : nullptr,
             steps);
    }
  }
  return with_traits(sequence(steps, call_method(buffer, "finish")), kScratchText);
}

Tree Checker::print(const Arguments& arguments) {
  Steps steps;
  Steps items;
  Tree separator = string(" ");
  Tree end = string("\n");
  Tree flushes = nullptr;
  for (const Argument& argument : arguments) {
    const std::string_view keyword = text(argument.keyword);
    if (keyword.empty()) {
      items.push_back(share(printable(argument_value(argument, nullptr)), steps));
    } else if (keyword == "sep" || keyword == "end") {
      if (argument.syntax->is(Form::None)) continue;
      (keyword == "sep" ? separator : end) = share(value_as(argument.syntax, types_.text), steps);
    } else if (keyword == "flush") {
      flushes = share(condition(argument.syntax), steps);
    } else {
      type_error(argument.syntax->span,
                 concat("'print' has no parameter ", quoted(argument.keyword)));
    }
  }
  // A null buffer stands for standard output.
  const Tree output = integer(types_.null, 0);
  for (const Tree& item : items) {
    if (&item != items.data()) format(output, separator, nullptr, steps);
    format(output, item, nullptr, steps);
  }
  format(output, end, nullptr, steps);
  if (flushes != nullptr) steps.push_back(when(flushes, call_library("_text", "flush", {})));
  return sequence(steps);
}

Tree Checker::echo(Tree value) {
  if (value->type->is(Kind::Void) || value->type->is(Kind::Null)) return value;
  Steps steps;
  format_item(integer(types_.null, 0), value, steps);
  steps.push_back(print({}));
  return sequence(steps);
}

}  // namespace dropforge::viper
