// Reading types. Both generations of spelling meet in `gather`, and are the same from there on.
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

constexpr uint64_t kLargestObject = uint64_t{1} << 40;
constexpr uint32_t kMaxTypeDepth = 200;

/// `const T*` qualifies the T.
TypeRef qualify_innermost(Types& types, TypeRef type, uint8_t qualifiers) {
  if (qualifiers == 0) return type;
  if (type->is(Kind::Array)) {
    return types.array_of(qualify_innermost(types, type->element, qualifiers), type->length);
  }
  if (!type->is(Kind::Pointer)) return types.qualified(type, qualifiers);
  return types.pointer_to(qualify_innermost(types, type->element, qualifiers));
}

Syntax with_child(NodePool& pool, Syntax parent, size_t index, Syntax child) {
  std::vector<Syntax> children(parent->children().begin(), parent->children().end());
  children[index] = child;
  return pool.make(*parent, SyntaxList(children));
}

}  // namespace

bool Checker::is_type(Syntax syntax) {
  switch (syntax->form) {
    case Form::PointerTo:
    case Form::ArrayOf:
    case Form::Qualified: return true;
    case Form::Index:
    case Form::Parenthesis: return is_type(syntax->child(0));
    case Form::Binary: return syntax->token == Token::Bar && is_type(syntax->child(0));
    default: break;
  }
  const Symbol* symbol = symbol_of(syntax);
  return symbol != nullptr &&
         (symbol->is(Meaning::Type) || symbol->is(Meaning::Class) ||
          (symbol->is(Meaning::Builtin) && symbol->builtin <= Builtin::Typedef));
}

TypeRef Checker::type(Syntax syntax) {
  const Annotation parts = annotation(syntax);
  if (parts.type == nullptr || parts.marks != 0 || parts.bit_width != 0) {
    type_error(syntax->span, "only a type can stand here");
  }
  return parts.type;
}

Checker::Annotation Checker::annotation(Syntax syntax) {
  const auto nested = descend(syntax->span);
  const Scoped place(span_, syntax->span);
  if (const Symbol* named = syntax->is(Form::Name) ? symbol_of(syntax) : nullptr;
      named != nullptr && named->is(Meaning::Type) && named->type->depth <= kMaxTypeDepth) {
    return {named->type};
  }
  Annotation parts;
  gather(syntax, parts);
  if (parts.type == nullptr && parts.pointers == 0) return parts;
  if (parts.type == nullptr) parts.type = types_.none;
  if (parts.qualifiers >= (kBigEndian | kLittleEndian))
    type_error(span_, "this has two byte orders");
  parts.type = qualify_innermost(types_, parts.type, parts.qualifiers);
  for (uint32_t level = 0; level < parts.pointers; ++level)
    parts.type = types_.pointer_to(parts.type);
  if (parts.type->depth > kMaxTypeDepth) too_deep(span_);
  return parts;
}

void Checker::gather(Syntax syntax, Annotation& parts) {
  if (syntax->is(Form::Binary, Token::Bar) || syntax->is(Form::Parenthesis)) {
    for (const Syntax part : syntax->children()) gather(part, parts);
    return;
  }
  if (syntax->is(Form::Qualified)) {
    parts.qualifiers |= syntax->token == Token::Const ? kConst : kVolatile;
    return gather(syntax->last(), parts);
  }
  if (syntax->is(Form::Call) && names(syntax->child(0), Builtin::Bit)) {
    const int64_t width = constant_integer(operands(syntax, 1, 1)[0]);
    if (width < 1 || width > 64) type_error(syntax->span, "a bit-field has 1 to 64 bits");
    parts.bit_width = width;
    return;
  }
  if (const Symbol* symbol = symbol_of(syntax); symbol != nullptr && symbol->is(Meaning::Builtin)) {
    const auto code = static_cast<size_t>(symbol->builtin);
    if (symbol->is(Builtin::Pointer)) return static_cast<void>(++parts.pointers);
    if (symbol->builtin >= Builtin::Const && symbol->builtin <= Builtin::LittleEndian) {
      parts.qualifiers |= 1 << (code - static_cast<size_t>(Builtin::Const));
      return;
    }
    if (symbol->builtin >= Builtin::Export && symbol->builtin <= Builtin::Typedef) {
      constexpr uint32_t kMarks[] = {kExport, kExtern, kStatic, kInline, kDefinition, kTypeAlias};
      parts.marks |= kMarks[code - static_cast<size_t>(Builtin::Export)];
      return;
    }
  }
  const TypeRef base = base_type(syntax);
  if (parts.type != nullptr) {
    type_error(syntax->span, concat("'|' joins one type and its modifiers, but ",
                                    quoted(parts.type), " and ", quoted(base), " are both types"));
  }
  parts.type = base;
}

TypeRef Checker::base_type(Syntax syntax) {
  const Scoped place(span_, syntax->span);
  switch (syntax->form) {
    case Form::None: return types_.none;
    case Form::PointerTo: return types_.pointer_to(type(syntax->last()));
    case Form::ArrayOf: return array_type(syntax->last(), syntax->child(0));
    case Form::Index: return applied_type(syntax);
    case Form::String: return type(parse_fragment(store_, {span_.begin + 1, span_.end - 1}));
    default: break;
  }
  Symbol* symbol = symbol_of(syntax);
  if (symbol != nullptr && symbol->is(Meaning::Type)) return symbol->type;
  if (symbol != nullptr && symbol->is(Meaning::Class)) return specialise(*symbol, {}).type;
  if (symbol == nullptr && syntax->is(Form::Attribute) && syntax->last()->is(Form::Index)) {
    Class* record = type(syntax->last())->record;
    const Symbol* inner = record != nullptr ? find_member(*record, syntax->name()) : nullptr;
    if (inner != nullptr && inner->is(Meaning::Type)) return inner->type;
  }
  type_error(span_, concat(quoted(span_), " is not a type"));
}

