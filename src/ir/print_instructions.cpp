// Prints blocks and instructions.
#include <algorithm>

#include "ir/print_state.h"

namespace dropforge::ir {

void Printer::number_locals(const Body& body, LocalNumbers& numbers) {
  numbers.values.assign(body.inst_limit(), Number());
  numbers.blocks.assign(body.block_limit(), Number());
  size_t next = 0;
  const auto number = [&](InstId id) {
    if (body[id].type != kVoid && !body.names.get(id)) numbers.values[id] = Number(next++);
  };
  for (const InstId id : IdRange<InstId>(body.argument_count())) number(id);
  for (const BlockId block : body.blocks()) {
    if (!body.block_names.get(block)) numbers.blocks[block] = Number(next++);
    for (const InstId id : body.insts(block)) number(id);
  }
}

void Printer::enter_function(GlobalId function) {
  body_ = exists(function) ? module_[function].body.get() : nullptr;
  if (body_ == nullptr) return;
  const TypeId type = module_[function].value_type;
  is_in_vararg_function_ = type && module_.types[type].is_vararg;
  number_locals(*body_, locals_);
}

void Printer::write_label(BlockId block) {
  const StringId name = body_->block_names.get(block);
  if (block != body_->entry()) {
    write('\n');
  } else if (!name) {
    return;
  }
  write_name(name, locals_.blocks[block]);
  write(":\n");
}

void Printer::write_blocks() {
  for (const BlockId block : body_->blocks()) {
    write_label(block);
    for (const InstId id : body_->insts(block)) {
      write("  ");
      if ((*body_)[id].opcode == Opcode::DebugRecord) write("  ");
      write_instruction(id);
      write('\n');
    }
  }
}

void Printer::write_instruction(InstId id) {
  if (!exists(id)) return write_value(id);
  const Inst& inst = (*body_)[id];
  if (inst.opcode == Opcode::Argument) return write(Value(id));
  if (inst.type != kVoid) {
    write_value(id);
    write(" = ");
  }
  write_operation(id, inst);
  if (has_trait(inst.opcode, kInert)) return;
  if (const MetadataId place = body_->places.get(id)) {
    write(", !dbg ");
    write_metadata(place);
  }
  write_attachments(body_->attachments(id), ", ");
}

void Printer::write_opcode(InstId id, const Inst& inst) {
  write(name_of(inst.opcode));
  if (const StringId spelled = body_->spellings.get(id).flags) {
    write(' ', module_.strings[spelled]);
  } else if (inst.flags != 0) {
    write_flags(flag_names(info(inst.opcode).flag_set), inst.flags);
  }
}

void Printer::write_operation(InstId id, const Inst& inst) {
  const Operands operands = body_->operands(inst);
  const Shape shape = info(inst.opcode).shape;
  if (shape == Shape::Call) return write_call(id, inst, operands);
  if (shape == Shape::DebugRecord) return write_debug_record(inst, operands);
  if (inst.opcode == Opcode::RawText) return write(module_.strings[inst.text()]);
  if (inst.opcode == Opcode::Comment) {
    std::string_view text = module_.strings[inst.text()];
    write("; ", take_until(text, '\n'));
    while (!text.empty()) write("\n  ; ", take_until(text, '\n'));
    return;
  }

  write_opcode(id, inst);
  switch (shape) {
    case Shape::Switch:
      write(' ', operand_at(operands, 0), ", ", operand_at(operands, 1), " [");
      for (size_t at = 2; at < operands.size(); at += 2) {
        write("\n    ", operands[at], ", ", operand_at(operands, at + 1));
      }
      return write("\n  ]");
    case Shape::IndirectBr:
      write(' ', operand_at(operands, 0), ", [");
      write_list(slice(operands, 1));
      return write(']');
    case Shape::LandingPad:
      write(' ', type_of(id));
      if ((inst.flags & kCleanup) != 0) write("\n          cleanup");
      for (const Value clause : operands) {
        const TypeId type = type_of(clause);
        const bool is_filter = type && module_.types[type].kind == TypeKind::Array;
        write("\n          ", is_filter ? "filter " : "catch ", clause);
      }
      return;
    case Shape::Funclet: return write_funclet(inst, operands);
    case Shape::Compare: write(' ', word_for(kPredicateNames, inst.predicate())); [[fallthrough]];
    case Shape::IntBinary:
    case Shape::FloatBinary:
      write(' ', operands[0], ", ");
      // As in LLVM, the second type shows only when it is wrong.
      if (exists(operands[0]) && exists(operands[1]) &&
          module_.type_of(*body_, operands[0]) != module_.type_of(*body_, operands[1])) {
        return write(operands[1]);
      }
      return write_value(operands[1]);
    case Shape::Cast: return write(' ', operands[0], " to ", type_of(id));
    case Shape::Alloca:
      write_flags(kAllocaFlagNames, inst.flags);
      write(' ', inst.element_type());
      if (operands[0] != Value::small_int(kI32, 1)) write(", ", operands[0]);
      if (inst.align()) write(", align ", inst.align().bytes());
      if (inst.type && module_.types[inst.type].is_pointer() && inst.type != kPtr) {
        write(',');
        write_address_space(module_.types[inst.type].address_space());
      }
      return;
    case Shape::Load:
    case Shape::Store:
    case Shape::Fence:
    case Shape::CmpXchg:
    case Shape::AtomicRMW: return write_memory_access(id, inst, operands);
    case Shape::GetElementPtr: write(' ', inst.element_type(), ','); break;
    case Shape::Phi:
      write(' ', type_of(id));
      for (size_t at = 0; at < operands.size(); at += 2) {
        write(at == 0 ? " [ " : ", [ ");
        write_value(operands[at]);
        write(", ");
        write_value(operand_at(operands, at + 1));
        write(" ]");
      }
      return;
    case Shape::VAArg: return write(' ', operands[0], ", ", type_of(id));
    default: break;
  }

  if (inst.opcode == Opcode::RetVoid) write(" void");
  if (!operands.empty()) write(' ');
  write_list(operands);
  if (shape == Shape::ExtractValue || shape == Shape::InsertValue) {
    for (const uint32_t index : module_.index_lists[inst.indices()]) write(", ", index);
  }
}

void Printer::write_memory_access(InstId id, const Inst& inst, Operands operands) {
  const MemoryFlags memory = inst.memory();
  const bool may_be_plain = inst.opcode == Opcode::Load || inst.opcode == Opcode::Store;
  const bool is_atomic = !may_be_plain || inst.ordering() != Ordering::NotAtomic;
  if (may_be_plain && is_atomic) write(" atomic");
  if (memory.is_weak) write(" weak");
  if (memory.is_volatile) write(" volatile");
  if (inst.opcode == Opcode::AtomicRMW) {
    write(' ', word_for(kRmwOperationNames, inst.rmw_operation()));
  }
  if (inst.opcode == Opcode::Load) write(' ', type_of(id), ',');
  if (!operands.empty()) write(' ');
  write_list(operands);
  if (memory.scope != 0 && memory.scope <= module_.sync_scopes.size()) {
    write(" syncscope(");
    write_string(module_.sync_scopes[memory.scope - 1]);
    write(')');
  }
  if (is_atomic) write(' ', word_for(kOrderingNames, inst.ordering()));
  if (inst.opcode == Opcode::CmpXchg) write(' ', word_for(kOrderingNames, inst.failure_ordering()));
  if (inst.align()) write(", align ", inst.align().bytes());
}

void Printer::write_funclet(const Inst& inst, Operands operands) {
  const bool returns = inst.opcode == Opcode::CatchRet || inst.opcode == Opcode::CleanupRet;
  write(returns ? " from " : " within ");
  write_value(operand_at(operands, 0));
  if (inst.opcode == Opcode::CatchRet) return write(" to ", operands[1]);

  const bool is_switch = inst.opcode == Opcode::CatchSwitch;
  const bool unwinds_to_block =
      operands.size() > 1 && (returns || (is_switch && (inst.flags & kUnwindsToBlock) != 0));
  if (!returns) {
    write(" [");
    write_list(slice(operands, 1, operands.size() - (unwinds_to_block ? 2 : 1)));
    write(']');
  }
  if (unwinds_to_block) return write(" unwind ", operands.back());
  if (returns || is_switch) write(" unwind to caller");
}

void Printer::write_convention(CallingConvention convention) {
  if (convention == CallingConvention::C) return;
  const auto number = static_cast<uint16_t>(convention);
  const auto* named = std::ranges::find(kConventionNames, number, &ConventionName::number);
  if (named != std::end(kConventionNames)) return write(' ', named->text);
  if (number >= kFirstRiscvVlsConvention && number <= kLastRiscvVlsConvention) {
    return write(" riscv_vls_cc(", kShortestRiscvVector << (number - kFirstRiscvVlsConvention),
                 ')');
  }
  write(" cc", number);
}

void Printer::write_call(InstId id, const Inst& inst, Operands operands) {
  const bool has_site = inst.call_site().index < module_.call_site_count();
  const CallSite site = has_site ? module_[inst.call_site()] : CallSite();
  const Type& signature = module_.types[site.function_type ? site.function_type : kVoid];
  const Operands arguments = slice(operands, 1, site.argument_count);

  if (inst.tail_kind() != TailKind::None) write(word_for(kTailKindNames, inst.tail_kind()), ' ');
  write_opcode(id, inst);
  write_convention(site.convention);
  write_attributes(site.attributes, kResultSlot);
  write_code_space(type_of(operand_at(operands, 0)));
  // The short form stands for the type that the arguments spell out.
  const auto has_type = [&](Value argument, TypeId type) {
    return exists(argument) && module_.type_of(*body_, argument) == type;
  };
  const bool is_implied = !signature.is_vararg && signature.element == inst.type &&
                          std::ranges::equal(arguments, signature.members, has_type);
  write(' ', is_implied ? type_of(id) : site.function_type, ' ');
  write_value(operand_at(operands, 0));

  write('(');
  size_t slot = kFirstParameterSlot;
  write_list(arguments, [&](Value argument) {
    write(type_of(argument));
    write_attributes(site.attributes, slot++);
    write(' ');
    write_value(argument);
  });
  if (inst.tail_kind() == TailKind::MustTail && is_in_vararg_function_) {
    write(arguments.empty() ? "..." : ", ...");
  }
  write(')');
  write_group_reference(site.attributes);
  write_bundles(site.bundles, slice(operands, 1 + arguments.size()));

  if (inst.opcode == Opcode::Call) return;
  const Operands labels = operands.last(std::min<size_t>(site.label_count, operands.size()));
  write("\n          to ", operand_at(labels, 0));
  if (inst.opcode == Opcode::Invoke) return write(" unwind ", operand_at(labels, 1));
  write(" [");
  write_list(slice(labels, 1));
  write(']');
}

void Printer::write_bundles(IndexListId bundles, Operands operands) {
  if (!bundles) return;
  const std::span<const uint32_t> tags_and_counts = module_.index_lists[bundles];
  for (size_t at = 0; at + 1 < tags_and_counts.size(); at += 2) {
    write(at == 0 ? " [ " : ", ");
    write_string(StringId(tags_and_counts[at]));
    write('(');
    write_list(slice(operands, 0, tags_and_counts[at + 1]));
    write(')');
    operands = slice(operands, tags_and_counts[at + 1]);
  }
  write(" ]");
}

void Printer::write_debug_record(const Inst& inst, Operands operands) {
  constexpr size_t kVariable = 0, kExpression = 1, kPlace = 2, kAssignmentEnd = 6;
  const auto kind = static_cast<DebugRecordKind>(inst.detail);
  const auto write_operand = [&](Value value) {
    if (value.is_metadata()) return write_value(value);
    write(value);
  };
  const auto write_leading = [&](size_t index) {
    write_operand(operand_at(operands, index));
    write(", ");
  };

  write("#dbg_", word_for(kDebugRecordNames, kind), '(');
  const size_t first_value = kind == DebugRecordKind::Assign ? kAssignmentEnd : kPlace + 1;
  if ((inst.flags & kArgumentList) != 0) {
    write("!DIArgList(");
    write_list(slice(operands, first_value));
    write("), ");
  } else if (kind != DebugRecordKind::Label) {
    write_leading(first_value);
  }
  write_leading(kVariable);
  if (kind != DebugRecordKind::Label) write_leading(kExpression);
  for (size_t index = kPlace + 1; index < first_value; ++index) write_leading(index);
  write_operand(operand_at(operands, kPlace));
  write(')');
}

}  // namespace dropforge::ir
