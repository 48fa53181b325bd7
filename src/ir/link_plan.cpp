#include "ir/link_plan.h"

#include <algorithm>

#include "ir/printer.h"
#include "ir/type_layout.h"
#include "support/text.h"
#include "target/triple.h"

namespace dropforge::ir {
namespace {

bool is_link_once(Linkage linkage) {
  return linkage == Linkage::LinkOnce || linkage == Linkage::LinkOnceOdr;
}
bool is_weak(Linkage linkage) { return linkage == Linkage::Weak || linkage == Linkage::WeakOdr; }

// An available_externally definition is a copy that makes no symbol.
bool defines_symbol(const Global& global) {
  return !global.is_declaration() && global.linkage != Linkage::AvailableExternally;
}

class Planner {
 public:
  Planner(Module& destination, const Module& source) : destination_(destination), source_(source) {}

  LinkPlan run() {
    check_target();
    check_sync_scopes();
    for (const Comdat& comdat : source_.comdats) comdat_loses_.push_back(loses(comdat) ? 1 : 0);
    for (const GlobalId id : IdRange<GlobalId>(source_.global_limit())) {
      plan_.globals.push_back(choose(id));
    }
    return std::move(plan_);
  }

 private:
  [[noreturn]] void fail(GlobalId id, std::string_view problem) const {
    link_error(source_, id, concat("@", source_.name_of(id), " ", problem));
  }

  // LLVM only warns of these, and then lays the source's types out by the wrong rules.
  void check_target() const {
    const auto differ = [](const std::string& left, const std::string& right) {
      return !left.empty() && !right.empty() && left != right;
    };
    const auto refuse = [&](std::string_view what, const std::string Module::* field) {
      link_error(source_, {},
                 concat("the ", what, " '", source_.*field, "' does not agree with '",
                        destination_.*field, "'"));
    };
    if (differ(destination_.triple, source_.triple)) {
      const std::string ours = target::Triple::parse(destination_.triple).arch_name;
      const std::string theirs = target::Triple::parse(source_.triple).arch_name;
      if (ours != theirs && ours != "unknown" && theirs != "unknown") {
        refuse("target triple", &Module::triple);
      }
    }
    if (differ(destination_.data_layout, source_.data_layout) &&
        target::DataLayout::parse(destination_.data_layout) !=
            target::DataLayout::parse(source_.data_layout)) {
      refuse("data layout", &Module::data_layout);
    }
  }

  void check_sync_scopes() const {
    size_t count = destination_.sync_scopes.size();
    for (const StringId scope : source_.sync_scopes) {
      const StringId name = destination_.strings.find(source_.strings[scope]);
      if (std::ranges::count(destination_.sync_scopes, name) == 0) ++count;
    }
    if (count >= MemoryFlags::kMaxScopes) {
      link_error(source_, {}, "the modules have too many synchronisation scopes");
    }
  }

  // Lays out just this type, however many the module has.
  uint64_t size_of(const Module& module, const Global& global) const {
    Module scratch;
    const TypeId type = Importer(scratch, module).import(global.value_type);
    const Module& laid_out = destination_.data_layout.empty() ? source_ : destination_;
    return TypeLayout(scratch.types, target::DataLayout::parse(laid_out.data_layout)).size(type);
  }

  bool loses(const Comdat& comdat) {
    using enum Comdat::Selection;
    const std::string_view name = source_.strings[comdat.name];
    const ComdatId rival = destination_.find_comdat(destination_.strings.find(name));
    if (!rival) return false;
    const auto refuse = [&](std::string_view problem) {
      link_error(source_, {}, concat("the comdat $", name, " ", problem));
    };
    Comdat::Selection selection = destination_.comdats[rival].selection;
    if (selection != comdat.selection) {
      const auto is_lenient = [](Comdat::Selection kind) { return kind == Any || kind == Largest; };
      if (!is_lenient(selection) || !is_lenient(comdat.selection)) {
        refuse("has two different selection kinds");
      }
      selection = Largest;
    }
    if (selection == Any || selection == NoDeduplicate) return selection == Any;

    const auto leader = [&](const Module& module) -> const Global& {
      GlobalId id = module.find_global(name);
      if (id && module[id].kind == GlobalKind::Alias && module[id].initializer.is_global()) {
        id = module[id].initializer.global();
      }
      if (!id || module[id].kind != GlobalKind::Variable) refuse("needs a variable of its name");
      return module[id];
    };
    const Global& ours = leader(destination_);
    const Global& theirs = leader(source_);
    const uint64_t our_size = size_of(destination_, ours);
    const uint64_t their_size = size_of(source_, theirs);
    if (selection == Largest) {
      if (their_size > our_size) plan_.replaced_comdats.push_back(rival);
      return their_size <= our_size;
    }
    if (our_size != their_size) refuse("has two different sizes");
    if (selection == ExactMatch && print_operand(destination_, {}, ours.initializer) !=
                                       print_operand(source_, {}, theirs.initializer)) {
      refuse("has two different contents");
    }
    return true;
  }

