// Classes, unions, enums and tagged unions: their members, inheritance, layout and vtables.
#include "support/bits.h"
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

constexpr uint64_t kTagSize = 4;

uint64_t round_up(uint64_t size, uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

bool is_constructor(std::string_view name) { return name == "__init__" || name == "__new__"; }

/// Whether `test` holds for a method of the class, in any arm of a `cif` too.
template <typename Test>
bool any_method(Syntax block, const Test& test) {
  return std::ranges::any_of(block->children(), [&](Syntax each) {
    if (each == nullptr) return false;
    if (each->is(Form::Cif) || each->is(Form::Block)) return any_method(each, test);
    return each->is(Form::Function) && test(each);
  });
}

uint32_t mark_of(const Symbol* symbol) {
  if (symbol == nullptr || !symbol->is(Meaning::Builtin) || symbol->builtin < Builtin::Virtual ||
      symbol->builtin > Builtin::Tagged) {
    return UINT32_MAX;
  }
  constexpr uint32_t kMarks[] = {kVirtual, kNoVirtual, 0, kUnion, kNoVirtual, kEnum, kTagged};
  return kMarks[static_cast<size_t>(symbol->builtin) - static_cast<size_t>(Builtin::Virtual)];
}

}  // namespace

void Checker::mark_overrides(Symbol& derived, const Symbol& ancestor) {
  const Scoped context(context_, context_in(ancestor.scope));
  for (const Syntax written : ancestor.syntax->child(Bases)->children()) {
    const auto nested = descend(written->span);
    const Syntax name = written->is(Form::Index) ? written->child(0) : written;
    if (name->is(Form::Name) && lookup(name->name()) == nullptr) continue;
    Symbol* base = symbol_of(name);
    if (base == nullptr || !base->is(Meaning::Class)) continue;
    if (base == &derived) type_error(written->span, "a class cannot inherit from itself");
    base->is_overridden |= any_method(derived.syntax->child(Suite), [&](Syntax mine) {
      return !is_constructor(text(mine->name())) &&
             any_method(base->syntax->child(Suite),
                        [&](Syntax theirs) { return mine->name() == theirs->name(); });
    });
    mark_overrides(derived, *base);
  }
}

Class& Checker::specialise(Symbol& symbol, TypeList arguments) {
  if (symbol.type != nullptr && arguments.empty()) return *symbol.type->record;
  const SyntaxList generics = symbol.syntax->child(Generics)->children();
  if (arguments.size() != generics.size()) {
    type_error(span_, concat(quoted(symbol.name), " takes ", generics.size(), " type argument",
                             generics.size() == 1 ? "" : "s", ", not ", arguments.size()));
  }
  if (symbol.scope->module->name == "_list" && arguments[0]->is(Kind::Class)) {
    arguments[0] = types_.pointer_to(arguments[0]);
  }
  if (const auto known = class_instances_.find({&symbol, arguments});
      known != class_instances_.end()) {
    return *known->second;
  }
  std::string name(text(symbol.name));
  if (symbol.definer != nullptr) name = concat(symbol.definer->name, ".", name);
  Scope& scope = new_scope(symbol.scope);
  for (size_t index = 0; index < generics.size(); ++index) {
    append(name, index == 0 ? "[" : ", ", spell(arguments[index]),
           index + 1 == generics.size() ? "]" : "");
    add_symbol(scope, generics[index]->name(),
               {.meaning = Meaning::Type, .type = arguments[index]});
  }
  const Use* use = generics.empty() ? nullptr : note_use(name);
  const Scoped context(context_, context_in(&scope, use));
  uint32_t marks = symbol.syntax->marks & ~kExport;
  for (const Part part : {Decorators, Bases}) {
    for (const Syntax each : symbol.syntax->child(part)->children()) {
      if (const uint32_t mark = mark_of(symbol_of(each)); mark != UINT32_MAX) marks |= mark;
    }
  }
  Class& record = classes_.emplace_back();
  class_instances_[{&symbol, arguments}] = &record;
  record.name = std::move(name);
  record.origin = &symbol;
  record.marks = marks & ~kExtern;
  record.is_shared = true;
  record.use = use;
  record.members = &new_scope(&scope);
  record.arguments = std::move(arguments);
  link(record, concat(record.name, ".vtable"), span_);
  record.type =
      types_.intern((marks & kEnum) != 0
                        ? Type{.kind = Kind::Enum, .bytes = 4, .is_signed = true, .record = &record}
                        : Type{.kind = Kind::Class, .record = &record});
  if (generics.empty()) symbol.type = record.type;
  declare_members(record, symbol.syntax->child(Suite));
  return record;
}

