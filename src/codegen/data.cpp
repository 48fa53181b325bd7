#include "codegen/data.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "codegen/failure.h"
#include "codegen/link_time_value.h"
#include "object/assembly_writer.h"

namespace dropforge::codegen {
namespace {

constexpr uint64_t kLargestSection = uint64_t{1} << 31;  // Code reaches data by 32-bit distances.
constexpr int64_t kDefaultPriority = 65535;

class DataEmitter {
 public:
  DataEmitter(const Context& context, const DataRelocations& relocations, Sections& sections,
              object::Object& object)
      : context_(context),
        module_(context.module),
        layout_(context.layout),
        relocations_(relocations),
        sections_(sections),
        object_(object) {}

  void run() {
    find_relocated_constants();
    // An initialiser may measure a distance to any symbol, so all are placed first.
    for_each_definition([&](ir::GlobalId id, const ir::Global& global) {
      if (is_plain_variable(global)) place(id, global);
    });
    for_each_definition([&](ir::GlobalId id, const ir::Global& global) {
      if (global.kind == ir::GlobalKind::Alias || global.kind == ir::GlobalKind::IFunc)
        define_alias(id, global);
    });
    for (object::Section& section : object_.sections) {
      if (section.type == SHT_NOBITS) continue;
      section.bytes.resize(section.size());
      section.zero_size = 0;
    }
    for_each_definition([&](ir::GlobalId id, const ir::Global& global) {
      const std::string_view name = module_.name_of(id);
      if (is_plain_variable(global)) {
        fill(symbol(id), global.initializer);
      } else if (name == "llvm.global_ctors" || name == "llvm.global_dtors") {
        emit_handlers(global, name == "llvm.global_ctors" ? ".init_array" : ".fini_array");
      }
    });
    refuse_uses_of_unplaced();
  }

 private:
  struct Pending {
    ir::Value value;
    uint64_t offset;
  };

  object::Symbol& symbol(ir::GlobalId id) { return object_.symbols[object::SymbolId(id.index)]; }

  template <typename Visit>
  void for_each_definition(Visit visit) {
    for (const ir::GlobalId id : module_.order) {
      const ir::Global& global = module_[id];
      if (!global.is_function() && Context::is_emitted(global))
        within(module_, id, [&] { visit(id, global); });
    }
  }

  // Such as the list of constructors, or the text of an annotation. It gets no place.
  bool is_for_compiler(const ir::Global& global) const {
    if (global.kind != ir::GlobalKind::Variable) return false;
    return (global.intrinsic != ir::Intrinsic::None && global.linkage == ir::Linkage::Appending) ||
           module_.strings[global.section] == "llvm.metadata";
  }
  bool is_plain_variable(const ir::Global& global) const {
    return global.kind == ir::GlobalKind::Variable && !is_for_compiler(global);
  }

  void refuse_uses_of_unplaced() {
    SideTable<object::SymbolId, bool> is_unplaced;
    for_each_definition([&](ir::GlobalId id, const ir::Global& global) {
      if (is_for_compiler(global)) is_unplaced.set(object::SymbolId(id.index), true);
    });
    if (is_unplaced.empty()) return;
    for (const object::Section& section : object_.sections) {
      for (const object::Relocation& relocation : section.relocations) {
        if (!is_unplaced.get(relocation.symbol)) continue;
        within(module_, ir::GlobalId(relocation.symbol.index),
               [] { unsupported("a use of a variable that only informs the compiler"); });
      }
    }
  }

  bool is_relocated(ir::Value value) const {
    return value.is_global() || (value.is_interned_constant() && is_relocated_[value.constant()]);
  }

  void find_relocated_constants() {
    is_relocated_.resize(module_.constants.size());
    for (const ir::ConstantId id : module_.constants.ids()) {
      const ir::Constant& constant = module_.constants[id];
      is_relocated_[id] = constant.has_operands() &&
                          std::ranges::any_of(constant.operands(), [&](ir::Value operand) {
                            return is_relocated(operand);
                          });
    }
  }

  bool is_blank(ir::Value value) const {
    return module_.is_zero(value) || module_.is_undef_or_poison(value);
  }

  Contents contents_of(const ir::Global& global) const {
    if (global.is_thread_local())
      return is_blank(global.initializer) ? Contents::ThreadZero : Contents::ThreadData;
    if (global.is_constant && !global.is_externally_initialized) {
      return is_relocated(global.initializer) ? Contents::Relocated : Contents::ReadOnly;
    }
    return is_blank(global.initializer) ? Contents::Zero : Contents::Data;
  }

