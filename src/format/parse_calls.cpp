// Reads call, invoke and callbr.
#include "format/parse_state.h"

namespace dropforge::format {

// After the opcode.
void Parser::parse_call(Inst& inst) {
  CallSite site;
  AttributeSetId result_attributes;
  uint32_t space = code_space_;
  if (!starts_with("void ") && !starts_with("ptr ") && !(peek() == 'i' && is_digit(peek(1)))) {
    inst.flags = parse_flags(flag_names(info(inst.opcode).flag_set));
    site.convention = parse_convention();
    result_attributes = parse_value_attributes(kOnResult);
    space = parse_address_space(space);
  }
  // Either the result's type, or the whole function type.
  const char* const type_start = here();
  TypeId written = parse_type();
  const Type& record = module_.types[written];
  inst.type = record.kind == TypeKind::Function ? record.element : written;
  check_result_type(type_start, inst.type);
  if (inst.opcode == Opcode::Call && inst.type == kVoid && accept_debug_call(inst)) return;

  const TypeId pointer = space == 0 ? kPtr : module_.types.pointer(space);
  const Value callee = peek() == '@' ? parse_global_use(pointer) : parse_value(pointer);
  parse_arguments();
  const Intrinsic intrinsic =
      callee.is_global() ? module_[callee.global()].intrinsic : Intrinsic::None;
  // The call is the body's newest record.
  const InstId id(body_.inst_limit() - 1);
  FunctionAttributes attributes = parse_function_attributes();
  if (intrinsic != Intrinsic::None && upgrade_arguments(module_, intrinsic, arguments_)) {
    written = inst.type;
    if (intrinsic == Intrinsic::LifetimeStart || intrinsic == Intrinsic::LifetimeEnd) {
      // The marker may come to name another pointer, so as in LLVM its attributes go.
      attributes = {};
      arguments_[0].attributes = {};
      old_lifetime_markers_.push_back(id);
    }
  }
  operands_.push_back(callee);
  for (const Argument& argument : arguments_) operands_.push_back(argument.value);

  if (accept('[')) site.bundles = parse_bundles();
  if (inst.opcode != Opcode::Call) site.label_count = parse_call_labels(inst.opcode);

  const SignatureId signature = intern_signature(site, written, result_attributes, attributes);
  const CallSiteId site_id = signatures_[signature].site;
  inst.set_extra(site_id.index);
  if (signatures_[signature].is_pending) grouped_calls_.push_back({function_, id, signature});
  if (intrinsic != Intrinsic::None && !module_[callee.global()].value_type) {
    module_[callee.global()].value_type = module_[site_id].function_type;
  }
}

// A call of llvm.dbg.declare or its kin is an older way to write a debug record.
bool Parser::accept_debug_call(Inst& inst) {
  const bool is_quoted = starts_with("@\"llvm.dbg.");
  if (!is_quoted && !starts_with("@llvm.dbg.")) return false;
  const char* const start = here() + (is_quoted ? sizeof "@\"llvm.dbg." : sizeof "@llvm.dbg.") - 1;
  const std::string_view kind(start, end_of_word(start));
  const auto* const found = std::ranges::find(kDebugRecordNames, kind);
  if (found == std::end(kDebugRecordNames)) return false;
  parse_name();
  inst = {.detail = static_cast<uint8_t>(found - kDebugRecordNames)};
  parse_debug_operands(inst, DebugSyntax::Call);
  return true;
}

Value Parser::parse_argument_value(TypeId type) {
  if (type != kMetadata) return parse_value(type);
  if (peek() == '!' || is_at("distinct")) return parse_metadata();
  const char* const start = here();
  parse_operand();
  refuse(start, "a value wrapped as metadata, outside debug information");
}

// Into `arguments_`.
void Parser::parse_arguments() {
  arguments_.clear();
  if (!accept('(')) require('(');
  parse_list(')', [&] {
    // A musttail call shows that it passes on its caller's variable arguments.
    if (peek() == '.' && accept_ellipsis()) return;
    const TypeId type = parse_type();
    const AttributeSetId attributes = parse_value_attributes(kOnParameter);
    const Value value = type == kMetadata ? parse_argument_value(type) : parse_value(type);
    Argument& argument = arguments_.emplace_back();
    argument.type = type;
    argument.attributes = attributes;
    argument.value = value;
  });
}

// After the opening bracket.
IndexListId Parser::parse_bundles() {
  numbers_.clear();
  parse_list(']', [&] {
    numbers_.push_back(parse_interned_string().index);
    const uint32_t first = operands_.size();
    require('(');
    parse_list(')', [&] { operands_.push_back(parse_argument_value(parse_type())); });
    numbers_.push_back(operands_.size() - first);
  });
  return module_.index_lists.intern(numbers_);
}

uint16_t Parser::parse_call_labels(Opcode opcode) {
  const char* const start = here();
  const uint32_t first = operands_.size();
  require("to");
  operands_.push_back(parse_label());
  if (opcode == Opcode::Invoke) {
    require("unwind");
    operands_.push_back(parse_label());
  } else {
    parse_label_list();
  }
  const uint32_t count = operands_.size() - first;
  if (count > UINT16_MAX) refuse(start, concat("callbr with more than ", UINT16_MAX, " labels"));
  return static_cast<uint16_t>(count);
}

// One look-up stands for three: of the function type, the attribute list and the call site.
Parser::SignatureId Parser::intern_signature(CallSite site, TypeId written, AttributeSetId result,
                                             const FunctionAttributes& attributes) {
  const auto join = [](uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; };
  const size_t size = 3 + arguments_.size();
  uint64_t* const key = signature_key_.room(size);
  uint64_t* next = key;
  *next++ = join(written.index, result.index);
  *next++ = join(attributes.set.index, attributes.groups.index);
  *next++ =
      join(site.bundles.index, static_cast<uint32_t>(site.convention) << 16 | site.label_count);
  for (const Argument& argument : arguments_) {
    *next++ = join(argument.type.index, argument.attributes.index);
  }
  const SignatureId id = signature_keys_.intern({key, size});
  if (signatures_.contains(id)) return id;

  const bool is_whole_type = module_.types[written].kind == TypeKind::Function;
  site.function_type = is_whole_type ? written : function_type(written, {});
  site.attributes = attribute_list(attributes.set, result);
  site.argument_count = static_cast<uint32_t>(arguments_.size());
  const bool is_pending =
      attributes.groups || module_.attributes.has(attributes.set, AttributeKind::Align);
  return signatures_.add({module_.intern(site), attributes.groups, is_pending});
}

}  // namespace dropforge::format
