#include "codegen/context.h"

#include <algorithm>

#include "ir/printer.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

constexpr uint32_t kMostVectorBits = 1U << 17, kLargestAggregate = 1U << 20;

// x86 uses those from here on for its segments and for 32-bit pointers.
constexpr uint32_t kFirstSpecialAddressSpace = 256;
constexpr uint32_t kMostLeaves = 1U << 16;
constexpr uint32_t kDeepestNesting = 256;

object::Binding binding_of(const ir::Global& global) {
  if (global.linkage == ir::Linkage::Private) return object::Binding::Temporary;
  if (global.linkage == ir::Linkage::Internal) return object::Binding::Local;
  const bool is_weak = ir::is_replaceable(global.linkage) && global.linkage != ir::Linkage::Common;
  return is_weak ? object::Binding::Weak : object::Binding::Global;
}

object::SymbolKind kind_of(const ir::Module& module, const ir::Global& global) {
  if (global.is_thread_local()) return object::SymbolKind::ThreadLocal;
  if (!Context::is_emitted(global)) return object::SymbolKind::Unknown;
  if (global.kind == ir::GlobalKind::IFunc) return object::SymbolKind::IndirectFunction;
  const bool is_code = module.types[global.value_type].kind == ir::TypeKind::Function;
  return is_code ? object::SymbolKind::Function : object::SymbolKind::Data;
}

}  // namespace

Context::Context(const ir::Module& module, const ir::TypeLayout& layout, const Settings& settings,
                 object::Object& object)
    : module(module), layout(layout), object(object), settings(settings) {
  // The types that cannot fail are converted ahead; a rare one is converted at each use.
  machine_types_.resize(module.types.size());
  for (const ir::TypeId type : {ir::kI1, ir::kI8, ir::kI16, ir::kI32, ir::kI64, ir::kI128,
                                ir::kFloat, ir::kDouble, ir::kX86Fp80, ir::kPtr}) {
    machine_types_[type] = convert_type(type);
  }
  add_global_symbols(object);
  add_block_symbols(object);
}

void Context::refuse_address(ir::GlobalId function) const {
  unsupported(concat("the address of @", module.name_of(function),
                     ", which has calling convention ",
                     static_cast<unsigned>(module[function].convention)));
}

mir::Type Context::convert_type(ir::TypeId id) const {
  const ir::Type& type = module.types[id];
  switch (type.kind) {
    case ir::TypeKind::Integer: return mir::Type::integer(type.bits);
    case ir::TypeKind::Half: return mir::kF16;
    case ir::TypeKind::BFloat: return mir::kBF16;
    case ir::TypeKind::Float: return mir::kF32;
    case ir::TypeKind::Double: return mir::kF64;
    case ir::TypeKind::X86Fp80: return mir::kF80;
    case ir::TypeKind::Fp128: return mir::kF128;
    case ir::TypeKind::Vector: {
      const mir::Type vector = mir::Type::vector(machine_type(type.element), type.count);
      if (vector.total_bits() > kMostVectorBits)
        unsupported(concat("a vector of more than ", kMostVectorBits, " bits"));
      return vector;
    }
    case ir::TypeKind::ScalableVector: unsupported("scalable vectors");
    case ir::TypeKind::Pointer:
      if (type.address_space() < kFirstSpecialAddressSpace && layout.scalar_bits(id) == 64)
        return mir::kPointer;
      break;
    case ir::TypeKind::Array:
    case ir::TypeKind::Struct:
      if (layout.leaf_count(id) > kMostLeaves || layout.nesting(id) > kDeepestNesting) {
        unsupported(concat("an aggregate value of more than ", kMostLeaves, " members or ",
                           kDeepestNesting, " levels"));
      }
      if (layout.size(id) > kLargestAggregate) unsupported("an aggregate value of more than 1 MiB");
      if (layout.is_sized(id)) return mir::kAggregate;
      break;
    default: break;
  }
  unsupported(concat("values of type ", ir::print_type(module, id)));
}

