// The built-in functions, and those of the modules `c` and `ctraits`.
#include "viper/check/checker.h"

namespace dropforge::viper {

SyntaxList Checker::operands(Syntax call, size_t fewest, size_t most) {
  const SyntaxList list = call->children(1);
  if (list.size() < fewest || list.size() > most) {
    const size_t limit = list.size() < fewest ? fewest : most;
    type_error(call->span,
               concat("'", store_.sources.text(call->child(0)->span), "' takes ",
                      fewest == most    ? ""
                      : limit == fewest ? "at least "
                                        : "at most ",
                      limit, " argument", limit == 1 ? "" : "s", ", not ", list.size()));
  }
  for (const Syntax each : list) {
    if (each->is(Form::Keyword)) type_error(each->span, "this call takes no keywords");
  }
  return list;
}

Tree Checker::length(Tree value) {
  const TypeRef type = value->type;
  if (value->is(Op::String)) {
    const std::string_view content = text(StringId(value->payload));
    return literal(static_cast<int64_t>(std::min(content.find('\0'), content.size())));
  }
  if (type->is(Kind::Array) || (type->is(Kind::Class) && type->record->is_tuple())) {
    const Tree count = literal(
        static_cast<int64_t>(type->is(Kind::Array) ? type->length : type->record->fields.size()));
    return value->is(Op::Load) || value->is_constant() ? count : sequence({value}, count);
  }
  const bool is_list = is_library_class(type->object_class(), "list");
  if (!is_list && find_method(type, "__len__") != nullptr) return call_method(value, "__len__");
  if (!is_list && !type->is_text()) type_error(value->span, concat(quoted(type), " has no length"));
  // Signed, so that `len(x) - 1` behaves; and accepted where an int is wanted.
  Node* count = copy(represent(is_list ? load(find_field(value, intern("count")))
                                       : call_library("string", "strlen", {value}),
                               types_.int64));
  count->width = 4;
  return count;
}

Tree Checker::extreme(Token token, SyntaxList list) {
  Tree best = as_character(value(list[0]));
  for (const Syntax each : list.subspan(1)) {
    Steps steps;
    best = share(best, steps);
    const Tree next = share(as_character(value(each)), steps);
    if (!best->type->is_number() || !next->type->is_number())
      type_error(span_, "'min' and 'max' take numbers");
    const TypeRef type = best->type == next->type ? best->type : common_type(best, next);
    const Tree is_better = compare(token, next, best);
    if (is_better->is(Op::Integer)) {
      best = with_traits(represent(is_better->payload != 0 ? next : best, type),
                         best->traits & next->traits & kLiteral);
    } else {
      best = sequence(
          steps, make(Op::If, type, {is_better, represent(next, type), represent(best, type)}));
    }
  }
  return best;
}

bool Checker::is_defined(Syntax name) {
  if (name->is(Form::Attribute)) {
    const Symbol* outer = is_defined(name->last()) ? symbol_of(name->last()) : nullptr;
    return outer != nullptr && outer->is(Meaning::Module) &&
           find_in(*outer->module->scope, name->name()) != nullptr;
  }
  if (!name->is(Form::Name) && !name->is(Form::String))
    type_error(name->span, "'defined' takes a name");
  const Symbol* symbol = lookup(name->name());
  return symbol != nullptr && !(symbol->scope == builtins_ && symbol->is(Meaning::Constant) &&
                                symbol->constant->payload == 0);
}

Tree Checker::call_builtin(Builtin builtin, Syntax syntax) {
  const auto only = [&] { return operands(syntax, 1, 1)[0]; };
  Steps steps;
  switch (builtin) {
    case Builtin::Print: return print(arguments_of(syntax));
    case Builtin::Len: return length(value(only()));
    case Builtin::Chr: return cast(index_value(value(only())), types_.character);
    case Builtin::Ord: {
      const Tree letter = as_character(value(only()));
      const Tree byte =
          letter->type->is_text() ? load(pointee(letter)) : convert(letter, types_.character);
      return represent(represent(byte, types_.uint8), types_.int32);
    }
    case Builtin::Abs: {
      const Tree number = share(value(only()), steps);
      if (number->type->object_class() != nullptr)
        return sequence(steps, call_method(number, "__abs__"));
      if (number->type->is(Kind::Float))
        return sequence(steps, represent(call_library("math", "fabs", {number}), number->type));
      const Tree negated = operate(Token::Minus, literal(0), number);
      const Tree is_negative = compare(Token::Less, number, literal(0));
      if (is_negative->is(Op::Integer)) return is_negative->payload != 0 ? negated : number;
      Node* result =
          make(Op::If, negated->type, {is_negative, negated, represent(number, negated->type)});
      result->width = number->width;
      return sequence(steps, result);
    }
    case Builtin::Min: return extreme(Token::Less, operands(syntax, 2, 64));
    case Builtin::Max: return extreme(Token::Greater, operands(syntax, 2, 64));
    case Builtin::IsInstance: {
      const Tree object = share(settle(value(operands(syntax, 2, 2)[0])), steps);
      const Tree answer = is_instance(object, syntax->last());
      const bool has_no_effect = syntax->child(1)->is(Form::Name) && answer->is_constant();
      return has_no_effect ? answer : sequence(steps, answer);
    }
    case Builtin::VaArg: {
      const Tree list = value_as(operands(syntax, 2, 2)[0], types_.raw_pointer);
      const TypeRef wanted = type(syntax->last())->plain;
      if (wanted->bytes == 0)
        type_error(syntax->last()->span, "'va_arg' reads numbers and pointers");
      return represent(make(Op::NextArgument,
                            wanted->is(Kind::Float) ? types_.float64 : promoted(wanted), {list}),
                       wanted);
    }
    case Builtin::Defined: return integer(types_.boolean, is_defined(only()) ? 1 : 0);
    case Builtin::IsPointer:
      return integer(
          types_.boolean,
          (is_type(only()) ? type(only()) : expression(only())->type)->is_address() ? 1 : 0);
    case Builtin::Address: {
      const Tree operand = expression(only());
      if (operand->is(Op::Function) || operand->is(Op::Closure)) return operand;
      return operand->type->is(Kind::Array) ? decay(operand) : address(place_of(operand));
    }
    case Builtin::Dereference: return pointee(value(only()));
    case Builtin::Set: return assign(operands(syntax, 2, 2)[0], syntax->last());
    case Builtin::SetThrough: {
      const Tree place = pointee(value(operands(syntax, 2, 2)[0]));
      return assign_place(place, value(syntax->last(), place->type));
    }
    case Builtin::Assembly: fail(Problem::Unsupported, span_, "inline assembly");
    case Builtin::OldConditional:
      fail(Problem::Name, syntax->child(0)->span,
           concat("'", store_.sources.text(syntax->child(0)->span), "' is gone"),
           "use 'cif', 'celif' and 'celse'");
    case Builtin::Range:
    case Builtin::Zip:
    case Builtin::Enumerate: type_error(span_, "this can stand only after 'in'");
    default: type_error(span_, concat("'", store_.sources.text(span_), "' is not a value"));
  }
}

}  // namespace dropforge::viper
