#include "mir/legalise.h"

#include "mir/standing.h"
#include "support/error.h"

namespace dropforge::mir {
namespace {

// Operations that are other operations under another name, or nothing at all.
Rewrite rename(Builder& builder, const Operation& operation) {
  if (is_marker(operation.opcode)) return Results();
  switch (operation.opcode) {
    case COPY:
    case KILL:
    case ARITH_FENCE:
    case G_FREEZE:  // Undefined values are zero by now, so every use agrees already.
    case G_CONSTANT:
    case G_FCONSTANT:
    case G_CONSTANT_FOLD_BARRIER:
    case G_FRAME_INDEX:
    case G_GLOBAL_VALUE:
    case G_CONSTANT_POOL:  // Pools and tables that a function names are globals of the module.
    case G_JUMP_TABLE:
    case G_PTRAUTH_GLOBAL_VALUE:  // Without keys, a signed pointer is the plain one.
    case G_BLOCK_ADDR:
    case G_ADDRSPACE_CAST:
    case G_ASSERT_SEXT:
    case G_ASSERT_ZEXT:
    case G_ASSERT_ALIGN: return operation.a;
    case COPY_TO_REGCLASS:
    case COPY_LANEMASK: return builder.bitcast(operation.a, operation.type);
    case INIT_UNDEF:
    case IMPLICIT_DEF:
    case G_IMPLICIT_DEF: return builder.zero(operation.type);
    case G_VSCALE: return builder.integer(operation.type, operation.immediate);  // The scale is 1.
    case RELOC_NONE:  // Any reference makes the linker keep the symbol.
      builder.store(operation.a, builder.function().add_slot(8, 8), 0, kVolatile);
      return Results();
    case G_PTRTOINT:
    case G_INTTOPTR: return builder.resize(operation.a, operation.type, Extend::Zero);
    case G_PTRMASK: return builder.op(G_AND, operation.a, operation.b);
    case G_UBSANTRAP: return builder.build({G_TRAP});
    default: return std::nullopt;
  }
}

// A choice between values that are held in parts is a choice for each part.
Rewrite select_parts(Builder& builder, const Operation& operation) {
  if (operation.opcode != G_SELECT || !operation.b.is_parts() || operation.a.is_parts())
    return std::nullopt;
  std::vector<Value> parts = builder.parts(operation.b);
  for (size_t index = 0; index < parts.size(); ++index) {
    parts[index] = builder.select(operation.a, parts[index], builder.part(operation.c, index));
  }
  return builder.join(operation.type, parts);
}

// Does the operation at the narrowest wider type that the target has it for.
Rewrite widen(Builder& builder, const Operation& operation) {
  const bool is_compare = operation.opcode == G_ICMP;
  Extend extension = describe(operation.opcode).constraints.widening;
  if (is_compare) extension = is_signed(operation.predicate()) ? Extend::Sign : Extend::Zero;
  if (extension == Extend::None) return std::nullopt;

  for (const Type wider : {kI32, kI64}) {
    const Type result = is_compare ? kI1 : wider;
    if (wider.bits() <= builder.type_of(operation.a).bits()) continue;
    if (!builder.machine().is_legal(operation.opcode, result, wider)) continue;
    Operation widened = operation;
    widened.type = result;
    widened.a = builder.resize(operation.a, wider, extension);
    if (operation.b) widened.b = builder.resize(operation.b, wider, extension);
    return builder.resize(builder.build(widened).first, operation.type, Extend::Any);
  }
  return std::nullopt;
}

}  // namespace

Results legalise(Builder& builder, const Operation& operation) {
  if (const Rewrite custom = builder.machine().lower(builder, operation)) return *custom;
  for (const auto stage : {rename, operate_on_packed, expand_memory, expand_atomic,
                           expand_compound_access, expand_strict, expand_fields, select_parts,
                           split_vector, split_integer, widen, expand_integer, expand_bits,
                           expand_rounding, expand_conversion, expand_float, call_library}) {
    if (const Rewrite rewritten = stage(builder, operation)) return *rewritten;
  }
  const Type source = builder.type_of(operation.a);
  std::string construct(describe(operation.opcode).name.view());
  if (source) append(construct, " of ", source.text());
  if (operation.type && operation.type != source)
    append(construct, " giving ", operation.type.text());
  unsupported(construct);
}

}  // namespace dropforge::mir
