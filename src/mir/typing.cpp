#include "mir/typing.h"

#include <algorithm>

#include "mir/syntax.h"
#include "support/text.h"

namespace dropforge::mir {
namespace {

// Calls `visit(letter, position)` for the sources, then the results.
template <typename Visit>
void for_each_letter(const Descriptor& descriptor, Visit visit) {
  size_t position = 0;
  for (const char letter : descriptor.sources()) visit(letter, ++position);
  position = 0;
  for (const char letter : descriptor.results()) visit(letter, result_position(position++));
}

// What an operand should have been; empty if `type` will do.
std::string wanted_type(const Descriptor& descriptor, const OperandTypes& types, char letter,
                        Type type) {
  Type namesake;
  Type vector;
  Type shape;  // Its lanes are those of the whole operation.
  for_each_letter(descriptor, [&](char other, size_t position) {
    if (other == letter && !namesake) namesake = types[position];
    if (other == 'V' && !vector) vector = types[position];
    if (std::string_view("TIJFG").find(other) != std::string_view::npos && !shape) {
      shape = types[position];
    }
  });
  const auto exactly = [&](Type wanted) { return type == wanted ? "" : wanted.text(); };
  const bool works_by_lane = descriptor.signature.view().find_first_of("pVL") == std::string::npos;
  const Type lanes = works_by_lane ? shape : Type();

  switch (letter) {
    case 'L': return "";
    case 'p': return exactly(kPointer);
    case 'e': return vector.is_vector() ? exactly(vector.scalar()) : "";
    case 'c': return exactly((vector ? vector : lanes).with_scalar(kI1));
    case 'C': return type == kI1 ? "" : exactly(lanes.with_scalar(kI1));
    case 'V': return type.is_vector() ? exactly(namesake) : "a vector";
    case 'I':
    case 'J':
      if (!type.scalar().is_integer()) return "an integer";
      return exactly(lanes.with_scalar(namesake.scalar()));
    case 'F':
    case 'G':
      if (!type.scalar().is_float()) return "a float";
      return exactly(works_by_lane ? lanes.with_scalar(namesake.scalar()) : namesake);
    default: return type ? exactly(namesake) : "a value";
  }
}

// The rules that a signature cannot state.
std::string_view find_size_fault(Opcode opcode, Type result, Type source) {
  if (opcode >= G_VECREDUCE_SEQ_FADD && opcode <= G_VECREDUCE_UMIN) {
    if (opcode < G_VECREDUCE_ADD) return result.is_float() ? "" : "the lanes must be floats";
    return result.is_integer() ? "" : "the lanes must be integers";
  }
  switch (opcode) {
    case G_ANYEXT:
    case G_SEXT:
    case G_ZEXT:
    case G_FPEXT: return result.bits() > source.bits() ? "" : "the result must be wider";
    case G_TRUNC:
    case G_TRUNC_SSAT_S:
    case G_TRUNC_SSAT_U:
    case G_TRUNC_USAT_U:
    case G_INTRINSIC_FPTRUNC_ROUND:
    case G_FPTRUNC: return result.bits() < source.bits() ? "" : "the result must be narrower";
    case COPY_TO_REGCLASS:
    case COPY_LANEMASK:
    case G_BITCAST:
      return result.total_bits() == source.total_bits() ? "" : "the sizes must be equal";
    case G_GET_FPENV:
    case G_GET_FPMODE:
    case G_GET_ROUNDING:
    case G_READ_REGISTER: return result.is_vector() ? "the result must be a scalar" : "";
    case G_SET_ROUNDING:
    case G_WRITE_REGISTER: return source.is_vector() ? "the operand must be a scalar" : "";
    case G_BSWAP: return result.bits() % 16 == 0 ? "" : "the width must be a multiple of 16";
    case G_SCMP:
    case G_UCMP: return result.bits() >= 2 ? "" : "the result needs at least two bits";
    case COPY: {
      const auto is_word = [](Type type) { return type.is_integer() && !type.is_wide(); };
      const auto is_vector_register = [](Type type) {
        return type.is_in(class_set(TypeClass::F32, TypeClass::F64, TypeClass::F128));
      };
      const bool is_allowed = result == source || (is_word(result) && is_word(source)) ||
                              (is_vector_register(result) && is_vector_register(source));
      return is_allowed ? "" : "a copy may change its type only within one bank of registers";
    }
    default: return "";
  }
}

}  // namespace

std::string find_type_fault(Opcode opcode, const OperandTypes& types) {
  const Descriptor& descriptor = describe(opcode);
  if (std::ranges::count(types, kV256) != 0 && opcode != G_LOAD && opcode != G_STORE &&
      opcode != COPY && opcode != G_PHI)
    return "v256 can only be loaded, stored and copied";
  std::string fault;
  for_each_letter(descriptor, [&](char letter, size_t position) {
    if (!fault.empty()) return;
    const std::string wanted = wanted_type(descriptor, types, letter, types[position]);
    if (wanted.empty()) return;
    const std::string role = position == kResult   ? "the result"
                             : position == kSecond ? "the second result"
                                                   : concat("operand ", position);
    fault = concat(role, " must be ", wanted, ", not ", types[position].text());
  });
  return fault.empty() ? std::string(find_size_fault(opcode, types[kResult], types[1])) : fault;
}

}  // namespace dropforge::mir
