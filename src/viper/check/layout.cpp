// Where fields lie, as in C, and what a vtable holds.
#include "support/bits.h"
#include "viper/check/checker.h"

namespace dropforge::viper {

namespace {

constexpr uint64_t kTagSize = 4;

}  // namespace

void Checker::lay_out(Class& record) {
  record.holds_vtable = record.is_virtual;
  if (record.is_virtual) record.size = record.alignment = kPointerSize;
  if (record.tagged != nullptr || (record.marks & kTagged) != 0) {
    record.size = record.alignment = kTagSize;
  }
  for (Class* variant : record.variants) {
    record.size = std::max(record.size, complete(*variant).size);
    record.alignment = std::max(record.alignment, variant->alignment);
  }
  uint64_t next_bit = record.size * 8;
  for (Field& field : record.fields) {
    if ((record.marks & kUnion) != 0) next_bit = 0;
    attempt([&] { place_field(record, field, next_bit); });
    record.size = std::max(record.size, divide_up(next_bit, 8));
  }
  record.alignment = std::max(record.alignment, record.attributes.alignment);
  for (const Class* base : record.bases)
    record.alignment = std::max(record.alignment, base->alignment);
  record.size = align_up(record.size, record.alignment);
  require_size(types_.array_of(types_.uint8, record.size));
}

void Checker::place_field(Class& record, Field& field, uint64_t& next_bit) {
  // Until a field has a type, `fallback` is its whole declaration.
  const Syntax declared = field.type == nullptr ? field.fallback : nullptr;
  const Scoped place(span_, declared != nullptr ? declared->child(1)->span : span_);
  uint8_t width = declared == nullptr ? field.type->bit_width : 0;
  if (declared != nullptr) {
    const Annotation parts = annotation(declared->child(1));
    if (parts.type == nullptr || parts.marks != 0) type_error(span_, "only a type can stand here");
    field.fallback = declared->last();
    field.type = sized_by(parts.type, field.fallback);
    width = parts.bit_width;
    require_size(field.type);
    const Attributes own = attributes_of(declared);
    const bool is_packed = record.attributes.is_packed || own.is_packed;
    field.alignment = std::max(own.alignment, is_packed ? 1 : alignment_of(field.type));
  }
  const uint64_t size = require_size(field.type);
  if (field.alignment == 0) field.alignment = alignment_of(field.type);
  if (width != 0) {
    place_bit_field(record, field, width, next_bit);
  } else {
    field.offset = align_up(divide_up(next_bit, 8), field.alignment);
    next_bit = (field.offset + size) * 8;
  }
  record.alignment = std::max(record.alignment, field.alignment);
  record.holds_vtable |= holds_vtable(field.type) && (record.marks & kUnion) == 0;
}

void Checker::place_bit_field(const Class& record, Field& field, uint8_t width,
                              uint64_t& next_bit) {
  const uint64_t unit = field.type->bytes * 8;
  if (!field.type->is_integer() || width > unit) {
    type_error(span_, concat(quoted(field.type), " cannot hold a field of ", width, " bits"));
  }
  // The two byte orders fill a byte from opposite ends, so they cannot share one.
  const TypeRef before = &field != record.fields.data() ? (&field - 1)->type : nullptr;
  if (before != nullptr && ((before->qualifiers ^ field.type->qualifiers) & kBigEndian) != 0) {
    next_bit = align_up(next_bit, 8);
  }
  const bool is_packed = record.attributes.is_packed || field.alignment < field.type->bytes;
  if (!is_packed && next_bit % unit + width > unit) next_bit = align_up(next_bit, unit);
  Type placed = *field.type;
  placed.bit_width = width;
  placed.bit_offset = next_bit % (is_packed ? 8 : unit);
  placed.unit_bytes = is_packed ? (placed.bit_offset + width + 7) / 8 : placed.bytes;
  if (placed.unit_bytes > sizeof(uint64_t)) {
    fail(Problem::Unsupported, span_, "a packed bit-field that spans nine bytes");
  }
  field.offset = (next_bit - placed.bit_offset) / 8;
  field.type = types_.intern(std::move(placed));
  next_bit += width;
}

void Checker::choose_slots(Class& record) {
  if ((record.marks & (kUnion | kEnum | kTagged)) != 0)
    type_error(span_, "only a class can be virtual");
  const auto has_no_self = [&](Syntax decorator) {
    return decorator->is(Form::Name) && text(decorator->name()).ends_with("method");
  };
  for (const Class* ancestor : record.lineage) {
    for (const auto& [name, symbol] : ancestor->members->entries) {
      if (symbol->is(Meaning::Function) && !is_constructor(text(name)) &&
          symbol->syntax->child(Generics)->count == 0 &&
          std::ranges::none_of(symbol->syntax->decorators(), has_no_self) &&
          std::ranges::find(record.slots, name) == record.slots.end()) {
        record.slots.push_back(name);
      }
    }
  }
}

/// Apart from `self` the signatures are the same, or the result points to a class that starts with
/// the other's.
bool Checker::can_override(TypeRef mine, TypeRef theirs) {
  const TypeRef result = mine->element;
  const TypeRef expected = theirs->element;
  const bool is_narrower = result->points_to(Kind::Class) && expected->points_to(Kind::Class) &&
                           base_offset(*result->object_class(), *expected->object_class()) == 0;
  return (result == expected || is_narrower) && mine->is_variadic == theirs->is_variadic &&
         !mine->parameters.empty() &&
         std::ranges::equal(std::span(mine->parameters).subspan(1),
                            std::span(theirs->parameters).subspan(1));
}

void Checker::fill_vtable(Class& record) {
  if (std::exchange(complete(record).has_vtable, true)) return;
  for (Class* base : record.bases) {
    if (base->is_virtual) fill_vtable(*base);
  }
  for (const StringId name : record.slots) {
    Symbol& symbol = *find_member(record, name);
    if (!symbol.is(Meaning::Function)) {
      type_error(symbol.syntax->span, concat(quoted(name), " hides a virtual method"));
    }
    Function& method = instantiate(symbol, &record, {});
    const size_t slot = record.vtable.size();
    if (!record.bases.empty() && slot < record.bases[0]->vtable.size() &&
        !can_override(method.type, record.bases[0]->vtable[slot]->type)) {
      type_error(
          symbol.syntax->child(Generics)->span,
          concat("'", method.name, "' has another signature than the method that it overrides"));
    }
    method.is_address_taken = true;
    require(method);
    record.vtable.push_back(&method);
  }
}

void Checker::require_vtables(TypeRef type) {
  if (!holds_vtable(type)) return;
  if (type->is(Kind::Array)) return require_vtables(type->element);
  if (type->record->is_virtual) fill_vtable(*type->record);
  for (const Field& field : type->record->fields) require_vtables(field.type);
}

/// Where a base lies within a class, if it lies there in one piece.
std::optional<int64_t> Checker::base_offset(Class& derived, Class& base) {
  if (std::ranges::find(complete(derived).lineage, &base) == derived.lineage.end()) return {};
  std::optional<int64_t> offset;
  if (base.is_virtual) {
    const Class* first = &derived;
    while (first != &base && !first->bases.empty()) first = first->bases[0];
    if (first != &base) return {};
    offset = 0;
  }
  for (const Field& field : base.fields) {
    const Field& moved = *std::ranges::find(derived.fields, field.name, &Field::name);
    const auto distance = static_cast<int64_t>(moved.offset - field.offset);
    if (offset.value_or(distance) != distance || moved.type != field.type) return {};
    offset = distance;
  }
  return offset.value_or(0);
}

}  // namespace dropforge::viper