void Checker::declare_members(Class& record, Syntax block) {
  Scope* outer = record.members->parent;
  const bool is_checked_whole = record.arguments.empty() && !record.module->is_library;
  int64_t next = 0;
  for (const Syntax each : block->children()) {
    const Scoped place(span_, each->span);
    attempt([&] {
      if (each->is(Form::Pass) || each->is(Form::String) || each->is(Form::Ellipsis)) return;
      if (each->is(Form::Cif)) {
        if (const Syntax arm = chosen_arm(each)) declare_members(record, arm);
        return;
      }
      const bool is_template = each->is(Form::Function) || each->is(Form::Class);
      const bool is_binding = each->is(Form::Declare) || each->is(Form::Define) ||
                              each->is(Form::Typedef) ||
                              (each->is(Form::Assign) && each->count == 2);
      const bool is_bare = each->is(Form::Name) && (record.marks & (kEnum | kTagged)) != 0;
      if (!is_template && !is_bare && !(is_binding && each->child(0)->is(Form::Name))) {
        fail(Problem::Syntax, span_, "a class holds only fields, methods, constants and classes");
      }
      StringId name = is_binding ? each->child(0)->name() : each->name();
      if (each->is(Form::Function)) {
        for (const Syntax decorator : each->child(Decorators)->children()) {
          if (decorator->is(Form::Attribute))
            name = intern(concat(text(name), ".", text(decorator->name())));
        }
      }
      if (record.members->find(name) != nullptr ||
          std::ranges::find(record.fields, name, &Field::name) != record.fields.end()) {
        fail(Problem::Name, span_, concat(quoted(name), " is defined twice"));
      }
      if ((record.marks & (kEnum | kTagged)) != 0 && !each->is(Form::Function)) {
        return declare_alternative(record, each, next);
      }
      if (each->is(Form::Declare)) {
        record.fields.push_back({.name = name, .fallback = each, .definer = &record});
        return;
      }
      const Meaning meaning = each->is(Form::Function) ? Meaning::Function
                              : is_template            ? Meaning::Class
                                                       : Meaning::Unresolved;
      Symbol& symbol = add_symbol(*record.members, name,
                                  {.meaning = meaning,
                                   .syntax = each,
                                   .scope = is_template ? outer : record.members,
                                   .definer = &record});
      if (is_checked_whole) declared_.push_back(&symbol);
    });
  }
}

void Checker::declare_alternative(Class& record, Syntax statement, int64_t& next) {
  const bool is_named = statement->is(Form::Class) || statement->is(Form::Name);
  const StringId name = is_named ? statement->name() : statement->child(0)->name();
  if (!is_named && statement->last() != nullptr) {
    const Scoped scope(context_.scope, record.members);
    const int64_t number = constant_integer(statement->last());
    if (!fits_signed(number, 32)) type_error(span_, concat(number, " does not fit in 'int'"));
    next = number;
  }
  const int64_t number = next++;
  if ((record.marks & kEnum) != 0) {
    add_symbol(*record.members, name,
               {.meaning = Meaning::Constant, .constant = integer(record.type, number)});
    return;
  }
  for (const Class* other : record.variants) {
    if (other->tag == number)
      type_error(span_, concat("'", other->name, "' already has the tag ", number));
  }
  Class& variant = classes_.emplace_back();
  variant.name = concat(record.name, ".", text(name));
  variant.module = record.module;
  variant.origin = record.origin;
  variant.use = record.use;
  variant.tagged = &record;
  variant.tag = number;
  variant.members = &new_scope(record.members->parent);
  variant.type = types_.intern({.kind = Kind::Class, .record = &variant});
  record.variants.push_back(&variant);
  add_symbol(*record.members, name, {.meaning = Meaning::Type, .type = variant.type});
  if (statement->is(Form::Class)) declare_members(variant, statement->child(Suite));
}

