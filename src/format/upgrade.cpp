#include "format/upgrade.h"

#include <algorithm>

#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::format {

using namespace ir;

namespace {

// The alignment was an argument, and is now an attribute of each pointer.
void move_alignment_to_pointers(Module& module, std::vector<Argument>& arguments, int position) {
  const auto bytes =
      static_cast<uint64_t>(module.integer_value(arguments[position].value).value_or(0));
  arguments.erase(arguments.begin() + position);
  if (!std::has_single_bit(bytes)) return;
  for (Argument& argument : arguments) {
    if (!module.types[module.types.scalar_of(argument.type)].is_pointer()) continue;
    const std::span<const Attribute> present = module.attributes[argument.attributes];
    std::vector<Attribute> attributes(present.begin(), present.end());
    attributes.push_back({.kind = AttributeKind::Align, .number = bytes});
    argument.attributes = module.attributes.make_set(attributes);
  }
}

}  // namespace

bool upgrade_arguments(Module& module, Intrinsic intrinsic, std::vector<Argument>& arguments) {
  const size_t count = arguments.size();
  const Argument added_flag{kI1, {}, Value::small_int(kI1, 0)};
  if (const int position = old_alignment_position(intrinsic); position != 0 && count == 4) {
    move_alignment_to_pointers(module, arguments, position);
  }
  switch (intrinsic) {
    case Intrinsic::LifetimeStart:
    case Intrinsic::LifetimeEnd:
      if (count == 2 && arguments[0].type == kI64) arguments.erase(arguments.begin());
      break;
    case Intrinsic::Memcpy:
    case Intrinsic::Memmove:
    case Intrinsic::Memset:
      if (count == 5) move_alignment_to_pointers(module, arguments, 3);
      break;
    case Intrinsic::Ctlz:
    case Intrinsic::Cttz:
      if (count == 1) arguments.push_back(added_flag);
      break;
    case Intrinsic::Objectsize:
      if (count == 2 || count == 3) arguments.resize(4, added_flag);
      break;
    default: break;
  }
  return arguments.size() != count;
}

void upgrade_lifetime_marker(const Module& module, Body& body, InstId call) {
  // Unreachable code may hold a cycle of casts.
  constexpr int kMaxCasts = 64;
  Value& marked = body.operands(call)[1];
  Value pointer = marked;
  for (int step = 0; step < kMaxCasts && pointer.is_local(); ++step) {
    const Inst& inst = body[pointer.inst()];
    if (inst.opcode == Opcode::Alloca && inst.type == module.type_of(body, marked)) {
      marked = pointer;
      return;
    }
    const std::span<const Value> operands = body.operands(inst);
    const auto is_zero = [&](Value index) { return module.is_zero(index); };
    const bool keeps_address =
        inst.opcode == Opcode::BitCast ||
        (inst.opcode == Opcode::GetElementPtr && std::ranges::all_of(operands.subspan(1), is_zero));
    if (!keeps_address) break;
    pointer = operands[0];
  }
  if (body[call].opcode == Opcode::Call && body[call].type == kVoid) body.erase(call);
}

void upgrade_intrinsic_name(Module& module, GlobalId function) {
  std::string_view old_name = module.name_of(function);
  // A struct's name may hold dots, so where such a pointee ends is unknown.
  if (old_name.find("s_") != std::string_view::npos) return;
  std::string name;
  while (!old_name.empty()) {
    std::string_view part = take_until(old_name, '.');
    if (part.size() > 2 && part[0] == 'p' && is_digit(part[1])) {
      part = part.substr(0, part.find_first_not_of("0123456789", 1));
    }
    append(name, name.empty() ? "" : ".", part);
  }
  // If two old names meet, the second keeps its own; both still mean the intrinsic.
  if (!module.find_global(name)) module.rename(function, module.strings.intern(name));
}

}  // namespace dropforge::format
