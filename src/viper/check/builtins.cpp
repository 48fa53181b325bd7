// The built-in functions, and those of the modules `c` and `ctraits`.
#include "viper/check/checker.h"

namespace dropforge::viper {

SyntaxList Checker::operands(Syntax call, size_t fewest, size_t most) {
  const SyntaxList list = call->children(1);
  if (list.size() < fewest || list.size() > most) {
    const size_t limit = list.size() < fewest ? fewest : most;
    type_error(call->span, concat(quoted(call->child(0)->span), " takes ",
                                  fewest == most    ? ""
                                  : limit == fewest ? "at least "
                                                    : "at most ",
                                  counted(limit, "argument"), ", not ", list.size()));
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
  if (!is_list(type) && find_method(type, "__len__") != nullptr)
    return call_method(value, "__len__");
  if (!is_list(type) && !type->is_text()) {
    type_error(value->span, concat(quoted(type), " has no length"));
  }
  const Tree count =
      is_list(type) ? list_field(value, "count") : call_library("string", "strlen", {value});
  return with_width(represent(count, types_.int64), kLengthWidth);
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
      Node* choice = make(Op::If, type, {is_better, represent(next, type), represent(best, type)});
      choice->width = width_of_either(next, best);
      best = sequence(steps, choice);
    }
  }
  return best;
}

Tree Checker::absolute(Tree number) {
  if (number->type->object_class() != nullptr) return call_method(number, "__abs__");
  if (number->type->is(Kind::Float)) {
    return call_library("math", number->type == types_.float32 ? "fabsf" : "fabs", {number});
  }
  Steps steps;
  number = share(as_character(number), steps);
  index_value(number);
  const Tree negated = arithmetic(Token::Minus, literal(0), number);
  const Tree is_negative = compare(Token::Less, number, literal(0));
  if (is_negative->is(Op::Integer)) return is_negative->payload != 0 ? negated : number;
  Node* result =
      make(Op::If, negated->type, {is_negative, negated, represent(number, negated->type)});
  result->width = number->width;
  return sequence(steps, result);
}

/// `c.Set(p, v)` and `c.DerefAs(p, v)` are `*p = v`. Where they cannot mean that, the first is
/// `p = v`, and the second with a type is `*T*(p)`.
Tree Checker::store_through(Syntax call, Builtin builtin) {
  const SyntaxList pair = operands(call, 2, 2);
  if (builtin == Builtin::SetThrough && is_type(pair[1])) {
    return pointee(cast(value(pair[0]), types_.pointer_to(type(pair[1]))));
  }
  const Tree target = expression(pair[0]);
  const TypeRef type = target->type;
  if (builtin == Builtin::Set && !type->is(Kind::Pointer)) {
    return assign_place(target, value(pair[1], type));
  }
  const Tree place = pointee(load(target));
  const Tree stored = value(pair[1], place->type);
  const bool is_direct = builtin == Builtin::Set && try_convert(stored, place->type) == nullptr &&
                         try_convert(stored, type) != nullptr;
  return assign_place(is_direct ? target : place, stored);
}

void Checker::refuse_old_conditional(Span span) {
  fail(Problem::Name, span, concat(quoted(span), " is gone: use 'cif', 'celif' and 'celse'"));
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
      const Tree byte = letter->type->is_text() ? load(pointee(letter)) : index_value(letter);
      return with_width(represent(represent(byte, types_.uint8), types_.int32), 1);
    }
    case Builtin::Abs: return absolute(value(only()));
    case Builtin::Min: return extreme(Token::Less, operands(syntax, 2, kMaxChain));
    case Builtin::Max: return extreme(Token::Greater, operands(syntax, 2, kMaxChain));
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
    case Builtin::Address: return address_of(only());
    case Builtin::Dereference: return pointee(value(only()));
    case Builtin::Set:
    case Builtin::SetThrough: return store_through(syntax, builtin);
    case Builtin::Assembly: return assembly(syntax);
    case Builtin::AssemblyInput:
    case Builtin::AssemblyOutput: type_error(span_, "this can stand only in the text of 'c.Asm'");
    case Builtin::OldConditional: refuse_old_conditional(syntax->child(0)->span);
    case Builtin::Range:
    case Builtin::Zip:
    case Builtin::Enumerate: type_error(span_, "this can stand only after 'in'");
    default: type_error(span_, concat(quoted(span_), " is not a value"));
  }
}

}  // namespace dropforge::viper
