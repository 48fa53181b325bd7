// Carries out a link plan. A global gets its id at its first mention and its contents later, from
// a queue, so only what is needed is copied and cycles need no care.
#include "ir/linker.h"

#include <algorithm>

#include "ir/link_plan.h"
#include "ir/names.h"

namespace dropforge::ir {
namespace {

void merge_properties(Global& into, const Global& other) {
  if (into.visibility != Visibility::Hidden && other.visibility != Visibility::Default) {
    into.visibility = other.visibility;
  }
  into.unnamed_address = std::min(into.unnamed_address, other.unnamed_address);
  if (into.is_declaration() && other.is_declaration()) {
    into.is_constant = into.is_constant && other.is_constant;
  }
  if (into.linkage == Linkage::Common && other.linkage == Linkage::Common) {
    into.align = std::max(into.align, other.align);
  }
}

void make_declaration(Global& global, const TypeTable& types) {
  if (global.kind == GlobalKind::Alias || global.kind == GlobalKind::IFunc) {
    const bool is_code = types[global.value_type].kind == TypeKind::Function;
    global.kind = is_code ? GlobalKind::Function : GlobalKind::Variable;
  }
  global.drop_definition();
}

void append_members(Module& module, Value array, std::vector<Value>& members) {
  const Constant constant = module.constants[array.constant()];
  const Type type = module.types[constant.type];
  const uint64_t count =
      constant.kind == ConstantKind::Aggregate ? constant.operands().size() : type.count;
  for (uint64_t index = 0; index < count; ++index) {
    switch (constant.kind) {
      case ConstantKind::Aggregate: members.push_back(constant.operands()[index]); break;
      case ConstantKind::Bytes:
        members.push_back(module.integer(kI8, constant.bytes()[index]));
        break;
      case ConstantKind::Zero: members.push_back(module.zero(type.element)); break;
      case ConstantKind::Poison: members.push_back(module.poison(type.element)); break;
      default: members.push_back(module.undef(type.element));
    }
  }
}

class Linker {
 public:
  Linker(Module& destination, const Module& source)
      : destination_(destination),
        source_(source),
        plan_(plan_link(destination, source)),
        named_metadata_(destination, source),
        importer_(destination, source, [this](GlobalId id) { return import_global(id); }),
        imported_(source.global_limit()),
        comdat_members_(source.comdats.size()) {}

  void run() {
    if (destination_.triple.empty() || destination_.triple.starts_with("unknown-")) {
      if (!source_.triple.empty()) destination_.triple = source_.triple;
    }
    if (destination_.data_layout.empty()) destination_.data_layout = source_.data_layout;
    destination_.assembly += source_.assembly;
    for (const auto& [theirs, ours] : plan_.equal_types) importer_.equate(theirs, ours);
    drop_replaced_comdats();

    for (const GlobalId id : source_.order) {
      if (source_[id].comdat) comdat_members_[source_[id].comdat].push_back(id);
    }
    for (const GlobalId id : source_.order) {
      const auto [namesake, copying] = plan_.globals[id];
      if (copying == Copying::Always) {
        import_global(id);
      } else if (namesake) {
        merge_properties(destination_[namesake], source_[id]);
      }
    }
    named_metadata_.apply(importer_);

    // Metadata may mention globals, and their bodies more metadata.
    importer_.finish_metadata();
    for (size_t next = 0; next < queue_.size(); ++next) {  // NOLINT(modernize-loop-convert)
      copy_global(queue_[next]);
      importer_.finish_metadata();
    }
  }

 private:
  void drop_replaced_comdats() {
    if (plan_.replaced_comdats.empty()) return;
    std::ranges::sort(plan_.replaced_comdats);
    for (const GlobalId id : destination_.order) {
      Global& global = destination_[id];
      if (std::ranges::binary_search(plan_.replaced_comdats, global.comdat)) {
        make_declaration(global, destination_.types);
      }
    }
  }

  GlobalId import_global(GlobalId id) {
    if (imported_[id]) return imported_[id];
    const Global& global = source_[id];
    auto& [namesake, copying] = plan_.globals[id];
    // Two versions of LLVM may declare one intrinsic differently, and each call needs its own.
    const bool is_other_intrinsic =
        namesake && global.is_function() && global.intrinsic != Intrinsic::None &&
        importer_.import(global.value_type) != destination_[namesake].value_type;
    if (is_other_intrinsic) namesake = {};

    if (!namesake || copying != Copying::Never) queue_.push_back(id);
    return imported_[id] = namesake ? namesake : destination_.add_global({.name = claim_name(id)});
  }