TypeRef Checker::applied_type(Syntax syntax) {
  Symbol* symbol = symbol_of(syntax->child(0));
  const SyntaxList given = syntax->children(1);
  if (symbol != nullptr) {
    if (symbol->is(Meaning::Class)) return specialise(*symbol, type_list(given)).type;
    if (symbol->is(Builtin::Tuple)) return tuple_type(type_list(given));
    if (symbol->is(Builtin::Pointer) && given.size() == 1) return types_.pointer_to(type(given[0]));
    if (symbol->is(Builtin::Array) && given.size() <= 2) {
      const bool has_length = given.size() == 2 && !given[1]->is(Form::None);
      return array_type(given[0], has_length ? given[1] : nullptr);
    }
    if (symbol->is(Builtin::Callable) && given.size() == 2 && given[0]->is(Form::List)) {
      Type shape{.kind = Kind::Callable, .bytes = kPointerSize, .element = type(given[1])->plain};
      if (!shape.element->is(Kind::Void)) require_size(shape.element);
      for (const TypeRef each : type_list(given[0]->children())) {
        if (!each->is(Kind::Class) && !each->is(Kind::Array)) require_size(each);
        shape.parameters.push_back(parameter_type(each)->plain);
      }
      return types_.intern(std::move(shape));
    }
  }
  type_error(span_, concat(quoted(span_), " is not a type"));
}

/// An array decays. So does a container, since a copy would share storage that either could free.
TypeRef Checker::parameter_type(TypeRef written) {
  if (written->is(Kind::Array)) return types_.pointer_to(written->element);
  return written->is(Kind::Class) && is_container(written) ? types_.pointer_to(written) : written;
}

TypeRef Checker::array_type(Syntax element, Syntax length) {
  const int64_t count = length != nullptr ? constant_integer(length) : 0;
  if (count < 0) type_error(length->span, "an array's length cannot be negative");
  return types_.array_of(type(element), length != nullptr ? count : kUnknownLength);
}

TypeRef Checker::tuple_type(const TypeList& members) {
  if (const auto known = class_instances_.find({nullptr, members});
      known != class_instances_.end()) {
    return known->second->type;
  }
  Class record;
  for (const TypeRef each : members) {
    append(record.name, record.name.empty() ? "tuple[" : ", ", spell(each));
    record.fields.push_back({intern(concat(record.fields.size())), each});
  }
  record.name += ']';
  record.arguments = members;
  record.use = note_use(record.name);
  record.members = &new_scope(context_.scope);
  Class& added = classes_.emplace_back(std::move(record));
  class_instances_[{nullptr, members}] = &added;
  return added.type = types_.intern({.kind = Kind::Class, .record = &added});
}

Checker::TypeList Checker::type_list(SyntaxList list) {
  TypeList result;
  for (const Syntax each : list) result.push_back(type(each));
  return result;
}

uint64_t Checker::require_size(TypeRef type) {
  if (type->depth > kMaxTypeDepth) too_deep(span_);
  if (type->bytes != 0) return type->bytes;
  if (type->is(Kind::Void)) type_error(span_, "there is no value of type 'None'");
  if (type->is(Kind::Class)) return complete(*type->record).size;
  if (type->length == kUnknownLength)
    type_error(span_, "this array needs a length or an initialiser");
  const uint64_t element = require_size(type->element);
  if (type->length > kLargestObject / std::max<uint64_t>(element, 1)) {
    type_error(span_, concat(quoted(type), " is too large"));
  }
  return element * type->length;
}

// The parser reads `-T*(x).y` as `(-T) * ((x).y)`. If T is a type, this gives `-((T*)(x).y)`.
Syntax Checker::regroup_cast(Syntax product) {
  const auto is_postfix = [](Syntax each) {
    return each->is(Form::Call) || each->is(Form::Index) || each->is(Form::Attribute);
  };
  Syntax head = product->last();
  while (is_postfix(head)) head = head->child(0);
  if (!head->is(Form::Parenthesis)) return nullptr;
  Syntax tail = product->child(0);
  while (tail->is(Form::Unary) || tail->is(Form::Binary)) tail = tail->last();
  if (!is_type(tail)) return nullptr;

  const auto node = [&](Form form, std::initializer_list<Syntax> children) -> Syntax {
    return store_.pool.make<SyntaxNode>({.form = form, .span = {tail->span.begin, head->span.end}},
                                        {children.begin(), children.size()});
  };
  Syntax pointer = node(Form::PointerTo, {tail});
  if (product->token == Token::StarStar) pointer = node(Form::PointerTo, {pointer});
  const auto graft = [&](auto self, Syntax at, Syntax old, Syntax fresh) -> Syntax {
    if (at == old) return fresh;
    const size_t index = is_postfix(at) ? 0 : at->count - 1;
    return with_child(store_.pool, at, index, self(self, at->child(index), old, fresh));
  };
  const Syntax operand = graft(graft, product->last(), head, node(Form::Call, {pointer, head}));
  return graft(graft, product->child(0), tail, operand);
}

}  // namespace dropforge::viper