  // Room is counted in `zero_size` until every variable has its place.
  void place(ir::GlobalId id, const ir::Global& global) {
    if (global.linkage == ir::Linkage::Appending) unsupported("appending linkage");
    object::Symbol& placed = symbol(id);
    placed.size = layout_.size(global.value_type);
    const uint64_t natural = std::max(layout_.preferred_alignment(global.value_type),
                                      placed.size > 16 && !global.section ? 16U : 1U);
    const uint64_t alignment = global.align ? global.align.bytes() : natural;
    if (global.linkage == ir::Linkage::Common && !global.is_thread_local()) {
      placed.is_common = true;
      placed.offset = alignment;
      return;
    }
    placed.section = sections_.for_global(global, contents_of(global));
    object::Section& section = object_.sections[placed.section];
    if (section.type == SHT_NOBITS && !is_blank(global.initializer))
      unsupported("an initialiser in a section of zeros");
    section.alignment = std::max(section.alignment, alignment);
    placed.offset = align_up(section.size(), alignment);
    // An empty variable still needs an address of its own.
    section.zero_size = placed.offset + std::max<uint64_t>(placed.size, global.section ? 0 : 1) -
                        section.bytes.size();
    if (section.size() >= kLargestSection) unsupported("2 GiB or more of data in one section");
  }

  void define_alias(ir::GlobalId id, const ir::Global& alias) {
    LinkTimeValue target{.added = object::SymbolId(id.index)};
    for (const ir::Global* link = &alias; link->kind == ir::GlobalKind::Alias || link == &alias;) {
      const LinkTimeValue step = evaluate(context_, link->initializer);
      if (!step.added || step.subtracted || step.added.index >= module_.global_limit())
        unsupported("an alias of a computed address");
      target = {.added = step.added, .number = target.number + step.number};
      link = &module_[ir::GlobalId(step.added.index)];
      if (link->kind == ir::GlobalKind::IFunc) unsupported("an alias of an ifunc");
    }
    const object::Symbol& aliased = object_.symbols[target.added];
    if (!aliased.section) unsupported("an alias of a common or undefined symbol");
    object::Symbol& defined = symbol(id);
    defined.section = aliased.section;
    defined.offset = aliased.offset + target.number;
    defined.size =
        layout_.is_sized(alias.value_type) ? layout_.size(alias.value_type) : aliased.size;
    if (!object_.sections[aliased.section].listing.empty()) {
      object_.sections[aliased.section].listing +=
          alias_directive(object::SymbolId(id.index), target);
    }
  }

  std::string alias_directive(object::SymbolId alias, const LinkTimeValue& target) const {
    std::string text = "\t.set ";
    object::append_symbol(text, object_, alias);
    text += ", ";
    object::append_symbol(text, object_, target.added);
    append(text, " + ", target.number, "\n");
    return text;
  }

  void emit_handlers(const ir::Global& list, std::string_view section_name) {
    const ir::Constant& entries = *module_.constant_record(list.initializer);
    if (entries.kind != ir::ConstantKind::Aggregate) return;
    for (const ir::Value entry : entries.operands()) {
      const ir::Constant& record = *module_.constant_record(entry);
      if (record.kind != ir::ConstantKind::Aggregate || is_blank(record.operands()[1])) continue;
      const std::span<const ir::Value> fields = record.operands();
      const ir::Global* key =
          fields.size() > 2 && fields[2].is_global() ? &module_[fields[2].global()] : nullptr;
      if (key != nullptr && !Context::is_emitted(*key)) continue;

      // The linker sorts these sections by the number in their names.
      const int64_t priority =
          std::clamp<int64_t>(module_.integer_value(fields[0]).value_or(0), 0, kDefaultPriority);
      std::string name(section_name);
      if (priority != kDefaultPriority) append(name, ".", concat(priority + 100000).substr(1));
      const object::SectionId id =
          sections_.named(name, Contents::Data, key != nullptr ? key->comdat : ir::ComdatId());
      object::Section& section = object_.sections[id];
      const uint64_t offset = section.bytes.size();
      section.alignment = 8;
      section.bytes.resize(offset + 8);
      fill({.section = id, .offset = offset}, fields[1]);
    }
  }