Class& Checker::complete(Class& record) {
  if (record.progress == Progress::Done) return record;
  if (record.progress == Progress::Failed) throw Abandoned();
  if (record.progress == Progress::Working) {
    type_error(span_, concat("'", record.name, "' contains itself"), "hold it by pointer");
  }
  const auto nested = descend(span_);
  const Scoped context(context_, context_in(record.members, record.use));
  record.progress = Progress::Working;
  record.lineage = {&record};
  const size_t known_failures = failures_;
  attempt([&] {
    Attributes attributes;
    if (!record.is_tuple() && record.tagged == nullptr) {
      const Scoped place(span_, record.origin->syntax->child(Generics)->span);
      for (const Syntax decorator : record.origin->syntax->child(Decorators)->children()) {
        if (!decorator->is(Form::Call) && mark_of(symbol_of(decorator)) != UINT32_MAX) continue;
        read_attributes(decorator, attributes, record.marks);
      }
      inherit(record);
    }
    lay_out(record, attributes);
  });
  record.progress = failures_ > known_failures ? Progress::Failed : Progress::Done;
  return complete(record);
}

void Checker::inherit(Class& record) {
  std::vector<Field> fields;
  for (const Syntax written : record.origin->syntax->child(Bases)->children()) {
    if (mark_of(symbol_of(written)) != UINT32_MAX) continue;
    const Scoped place(span_, written->span);
    const TypeRef named = type(written);
    if (!named->is(Kind::Class) || named->record->is_tuple() || named->record->tagged != nullptr ||
        ((named->record->marks | record.marks) & (kUnion | kEnum | kTagged)) != 0) {
      type_error(span_, concat("'", record.name, "' cannot inherit from ", quoted(named)));
    }
    Class& base = complete(*named->record);
    if (base.origin->is_overridden && !base.is_virtual && (base.marks & kNoVirtual) == 0 &&
        !base.module->is_library) {
      type_error(span_, concat("'", base.name, "' was laid out without a vtable"),
                 "declare it as a 'virtual class'");
    }
    if (record.bases.empty()) record.slots = base.slots;
    record.has_several_bases |= !record.bases.empty() || base.has_several_bases;
    record.is_virtual |= base.is_virtual;
    record.bases.push_back(&base);
    for (const Field& field : base.fields) {
      const auto same = std::ranges::find(fields, field.name, &Field::name);
      if (same == fields.end()) {
        fields.push_back(field);
      } else if (same->definer != field.definer) {
        fail(Problem::Name, span_, concat("two bases have a field ", quoted(field.name)));
      }
    }
    for (Class* ancestor : base.lineage) {
      std::erase(record.lineage, ancestor);
      record.lineage.push_back(ancestor);
    }
  }
  for (const Field& field : record.fields) {
    if (std::ranges::find(fields, field.name, &Field::name) != fields.end()) {
      fail(Problem::Name, field.fallback->span,
           concat("a base already has a field ", quoted(field.name)));
    }
  }
  record.fields.insert(record.fields.begin(), fields.begin(), fields.end());
  const bool is_open = !record.module->is_interface && !record.module->is_library;
  record.is_virtual |= (record.marks & kVirtual) != 0 || (record.origin->is_overridden && is_open &&
                                                          (record.marks & kNoVirtual) == 0);
  if (!record.is_virtual) return;
  if ((record.marks & (kUnion | kEnum | kTagged)) != 0)
    type_error(span_, "only a class can be virtual");
  for (const Class* ancestor : record.lineage) {
    for (const auto& [name, symbol] : ancestor->members->entries) {
      if (!symbol->is(Meaning::Function) || is_constructor(text(name)) ||
          symbol->syntax->child(Generics)->count != 0 ||
          std::ranges::find(record.slots, name) != record.slots.end()) {
        continue;
      }
      const auto is_static = [&](Syntax decorator) {
        return decorator->is(Form::Name) && text(decorator->name()).ends_with("method");
      };
      if (std::ranges::none_of(symbol->syntax->child(Decorators)->children(), is_static)) {
        record.slots.push_back(name);
      }
    }
  }
}

