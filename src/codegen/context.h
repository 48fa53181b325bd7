// What compiling any function needs to know about its module. It is fixed before the first function
// is compiled, and threads only read it.
#pragma once

#include <vector>

#include "codegen/destination.h"
#include "ir/module.h"
#include "ir/type_layout.h"
#include "mir/symbols.h"
#include "object/object.h"
#include "target/cpu.h"

namespace dropforge::codegen {

struct Settings {
  Destination destination = Destination::Object;
  target::Features features;
  std::string_view feature_list{};  ///< As it was given, with the names that `features` ignores.
  bool optimises = false;
  bool writes_listing = false;  ///< Assembly text in place of machine code.
  bool writes_lines = false;
};

/// A block whose address is taken.
struct BlockAddress {
  ir::GlobalId function;
  ir::BlockId block;
  mir::SymbolId symbol;
};

/// A symbol has one number throughout: as a global, in machine IR, and in the object.
class Context {
 public:
  /// Adds the module's symbols, not yet defined, to `object`, which has none.
  Context(const ir::Module& module, const ir::TypeLayout& layout, const Settings& settings,
          object::Object& object);

  /// Throws Unsupported for a type that has no machine form.
  mir::Type machine_type(ir::TypeId type) const {
    const mir::Type known = machine_types_[type];
    return known ? known : convert_type(type);
  }

  mir::SymbolId symbol_of_block_address(ir::ConstantId constant) const {
    return block_symbols_[constant];
  }
  std::span<const BlockAddress> block_addresses(ir::GlobalId function) const;

  /// The module defines it, and the definition goes into the object.
  static bool is_emitted(const ir::Global& global) {
    return !global.is_declaration() && global.linkage != ir::Linkage::AvailableExternally;
  }

  /// Its convention saves more registers than C's. It is compiled by C's all the same, which holds
  /// as long as every call of it is ours.
  static bool has_private_convention(const ir::Global& global) {
    constexpr auto kPreserveMost = static_cast<ir::CallingConvention>(14);
    return (global.convention == ir::CallingConvention::Cold ||
            global.convention == kPreserveMost) &&
           ir::is_local(global.linkage);
  }

  /// For an address that may reach other code. Throws Unsupported if that could not call it.
  mir::SymbolId address_of(ir::GlobalId global) const {
    if (has_private_convention(module[global])) [[unlikely]] {
      refuse_address(global);
    }
    return mir::SymbolId(global.index);
  }

  /// Assembly text that needs no assembler.
  static bool is_blank(std::string_view text) {
    return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
  }

  const ir::Module& module;
  const ir::TypeLayout& layout;
  const object::Object& object;
  const Settings settings;
  mir::SymbolTable symbols;

 private:
  [[noreturn]] void refuse_address(ir::GlobalId function) const;
  mir::Type convert_type(ir::TypeId id) const;
  mir::Access access_to(const ir::Global& global) const;
  void add_symbol(object::Object& output, std::string_view name, object::Symbol symbol,
                  mir::Access access);
  void add_global_symbols(object::Object& output);
  void add_block_symbols(object::Object& output);

  SideTable<ir::TypeId, mir::Type> machine_types_;
  SideTable<ir::ConstantId, mir::SymbolId> block_symbols_;
  std::vector<BlockAddress> block_addresses_;  // By function.
};

}  // namespace dropforge::codegen