  void fill(const object::Symbol& variable, ir::Value initializer) {
    section_ = variable.section;
    pending_.push_back({initializer, variable.offset});
    while (!pending_.empty()) {
      const auto [value, offset] = pending_.back();
      pending_.pop_back();
      if (is_blank(value)) continue;
      const ir::Constant* constant = module_.constant_record(value);
      if (constant == nullptr || constant->kind >= ir::ConstantKind::Expression) {
        write_scalar(value, offset);
      } else if (constant->kind == ir::ConstantKind::Aggregate) {
        write_members(*constant, offset);
      } else {
        std::memcpy(at(offset), constant->payload.data(), layout_.store_size(constant->type));
      }
    }
  }

  uint8_t* at(uint64_t offset) { return object_.sections[section_].bytes.data() + offset; }

  void write_members(const ir::Constant& aggregate, uint64_t offset) {
    const ir::Type& type = module_.types[aggregate.type];
    const std::span<const ir::Value> members = aggregate.operands();
    const uint32_t lane_bits = type.is_vector() ? layout_.scalar_bits(type.element) : 0;
    // The last goes on the stack first, so relocations come out in order.
    for (size_t index = members.size(); index-- > 0;) {
      if (lane_bits % 8 != 0) {
        write_packed_lane(members[index], offset * 8 + index * lane_bits, lane_bits);
        continue;
      }
      const uint64_t place = offset + (type.is_vector() ? index * lane_bits / 8
                                                        : layout_.offset(aggregate.type, index));
      if (members[index].is_small_int()) {
        write_number(members[index].small_int_value(), members[index].small_int_type(), place);
      } else {
        pending_.push_back({members[index], place});
      }
    }
  }

  void write_packed_lane(ir::Value lane, uint64_t first_bit, uint32_t bits) {
    const auto write_bits = [&](const void* bytes) {
      for (uint32_t bit = 0; bit < bits; ++bit) {
        const unsigned digit = static_cast<const uint8_t*>(bytes)[bit / 8] >> bit % 8 & 1U;
        *at((first_bit + bit) / 8) |= digit << (first_bit + bit) % 8;
      }
    };
    if (is_blank(lane)) return;
    if (const ir::Constant* record = module_.constant_record(lane);
        record != nullptr && record->kind == ir::ConstantKind::Integer)
      return write_bits(record->words().data());
    const LinkTimeValue value = evaluate(context_, lane);  // It refuses more than 64 bits.
    if (value.added || value.subtracted) unsupported("an address in a vector of odd integers");
    write_bits(&value.number);
  }

  void write_number(int64_t number, ir::TypeId type, uint64_t offset) {
    const uint64_t bits = static_cast<uint64_t>(number) & low_mask(layout_.scalar_bits(type));
    std::memcpy(at(offset), &bits, layout_.store_size(type));
  }

  void write_scalar(ir::Value value, uint64_t offset) {
    const ir::TypeId type = module_.type_of(value);
    const auto [added, subtracted, number] = evaluate(context_, value);
    if (!added && !subtracted) return write_number(number, type, offset);

    const uint32_t bits = layout_.scalar_bits(type);
    if (!added || (bits != 32 && bits != 64))
      unsupported("a negated or narrowed address in an initialiser");
    if (object_.symbols[added].kind == object::SymbolKind::ThreadLocal)
      unsupported("a thread-local address in an initialiser");
    object::Relocation relocation{
        offset, added, bits == 64 ? relocations_.absolute64 : relocations_.absolute32, number};
    if (subtracted) {
      const object::Symbol& origin = object_.symbols[subtracted];
      const object::Symbol& target = object_.symbols[added];
      if (origin.section == section_) {
        relocation.type = bits == 64 ? relocations_.relative64 : relocations_.relative32;
        relocation.addend += static_cast<int64_t>(offset - origin.offset);
      } else if (!origin.section || origin.section != target.section) {
        unsupported("the distance between two symbols in different sections");
      } else if (object_.sections[origin.section].listing.empty()) {
        return write_number(number + static_cast<int64_t>(target.offset - origin.offset), type,
                            offset);
      } else {
        relocation.subtracted = subtracted;
      }
    }
    object_.sections[section_].relocations.push_back(relocation);
  }

  const Context& context_;
  const ir::Module& module_;
  const ir::TypeLayout& layout_;
  const DataRelocations& relocations_;
  Sections& sections_;
  object::Object& object_;
  SideTable<ir::ConstantId, bool> is_relocated_;
  std::vector<Pending> pending_;
  object::SectionId section_;
};

}  // namespace

void emit_data(const Context& context, const DataRelocations& relocations, Sections& sections,
               object::Object& object) {
  DataEmitter(context, relocations, sections, object).run();
}

}  // namespace dropforge::codegen