void Checker::lay_out(Class& record, const Attributes& attributes) {
  record.holds_vtable = record.is_virtual;
  if (record.is_virtual) record.size = record.alignment = kPointerSize;
  if (record.tagged != nullptr || (record.marks & kTagged) != 0)
    record.size = record.alignment = kTagSize;
  for (Class* variant : record.variants) {
    record.size = std::max(record.size, complete(*variant).size);
    record.alignment = std::max(record.alignment, variant->alignment);
  }
  uint64_t next_bit = record.size * 8;
  for (Field& field : record.fields) {
    attempt([&] {
      const Scoped place(span_, field.type == nullptr ? field.fallback->child(1)->span : span_);
      uint8_t width = field.type != nullptr ? field.type->bit_width : 0;
      if (field.type == nullptr) {
        const Annotation parts = annotation(field.fallback->child(1));
        if (parts.type == nullptr || parts.marks != 0)
          type_error(span_, "only a type can stand here");
        field.fallback = field.fallback->last();
        field.type = sized_by(parts.type, field.fallback);
        width = parts.bit_width;
      }
      const uint64_t size = require_size(field.type);
      const uint64_t alignment = attributes.is_packed ? 1 : alignment_of(field.type);
      if ((record.marks & kUnion) != 0) next_bit = 0;
      if (width == 0) {
        field.offset = round_up(round_up(next_bit, 8) / 8, alignment);
        next_bit = (field.offset + size) * 8;
      } else {
        if (!field.type->is_integer() || width > size * 8) {
          type_error(span_, concat(quoted(field.type), " cannot hold a field of ", width, " bits"));
        }
        if (attributes.is_packed && size > 1) {
          fail(Problem::Unsupported, span_,
               "a bit-field of a type wider than a byte in a packed class");
        }
        if (next_bit % (size * 8) + width > size * 8) next_bit = round_up(next_bit, size * 8);
        Type placed = *field.type;
        placed.bit_width = width;
        placed.bit_offset = next_bit % (size * 8);
        field.type = types_.intern(std::move(placed));
        field.offset = next_bit / (size * 8) * size;
        next_bit += width;
      }
      record.size = std::max(record.size, round_up(next_bit, 8) / 8);
      record.alignment = std::max<uint32_t>(record.alignment, alignment);
      record.holds_vtable |= holds_vtable(field.type) && (record.marks & kUnion) == 0;
    });
  }
  record.alignment = std::max(record.alignment, attributes.alignment);
  record.size = round_up(record.size, record.alignment);
  require_size(types_.array_of(types_.uint8, record.size));
}

void Checker::fill_vtable(Class& record) {
  if (std::exchange(complete(record).has_vtable, true)) return;
  for (Class* base : record.bases) {
    if (base->is_virtual) fill_vtable(*base);
  }
  for (const StringId name : record.slots) {
    Symbol& symbol = *find_member(record, name);
    if (!symbol.is(Meaning::Function))
      type_error(span_, concat(quoted(name), " hides a virtual method"));
    Function& method = instantiate(symbol, &record, {});
    const size_t slot = record.vtable.size();
    if (!record.bases.empty() && slot < record.bases[0]->vtable.size()) {
      const TypeRef mine = method.type;
      const TypeRef theirs = record.bases[0]->vtable[slot]->type;
      if (mine->element != theirs->element || mine->is_variadic != theirs->is_variadic ||
          mine->parameters.empty() ||
          !std::ranges::equal(std::span(mine->parameters).subspan(1),
                              std::span(theirs->parameters).subspan(1))) {
        type_error(
            symbol.syntax->child(Generics)->span,
            concat("'", method.name, "' has another signature than the method that it overrides"));
      }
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

Symbol* Checker::find_member(Class& record, StringId name, const Class* after) {
  if (Symbol* own = record.members->find(name); own != nullptr && after == nullptr) return own;
  if (record.progress != Progress::Working) complete(record);
  for (const Class* ancestor : record.lineage) {
    if (Symbol* symbol = after == nullptr ? ancestor->members->find(name) : nullptr) return symbol;
    if (ancestor == after) after = nullptr;
  }
  return nullptr;
}

Symbol* Checker::find_method(TypeRef type, std::string_view name) {
  Class* record = type->object_class();
  Symbol* symbol = record != nullptr ? find_member(*record, intern(name)) : nullptr;
  return symbol != nullptr && symbol->is(Meaning::Function) ? symbol : nullptr;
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

bool Checker::is_library_class(const Class* record, std::string_view name) const {
  return record != nullptr && !record->is_tuple() && record->module->is_library &&
         text(record->origin->name) == name;
}

}  // namespace dropforge::viper