  LinkPlan::Choice choose(GlobalId id) {
    const Global& global = source_[id];
    if (global.is_erased) return {};
    if (is_local(global.linkage) || !global.name) {
      return {{}, is_local(global.linkage) ? Copying::IfUsed : Copying::Always};
    }
    GlobalId namesake = destination_.find_global(source_.name_of(id));
    if (namesake && is_local(destination_[namesake].linkage)) namesake = {};
    const bool is_discardable =
        is_link_once(global.linkage) || global.linkage == Linkage::AvailableExternally;
    const bool is_outvoted = global.comdat && comdat_loses_[global.comdat] != 0;
    if (!namesake) {
      if (is_discardable) return {{}, Copying::IfUsed};
      return {{}, global.is_declaration() || is_outvoted ? Copying::Never : Copying::Always};
    }

    const Global& rival = destination_[namesake];
    if (destination_.types[rival.type].address_space() !=
        source_.types[global.type].address_space()) {
      fail(id, "is in two different address spaces");
    }
    if (global.linkage == Linkage::Appending || rival.linkage == Linkage::Appending) {
      check_appending(id, rival);
      return {namesake, global.is_declaration() ? Copying::Never : Copying::Always};
    }
    if (!is_outvoted && wins(id, rival)) return {namesake, Copying::Always};
    return {namesake, is_discardable && !defines_symbol(rival) ? Copying::IfUsed : Copying::Never};
  }

  bool wins(GlobalId id, const Global& rival) const {
    const Global& global = source_[id];
    if (!defines_symbol(global)) return !global.is_declaration() && rival.is_declaration();
    if (!defines_symbol(rival) || std::ranges::count(plan_.replaced_comdats, rival.comdat) != 0) {
      return true;
    }
    if (global.linkage == Linkage::Common) {
      if (rival.linkage != Linkage::Common) return is_replaceable(rival.linkage);
      return size_of(source_, global) > size_of(destination_, rival);
    }
    if (is_replaceable(global.linkage))
      return is_link_once(rival.linkage) && is_weak(global.linkage);
    if (!is_replaceable(rival.linkage)) fail(id, "is defined twice");
    return true;
  }

  void check_appending(GlobalId id, const Global& rival) {
    const Global& global = source_[id];
    if (global.is_declaration() || rival.is_declaration()) return;
    const Type& ours = destination_.types[rival.value_type];
    const Type& theirs = source_.types[global.value_type];
    if (global.linkage != rival.linkage || ours.kind != TypeKind::Array ||
        theirs.kind != TypeKind::Array) {
      fail(id, "is an appending array in only one of the modules");
    }
    if (global.is_constant != rival.is_constant || global.align != rival.align ||
        global.visibility != rival.visibility || global.unnamed_address != rival.unnamed_address ||
        source_.strings[global.section] != destination_.strings[rival.section]) {
      fail(id, "is appended to an array with other properties");
    }
    if (!equate(theirs.element, ours.element)) fail(id, "has two different element types");
    // Appending spells out every element, and a zeroinitializer can claim any length.
    constexpr uint64_t kLongest = 1U << 24;
    if (ours.count > kLongest || theirs.count > kLongest) fail(id, "is too long to append");
  }

  // Whether the two have one structure, whatever their structs are called.
  bool equate(TypeId in_source, TypeId in_destination) {
    std::vector<std::pair<TypeId, TypeId>> pending{{in_source, in_destination}};
    while (!pending.empty()) {
      const auto [source_id, destination_id] = pending.back();
      pending.pop_back();
      if (const TypeId known = equated_.get(source_id)) {
        if (known != destination_id) return false;
        continue;
      }
      const Type& left = source_.types[source_id];
      const Type& right = destination_.types[destination_id];
      if (left.kind != right.kind || left.bits != right.bits || left.count != right.count ||
          left.is_packed != right.is_packed || left.is_identified != right.is_identified ||
          left.members.size() != right.members.size()) {
        return false;
      }
      equated_.set(source_id, destination_id);
      plan_.equal_types.emplace_back(source_id, destination_id);
      if (left.element && right.element) pending.emplace_back(left.element, right.element);
      for (size_t at = 0; at < left.members.size(); ++at) {
        pending.emplace_back(left.members[at], right.members[at]);
      }
    }
    return true;
  }

  Module& destination_;
  const Module& source_;
  LinkPlan plan_;
  SideTable<ComdatId, uint8_t> comdat_loses_;
  SideTable<TypeId, TypeId> equated_;
};

}  // namespace

LinkPlan plan_link(Module& destination, const Module& source) {
  return Planner(destination, source).run();
}

void link_error(const Module& source, GlobalId at, std::string message) {
  throw InvalidInput(at ? source.place_of(at) : Place{source.file}, "LinkError",
                     std::move(message));
}

}  // namespace dropforge::ir