mir::Access Context::access_to(const ir::Global& global) const {
  const Destination destination = settings.destination;
  if (global.is_thread_local()) {
    const bool is_static = destination == Destination::Executable ||
                           global.thread_local_mode >= ir::ThreadLocal::InitialExec;
    return is_static && destination != Destination::Memory ? mir::Access::TlsInitial
                                                           : mir::Access::TlsGeneral;
  }
  // The linker turns a load from the table into a plain address wherever it can.
  if (!is_emitted(global) || global.kind == ir::GlobalKind::IFunc) return mir::Access::Indirect;
  if (ir::is_local(global.linkage)) return mir::Access::Direct;
  switch (destination) {
    case Destination::Executable: return mir::Access::Direct;
    case Destination::Memory:
      return ir::is_replaceable(global.linkage) ? mir::Access::Indirect : mir::Access::Direct;
    case Destination::Object:
      if (global.is_dso_local) return mir::Access::Direct;
      break;
    case Destination::SharedLibrary:
      break;  // Front ends write dso_local with an executable in mind.
  }
  return global.visibility == ir::Visibility::Hidden ? mir::Access::Direct : mir::Access::Indirect;
}

void Context::add_symbol(object::Object& output, std::string_view name, object::Symbol symbol,
                         mir::Access access) {
  symbol.name = output.names.intern(name);
  output.symbols.add(symbol);
  symbols.add({output.names[symbol.name], access});
}

void Context::add_global_symbols(object::Object& output) {
  output.symbols.reserve(module.global_limit() + 16);
  // Numbered in printing order, so that the names in a machine IR file survive its header.
  SideTable<ir::GlobalId, uint32_t> ordinals(module.global_limit());
  uint32_t unnamed_count = 0;
  for (const ir::GlobalId id : module.order) {
    if (!module[id].name && !module[id].is_erased) ordinals[id] = ++unnamed_count;
  }
  std::string invented;
  for (const ir::GlobalId id : ordinals.ids()) {
    const ir::Global& global = module[id];
    std::string_view name = module.name_of(id);
    if (name.starts_with('\1'))
      name.remove_prefix(1);  // It asks for no mangling, and ELF has none.
    if (ordinals[id] != 0) {
      invented = concat("__unnamed_", ordinals[id]);
      while (module.find_global(invented)) invented += '_';
      name = invented;
    }
    add_symbol(output, name,
               {.binding = binding_of(global),
                .kind = kind_of(module, global),
                .visibility = static_cast<object::Visibility>(global.visibility)},
               access_to(global));
  }
}

void Context::add_block_symbols(object::Object& output) {
  SideTable<ir::GlobalId, SideTable<ir::BlockId, uint32_t>> positions;
  for (const ir::ConstantId id : module.constants.ids()) {
    const ir::Constant& constant = module.constants[id];
    if (constant.kind != ir::ConstantKind::BlockAddress) continue;
    const ir::GlobalId function = constant.operands()[0].global();
    const ir::BlockId block = constant.operands()[1].block();
    positions.resize(module.global_limit());
    if (const ir::Body* body = module[function].body.get();
        body != nullptr && positions[function].empty()) {
      uint32_t position = 0;
      for (const ir::BlockId each : body->blocks()) positions[function].set(each, position++);
    }
    const mir::SymbolId symbol(symbols.size());
    add_symbol(output,
               concat(".L", symbols[mir::SymbolId(function.index)].name, ".block",
                      positions[function].get(block)),
               {.binding = object::Binding::Temporary}, mir::Access::Direct);
    block_symbols_.set(id, symbol);
    block_addresses_.push_back({function, block, symbol});
  }
  std::ranges::stable_sort(block_addresses_, {}, &BlockAddress::function);
}

std::span<const BlockAddress> Context::block_addresses(ir::GlobalId function) const {
  return std::ranges::equal_range(block_addresses_, function, {}, &BlockAddress::function);
}

}  // namespace dropforge::codegen
