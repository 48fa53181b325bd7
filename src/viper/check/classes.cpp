// Classes, unions, enums and tagged unions: their members and inheritance.
#include "support/bits.h"
#include "viper/check/checker.h"

namespace dropforge::viper {
namespace {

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

void Checker::mark_overrides(Symbol& derived) {
  std::vector<const Symbol*> lineage{&derived};
  for (size_t next = 0; next < lineage.size(); ++next) {
    const Scoped context(context_, context_in(lineage[next]->scope));
    for (const Syntax written : lineage[next]->syntax->child(Bases)->children()) {
      const Syntax name = written->is(Form::Index) ? written->child(0) : written;
      if (name->is(Form::Name) && lookup(name->name()) == nullptr) continue;
      Symbol* base = symbol_of(name);
      if (base == nullptr || !base->is(Meaning::Class)) continue;
      if (base == &derived) type_error(written->span, "a class cannot inherit from itself");
      if (std::ranges::find(lineage, base) != lineage.end()) continue;
      if (lineage.size() > kMaxDepth) too_deep(written->span);
      lineage.push_back(base);
      base->is_overridden |= any_method(derived.syntax->child(Suite), [&](Syntax mine) {
        return !is_constructor(text(mine->name())) &&
               any_method(base->syntax->child(Suite),
                          [&](Syntax theirs) { return mine->name() == theirs->name(); });
      });
    }
  }
}

Class& Checker::specialise(Symbol& symbol, TypeList arguments) {
  if (symbol.type != nullptr && arguments.empty()) return *symbol.type->record;
  if (symbol.scope->module->name == "_list" && !arguments.empty() &&
      arguments[0]->is(Kind::Class)) {
    arguments[0] = types_.pointer_to(arguments[0]);
  }
  if (const auto known = class_instances_.find({&symbol, arguments});
      known != class_instances_.end()) {
    return *known->second;
  }
  std::string name(text(symbol.name));
  if (symbol.definer != nullptr) name = concat(symbol.definer->name, ".", name);
  Scope& scope = bind_generics(symbol, arguments, name);
  const Use* use = arguments.empty() ? nullptr : note_use(name);
  const Scoped context(context_, context_in(&scope, use));
  uint32_t marks = symbol.syntax->marks & ~kExport;
  for (const Part part : {Decorators, Bases}) {
    for (const Syntax each : symbol.syntax->child(part)->children()) {
      if (each->is(Form::Name) && lookup(each->name()) == nullptr) continue;  // Reported later.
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
  record.arguments = arguments;
  link(record, concat(record.name, ".vtable"), span_);
  record.type =
      types_.intern((marks & kEnum) != 0
                        ? Type{.kind = Kind::Enum, .bytes = 4, .is_signed = true, .record = &record}
                        : Type{.kind = Kind::Class, .record = &record});
  if (record.arguments.empty()) symbol.type = record.type;
  declare_members(record, symbol.syntax->child(Suite));
  return record;
}

void Checker::declare_members(Class& record, Syntax block) {
  Numbering numbering;
  // A variant without a tag of its own avoids those that the others name.
  for (const Syntax each : (record.marks & kTagged) != 0 ? block->children() : SyntaxList()) {
    if (each->is(Form::Assign) && each->last()->is(Form::Integer)) {
      numbering.reserved.insert(static_cast<int64_t>(each->last()->value));
    }
  }
  for (const Syntax each : block->children()) {
    attempt([&] { declare_member(record, each, numbering); });
  }
}

void Checker::declare_member(Class& record, Syntax statement, Numbering& numbering) {
  const Scoped place(span_, statement->span);
  if (statement->is(Form::Pass) || statement->is(Form::String) || statement->is(Form::Ellipsis))
    return;
  if (statement->is(Form::Cif)) {
    const Scoped scope(context_.scope, record.members);
    if (const Syntax arm = chosen_arm(statement)) {
      for (const Syntax each : arm->children())
        attempt([&] { declare_member(record, each, numbering); });
    }
    return;
  }
  const bool has_alternatives = (record.marks & (kEnum | kTagged)) != 0;
  const bool is_method = statement->is(Form::Function);
  const bool is_template = is_method || statement->is(Form::Class);
  const bool is_binding = statement->is(Form::Declare) || statement->is(Form::Define) ||
                          statement->is(Form::Typedef) ||
                          (statement->is(Form::Assign) && statement->count == 2);
  const Syntax title = is_binding ? statement->child(0) : statement;
  const bool is_field = statement->is(Form::Declare) && !has_alternatives;
  if ((!is_template && !(title->is(Form::Name) && (is_binding || has_alternatives))) ||
      (is_field && statement->child(1) == nullptr)) {
    fail(Problem::Syntax, span_, "a class holds only fields, methods, constants and classes");
  }
  StringId name = title->name();
  for (const Syntax decorator : is_method ? statement->decorators() : SyntaxList()) {
    if (decorator->is(Form::Attribute))
      name = intern(concat(text(name), ".", text(decorator->name())));
  }
  if (record.members->find(name) != nullptr ||
      std::ranges::find(record.fields, name, &Field::name) != record.fields.end()) {
    fail(Problem::Name, span_, concat(quoted(name), " is defined twice"));
  }
  if (has_alternatives && !is_method) return declare_alternative(record, statement, numbering);
  if (is_field && !is_old_definition(statement->child(1))) {
    if (statement->marks != 0)
      type_error(span_, "a field has no linkage", "declare it in the module");
    record.fields.push_back({.name = name, .fallback = statement, .definer = &record});
    return;
  }
  const Meaning meaning = is_method     ? Meaning::Function
                          : is_template ? Meaning::Class
                                        : Meaning::Unresolved;
  Symbol& symbol = add_symbol(*record.members, name,
                              {.meaning = meaning,
                               .syntax = statement,
                               .scope = is_template ? record.members->parent : record.members,
                               .definer = &record});
  if (record.use == nullptr && !record.module->is_library) declared_.push_back(&symbol);
}

/// Whether an annotation has `t.CDefine` or `t.CTypedef`, without reading the types beside it.
bool Checker::is_old_definition(Syntax written) {
  if (written->is(Form::Binary, Token::Bar)) {
    return is_old_definition(written->child(0)) || is_old_definition(written->last());
  }
  const bool is_named = written->is(Form::Name) || written->is(Form::Attribute);
  return is_named && (text(written->name()) == "CDefine" || text(written->name()) == "CTypedef");
}

void Checker::declare_alternative(Class& record, Syntax statement, Numbering& numbering) {
  const bool is_named = statement->is(Form::Class) || statement->is(Form::Name);
  const StringId name = is_named ? statement->name() : statement->child(0)->name();
  if (!is_named && statement->last() != nullptr) {
    const Scoped scope(context_.scope, record.members);
    numbering.next = constant_integer(statement->last());
  } else {
    while (numbering.reserved.contains(numbering.next)) ++numbering.next;
  }
  const int64_t number = numbering.next;
  if (!fits_signed(number, 32)) {
    numbering.next = 0;
    type_error(span_, concat(number, " does not fit in 'int'"));
  }
  ++numbering.next;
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
  numbering.reserved.insert(number);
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
    if (!record.is_tuple() && record.tagged == nullptr) {
      const Scoped place(span_, record.origin->syntax->child(Generics)->span);
      for (const Syntax decorator : record.origin->syntax->decorators()) {
        const bool is_unknown = decorator->is(Form::Name) && lookup(decorator->name()) == nullptr;
        if (is_unknown || mark_of(symbol_of(decorator)) == UINT32_MAX) {
          read_attributes(decorator, record.attributes, record.marks);
        }
      }
      inherit(record);
    }
    lay_out(record);
  });
  record.progress = failures_ > known_failures ? Progress::Failed : Progress::Done;
  return complete(record);
}

void Checker::inherit(Class& record) {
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
    for (Class* ancestor : base.lineage) {
      std::erase(record.lineage, ancestor);
      record.lineage.push_back(ancestor);
    }
  }
  inherit_fields(record);
  // At the prompt, a later entry may override any method.
  const bool may_be_overridden =
      record.origin->is_overridden ||
      (input_ == Input::Prompt && record.module->is_root &&
       any_method(record.origin->syntax->child(Suite),
                  [&](Syntax method) { return !is_constructor(text(method->name())); }));
  const bool is_open = !record.module->is_interface && !record.module->is_library &&
                       (record.marks & (kNoVirtual | kUnion | kEnum | kTagged)) == 0;
  record.is_virtual |= (record.marks & kVirtual) != 0 || (may_be_overridden && is_open);
  if (record.is_virtual) choose_slots(record);
}

void Checker::inherit_fields(Class& record) {
  std::vector<Field> fields;
  for (const Class* base : record.bases) {
    if (base->message_position) record.message_position = base->message_position;
    for (const Field& field : base->fields) {
      const auto same = std::ranges::find(fields, field.name, &Field::name);
      if (same == fields.end()) {
        fields.push_back(field);
      } else if (same->definer != field.definer) {
        fail(Problem::Name, span_, concat("two bases have a field ", quoted(field.name)));
      }
    }
  }
  for (const Field& field : record.fields) {
    const auto same =
        record.bases.empty() ? fields.end() : std::ranges::find(fields, field.name, &Field::name);
    if (same == fields.end()) {
      fields.push_back(field);
    } else if (is_library_class(same->definer, "Exception") &&
               type(field.fallback->child(1)) == same->type) {
      record.message_position = fields.size() - 1;
    } else {
      fail(Problem::Name, field.fallback->span,
           concat("a base already has a field ", quoted(field.name)));
    }
  }
  record.fields = std::move(fields);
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

bool Checker::derives_from_library(Class& record, std::string_view name) {
  return std::ranges::any_of(complete(record).lineage,
                             [&](const Class* each) { return is_library_class(each, name); });
}

}  // namespace dropforge::viper