  // A name that other modules can see takes precedence over a local one.
  StringId claim_name(GlobalId id) {
    const std::string_view name = source_.name_of(id);
    const GlobalId holder = destination_.find_global(name);
    if (holder && is_local(destination_[holder].linkage) && !is_local(source_[id].linkage)) {
      destination_.rename(holder, unique_global_name(destination_, name));
    }
    return unique_global_name(destination_, name);
  }

  // The members of a comdat stay or go together.
  ComdatId import_comdat(ComdatId id) {
    if (!id) return {};
    for (const GlobalId member : std::exchange(comdat_members_[id], {})) {
      if (plan_.globals[member].copying != Copying::Never) import_global(member);
    }
    const StringId name = importer_.import(source_.comdats[id].name);
    const ComdatId existing = destination_.find_comdat(name);
    if (!existing) return destination_.comdats.add({name, source_.comdats[id].selection});
    destination_.comdats[existing].selection = source_.comdats[id].selection;
    return existing;
  }

  void copy_global(GlobalId id) {
    const Global& original = source_[id];
    const auto [namesake, copying] = plan_.globals[id];
    if (original.linkage == Linkage::Appending && original.initializer.is_interned_constant() &&
        source_.types[original.value_type].kind == TypeKind::Array) {
      append_array(id);
      return;
    }
    Global global = original;
    if (copying == Copying::Never && !global.is_declaration()) {
      make_declaration(global, source_.types);
    }
    for (Value* value :
         {&global.initializer, &global.personality, &global.prefix, &global.prologue}) {
      *value = importer_.import(*value);
    }
    if (global.body) importer_.import_in_place(*global.body);
    install(id, std::move(global));
  }

  // Takes a global whose values and body have been imported.
  void install(GlobalId id, Global global) {
    for (StringId* text :
         {&global.section, &global.partition, &global.code_model, &global.garbage_collector}) {
      *text = importer_.import(*text);
    }
    global.type = importer_.import(global.type);
    global.value_type = importer_.import(global.value_type);
    global.attributes = importer_.import(global.attributes);
    global.attachments = importer_.import(global.attachments);
    global.comdat = import_comdat(global.comdat);

    Global& slot = destination_[imported_[id]];
    if (plan_.globals[id].namesake) merge_properties(global, slot);
    global.name = slot.name;
    global.intrinsic = slot.intrinsic;
    global.line = 0;  // It counted in another file.
    global.body_generation = slot.body_generation + 1;
    slot = std::move(global);
  }

  // A constructor or destructor belongs to its key, and goes when the other module's key wins.
  bool has_lost_its_key(GlobalId array, Value entry) const {
    const std::string_view name = source_.name_of(array);
    const Constant* record = source_.constant_record(entry);
    if ((name != "llvm.global_ctors" && name != "llvm.global_dtors") || record == nullptr ||
        record->kind != ConstantKind::Aggregate || record->operands().size() != 3) {
      return false;
    }
    const Value key = record->operands()[2];
    return key.is_global() && plan_.globals[key.global()].copying == Copying::Never;
  }

  void append_array(GlobalId id) {
    Global global = source_[id];
    std::vector<Value> members;
    if (const Value present = destination_[imported_[id]].initializer;
        present.is_interned_constant()) {
      append_members(destination_, present, members);
    }
    const Constant& added = source_.constants[global.initializer.constant()];
    if (added.kind == ConstantKind::Aggregate) {
      for (const Value entry : added.operands()) {
        if (!has_lost_its_key(id, entry)) members.push_back(importer_.import(entry));
      }
    } else {
      append_members(destination_, importer_.import(global.initializer), members);
    }
    const TypeId element = importer_.import(source_.types[global.value_type].element);
    const TypeId type = destination_.types.array(element, members.size());
    global.initializer = destination_.aggregate(type, members);
    install(id, std::move(global));
    destination_[imported_[id]].value_type = type;
  }

  Module& destination_;
  const Module& source_;
  LinkPlan plan_;
  NamedMetadataMerger named_metadata_;
  Importer importer_;
  SideTable<GlobalId, GlobalId> imported_;
  SideTable<ComdatId, std::vector<GlobalId>> comdat_members_;
  std::vector<GlobalId> queue_;
};

}  // namespace

void link_modules(Module& destination, const Module& source) {
  if (&destination == &source) {
    Linker(destination, Module(source)).run();
  } else {
    Linker(destination, source).run();
  }
}

}  // namespace dropforge::ir
