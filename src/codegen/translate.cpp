#include "codegen/translator.h"
#include "mir/division.h"
#include "mir/legalise.h"
#include "mir/list_operations.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

using ir::Opcode;

// For the opcodes that are one generic opcode with the same operands.
constexpr auto kGenericOpcode = [] {
  std::array<mir::Opcode, std::size(ir::kOpcodeInfo)> table{};
  constexpr std::pair<Opcode, mir::Opcode> kPairs[] = {
      {Opcode::Add, mir::G_ADD},       {Opcode::Sub, mir::G_SUB},
      {Opcode::Mul, mir::G_MUL},       {Opcode::UDiv, mir::G_UDIV},
      {Opcode::SDiv, mir::G_SDIV},     {Opcode::URem, mir::G_UREM},
      {Opcode::SRem, mir::G_SREM},     {Opcode::Shl, mir::G_SHL},
      {Opcode::LShr, mir::G_LSHR},     {Opcode::AShr, mir::G_ASHR},
      {Opcode::And, mir::G_AND},       {Opcode::Or, mir::G_OR},
      {Opcode::Xor, mir::G_XOR},       {Opcode::FNeg, mir::G_FNEG},
      {Opcode::FAdd, mir::G_FADD},     {Opcode::FSub, mir::G_FSUB},
      {Opcode::FMul, mir::G_FMUL},     {Opcode::FDiv, mir::G_FDIV},
      {Opcode::FRem, mir::G_FREM},     {Opcode::ICmp, mir::G_ICMP},
      {Opcode::FCmp, mir::G_FCMP},     {Opcode::FPTrunc, mir::G_FPTRUNC},
      {Opcode::FPExt, mir::G_FPEXT},   {Opcode::FPToUI, mir::G_FPTOUI},
      {Opcode::FPToSI, mir::G_FPTOSI}, {Opcode::UIToFP, mir::G_UITOFP},
      {Opcode::SIToFP, mir::G_SITOFP}, {Opcode::ExtractElement, mir::G_EXTRACT_VECTOR_ELT},
  };
  for (const auto& [from, to] : kPairs) table[static_cast<size_t>(from)] = to;
  return table;
}();

mir::Opcode generic_opcode(Opcode opcode) { return kGenericOpcode[static_cast<size_t>(opcode)]; }

uint8_t plain_flags(const ir::Inst& inst) {
  return inst.memory().is_volatile != 0 ? mir::kVolatile : 0;
}

// Calls `visit(InstId)` for each phi of the block.
template <typename Visit>
void for_each_phi(const ir::Body& body, ir::BlockId block, Visit visit) {
  for (ir::InstId id = body[block].first;; id = body[id].next) {
    if (body[id].opcode == Opcode::Phi) {
      visit(id);
    } else if (!has_trait(body[id].opcode, ir::kInert)) {
      return;
    }
  }
}

}  // namespace

void Translator::translate(ir::GlobalId function, const ir::Cfg& cfg,
                           const FunctionPolicy& policy) {
  function_ = &module_[function];
  body_ = function_->body.get();
  policy_ = policy;
  constant_depth_ = 0;
  has_dropped_edges_ = false;
  unwind_block_ = {};
  pads_.clear();
  if (values_.size() < body_->inst_limit()) values_.resize(body_->inst_limit());

  // A machine block has the number of its IR block.
  mir::Function& output = builder_.function();
  output.reset(context_.symbols, mir::SymbolId(function.index));
  output.blocks.resize(body_->block_limit());
  builder_.reset();
  builder_.start_block(mir::BlockId(body_->entry().index));
  translate_arguments();
  open_function();
  prepare_blocks(cfg);

  for (const ir::BlockId block : cfg.order()) {
    if (block != body_->entry()) builder_.start_block(mir::BlockId(block.index));
    translate_block(block);
  }
  builder_.finish();
  for (const ir::BlockId block : phi_blocks_) fill_phis(block);
  fill_landing_pads();

  // Nothing can branch to a block that is unreachable, so any address will do for it.
  for (const BlockAddress& address : context_.block_addresses(function)) {
    const bool exists =
        address.block.index < body_->block_limit() && cfg.is_reachable(address.block);
    output.labels.push_back(
        {address.symbol, mir::BlockId((exists ? address.block : body_->entry()).index)});
  }
  // Code behind a constant condition may name symbols that exist nowhere.
  if (has_dropped_edges_) output.remove_unreachable(builder_.machine().constraints, machine_graph_);
}

void Translator::prepare_blocks(const ir::Cfg& cfg) {
  constexpr uint32_t kNoPhis = kNoEdge - 1;
  first_edge_.assign(body_->block_limit(), kNoPhis);
  edges_.clear();
  phi_blocks_.clear();
  for (const ir::BlockId block : cfg.order()) {
    for_each_phi(*body_, block, [&](ir::InstId phi) {
      if (std::exchange(first_edge_[block], kNoEdge) == kNoPhis) phi_blocks_.push_back(block);
      for (const ir::Value input : body_->operands(phi)) {
        if (input.is_interned_constant()) {
          phi_constants_.set(input.constant(),
                             module_.is_undef_or_poison(input) ? mir::Value() : value(input));
        } else if (input.is_global()) {
          phi_globals_.set(input.global(), value(input));
        }
      }
    });
  }
  if (!phi_blocks_.empty()) incoming_.resize(body_->block_limit());
}

mir::BlockId Translator::edge_to(ir::BlockId target) {
  uint32_t& first = first_edge_[target];
  const mir::BlockId from = builder_.current_block();
  if (first == kNoEdge || (first < edges_.size() && edges_[first].from != from)) {
    edges_.push_back({from, block_, first});
    first = static_cast<uint32_t>(edges_.size() - 1);
  }
  return mir::BlockId(target.index);
}

void Translator::fill_phis(ir::BlockId block) {
  for_each_phi(*body_, block, [&](ir::InstId phi) {
    const std::span<const ir::Value> operands = body_->operands(phi);
    for (size_t at = 0; at < operands.size(); at += 2)
      incoming_[operands[at + 1].block()] = operands[at];
    inputs_.clear();
    for (uint32_t edge = first_edge_[block]; edge != kNoEdge; edge = edges_[edge].next) {
      const ir::Value input = incoming_[edges_[edge].origin];
      const mir::Value translated = input.is_interned_constant() ? phi_constants_[input.constant()]
                                    : input.is_global()          ? phi_globals_[input.global()]
                                                                 : value(input);
      inputs_.push_back({translated, edges_[edge].from});
    }
    builder_.set_incoming(values_[phi], inputs_);
  });
}

void Translator::mark_place(ir::InstId id, ir::MetadataId& current) {
  const Opcode opcode = (*body_)[id].opcode;
  const ir::MetadataId place = body_->places.get(id);
  if (!place || place == current || opcode == Opcode::Phi || opcode == Opcode::LandingPad ||
      has_trait(opcode, ir::kInert))
    return;
  current = place;
  builder_.append({.opcode = mir::SOURCE_PLACE, .immediate = static_cast<int32_t>(place.index)});
}

// One instruction on a huge type makes thousands, so a short file could ask for any amount of work.
inline void Translator::limit_growth() const {
  constexpr size_t kAlwaysAllowed = 1U << 22, kForEachInstruction = 256;
  if (builder_.size() > kAlwaysAllowed &&
      builder_.size() - kAlwaysAllowed > kForEachInstruction * body_->inst_limit()) [[unlikely]] {
    unsupported("a function that expands to more than four million machine instructions");
  }
}

// The common cases are here, with the builder's fast path inlined into each.
void Translator::translate_block(ir::BlockId block) {
  block_ = block;
  block_has_ended_ = false;
  slot_contents_.forget_all();
  const ir::Body& body = *body_;
  const bool marks_places = context_.settings.writes_lines;
  ir::MetadataId place;
  for (ir::InstId id = body[block].first; id; id = body[id].next) {
    const ir::Inst& inst = body[id];
    if (marks_places) [[unlikely]] {
      mark_place(id, place);
    }
    const auto operand = [&](size_t index) { return value(inst.words[index]); };
    switch (inst.opcode) {
      case Opcode::Load:
        if (inst.flags == 0 && inst.type.index <= ir::kPtr.index) [[likely]] {
          const mir::Type type = context_.machine_type(inst.type);
          const mir::Value address = operand(0);
          mir::Value content =
              address.is_slot() ? slot_contents_.find(address.slot(), type) : mir::Value();
          if (!content) content = builder_.load(type, address);
          if (address.is_slot()) slot_contents_.remember(address.slot(), type, content);
          values_[id] = content;
          continue;
        }
        break;
      case Opcode::Store:
        if (inst.flags == 0) [[likely]] {
          if (const mir::Value stored = operand(0); !stored.is_parts()) [[likely]] {
            const mir::Value address = operand(1);
            builder_.store(stored, address);
            if (address.is_slot()) {
              slot_contents_.remember(address.slot(), builder_.type_of(stored), stored);
            } else {
              slot_contents_.forget_all();
            }
            continue;
          }
        }
        break;
      case Opcode::Call:
        values_[id] = translate_call(inst);
        limit_growth();
        if (block_has_ended_) return;
        continue;
      case Opcode::Invoke: return translate_invoke(id);
      case Opcode::GetElementPtr:
        values_[id] = translate_address(inst.type, inst.element_type(), body.operands(inst));
        continue;
      case Opcode::Alloca: values_[id] = translate_alloca(inst); continue;
      case Opcode::Br: builder_.jump(edge_to(inst.words[0].block())); continue;
      case Opcode::CondBr: {
        const mir::Value condition = operand(0);
        if (condition.is_immediate()) [[unlikely]] {
          builder_.jump(edge_to(inst.words[condition.immediate_value() != 0 ? 1 : 2].block()));
          has_dropped_edges_ = true;
          continue;
        }
        builder_.branch(condition, edge_to(inst.words[1].block()), edge_to(inst.words[2].block()),
                        static_cast<mir::Likelihood>(inst.detail));
        continue;
      }
      case Opcode::UDiv:
      case Opcode::SDiv:
      case Opcode::URem:
      case Opcode::SRem: {
        const mir::Value dividend = operand(0);
        values_[id] =
            mir::build_division(builder_, generic_opcode(inst.opcode), dividend, operand(1));
        continue;
      }
      case Opcode::DebugRecord:
      case Opcode::Comment: continue;
      default:
        if (const mir::Opcode opcode = generic_opcode(inst.opcode); opcode != mir::ERASED) {
          const mir::Value a = operand(0);
          const mir::Value b = info(inst.opcode).operand_count == 2 ? operand(1) : mir::Value();
          values_[id] =
              builder_.build({opcode, context_.machine_type(inst.type), a, b, {}, inst.detail})
                  .first;
          if (values_[id].is_parts()) limit_growth();
          continue;
        }
    }
    if (has_trait(inst.opcode, ir::kEffects | ir::kMayTrap)) slot_contents_.forget_all();
    values_[id] = translate_rare(inst);
    limit_growth();
  }
}

mir::Value Translator::translate_rare(const ir::Inst& inst) {
  const std::span<const ir::Value> operands = body_->operands(inst);
  if (info(inst.opcode).shape == ir::Shape::Cast) {
    return translate_arithmetic(inst.opcode, context_.machine_type(inst.type), value(operands[0]),
                                {});
  }
  switch (inst.opcode) {
    case Opcode::Load:
      if (inst.ordering() != Ordering::NotAtomic) return translate_atomic(inst);
      return load(inst.type, value(operands[0]), plain_flags(inst));
    case Opcode::Store: {
      if (inst.ordering() != Ordering::NotAtomic) return translate_atomic(inst);
      const mir::Value stored = value(operands[0]);
      store(type_of(operands[0]), stored, value(operands[1]), plain_flags(inst));
      return {};
    }
    case Opcode::Fence:
    case Opcode::CmpXchg:
    case Opcode::AtomicRMW: return translate_atomic(inst);
    case Opcode::Phi:
      return make_leaves(inst.type, [&](mir::Type type, int32_t) { return builder_.phi(type); });
    case Opcode::VAArg:
      return builder_.convert(mir::G_VAARG, context_.machine_type(inst.type), value(operands[0]));
    case Opcode::Freeze: return value(operands[0]);
    case Opcode::Select:
    case Opcode::InsertElement: {
      const std::array sources{value(operands[0]), value(operands[1]), value(operands[2])};
      if (inst.opcode == Opcode::Select) return builder_.select(sources[0], sources[1], sources[2]);
      return builder_.op(mir::G_INSERT_VECTOR_ELT, sources[0], sources[1], sources[2]);
    }
    case Opcode::ExtractValue:
    case Opcode::InsertValue: return translate_member(inst);
    case Opcode::ShuffleVector: return translate_shuffle(inst);
    case Opcode::RetVoid: translate_return({}); return {};
    case Opcode::Ret: translate_return(operands[0]); return {};
    case Opcode::LandingPad: return translate_landing_pad(inst);
    case Opcode::Resume: translate_resume(inst); return {};
    case Opcode::CallBr: return translate_call(inst);
    case Opcode::Switch: translate_switch(inst); return {};
    case Opcode::Unreachable: builder_.append({mir::UNREACHABLE}); return {};
    case Opcode::IndirectBr: {
      const mir::Value address = value(operands[0]);
      targets_.clear();
      for (const ir::Value target : operands.subspan(1))
        targets_.push_back({edge_to(target.block())});
      builder_.append({.opcode = mir::G_BRINDIRECT, .operands = {{{}, address}}}, targets_);
      return {};
    }
    default: unsupported(concat("the ", name_of(inst.opcode), " instruction"));
  }
}

// Shared by instructions and constant expressions.
mir::Value Translator::translate_arithmetic(Opcode opcode, mir::Type type, mir::Value a,
                                            mir::Value b) {
  switch (opcode) {
    case Opcode::SExt: return builder_.resize(a, type, mir::Extend::Sign);
    case Opcode::ZExt:
    case Opcode::Trunc:
    case Opcode::PtrToInt:
    case Opcode::PtrToAddr:
    case Opcode::IntToPtr: return builder_.resize(a, type, mir::Extend::Zero);
    case Opcode::BitCast:
    case Opcode::AddrSpaceCast: return builder_.bitcast(a, type);
    default:
      if (generic_opcode(opcode) == mir::ERASED || info(opcode).shape == ir::Shape::Compare) {
        unsupported(concat("the constant expression ", name_of(opcode)));
      }
      return builder_.build({generic_opcode(opcode), type, a, b}).first;
  }
}

mir::Value Translator::translate_alloca(const ir::Inst& inst) {
  if (inst.flags != 0) unsupported("inalloca and swifterror");
  const uint64_t size = layout_.size(inst.element_type());
  const uint64_t alignment =
      inst.align() ? inst.align().bytes() : layout_.preferred_alignment(inst.element_type());
  const mir::Value count = builder_.resize(value(inst.words[0]), mir::kI64, mir::Extend::Zero);
  if (const auto known = builder_.integer_value(count); known && block_ == body_->entry()) {
    uint64_t total = 0;
    if (__builtin_mul_overflow(size, static_cast<uint64_t>(*known), &total)) total = UINT64_MAX;
    return builder_.function().add_slot(total, alignment);
  }
  if (alignment > (1U << 30)) unsupported("an alloca aligned to more than 1 GiB");
  const mir::Value bytes =
      size == 1 ? count : builder_.op(mir::G_MUL, count, static_cast<int64_t>(size));
  return builder_
      .build({.opcode = mir::G_DYN_STACKALLOC,
              .type = mir::kPointer,
              .a = bytes,
              .immediate = static_cast<int32_t>(alignment)})
      .first;
}

mir::Value Translator::translate_address(ir::TypeId result, ir::TypeId element,
                                         std::span<const ir::Value> operands) {
  const mir::Type type = context_.machine_type(result);
  const auto in_each_lane = [&](mir::Value scalar) {
    return type.is_vector() && !builder_.type_of(scalar).is_vector() ? builder_.splat(type, scalar)
                                                                     : scalar;
  };
  mir::Value address = in_each_lane(value(operands[0]));
  uint64_t offset = 0;
  for (size_t at = 1; at < operands.size(); ++at) {
    mir::Value index = value(operands[at]);
    if (at > 1) {
      const ir::Type& outer = module_.types[element];
      if (outer.kind == ir::TypeKind::Struct) {
        const auto field = static_cast<uint64_t>(
            *builder_.integer_value(index.is_parts() ? builder_.part(index, 0) : index));
        offset += layout_.offset(element, field);
        element = outer.members[field];
        continue;
      }
      element = outer.element;
    }
    if (!layout_.is_sized(element)) unsupported("getelementptr over a scalable type");
    const uint64_t stride = layout_.size(element);
    if (const auto known = builder_.integer_value(index)) {
      offset += stride * static_cast<uint64_t>(*known);
      continue;
    }
    index = in_each_lane(
        builder_.resize(index, builder_.type_of(index).with_scalar(mir::kI64), mir::Extend::Sign));
    if (stride != 1) {
      index = std::has_single_bit(stride)
                  ? builder_.op(mir::G_SHL, index, std::countr_zero(stride))
                  : builder_.op(mir::G_MUL, index, static_cast<int64_t>(stride));
    }
    address = builder_.op(type.is_vector() ? mir::G_ADD : mir::G_PTR_ADD, address, index);
  }
  if (type.is_vector()) return builder_.op(mir::G_ADD, address, static_cast<int64_t>(offset));
  return builder_.offset_address(address, static_cast<int64_t>(offset));
}

mir::Value Translator::load(ir::TypeId type, mir::Value address, uint8_t flags) {
  return make_leaves(type, [&](mir::Type leaf, int32_t offset) {
    return builder_.load(leaf, address, offset, flags);
  });
}

void Translator::store(ir::TypeId type, mir::Value stored, mir::Value address, uint8_t flags) {
  size_t index = 0;
  for_each_leaf(type, 0, [&](ir::TypeId, uint64_t offset) {
    builder_.store(leaf(stored, index++), address, static_cast<int32_t>(offset), flags);
  });
}

mir::Value Translator::translate_atomic(const ir::Inst& inst) {
  const std::span<const ir::Value> operands = body_->operands(inst);
  const ir::MemoryFlags memory = inst.memory();
  mir::Operation operation{.detail = static_cast<uint8_t>(plain_flags(inst) | memory.ordering)};
  if (memory.scope != 0 &&
      module_.strings[module_.sync_scopes[memory.scope - 1]] == "singlethread") {
    operation.detail |= mir::kSingleThread;
  }
  if (inst.opcode == Opcode::Fence) {
    operation.opcode = mir::G_FENCE;
    return builder_.build(operation).first;
  }

  const ir::TypeId accessed = inst.opcode == Opcode::Load    ? inst.type
                              : inst.opcode == Opcode::Store ? type_of(operands[0])
                                                             : type_of(operands[1]);
  if (inst.align() && inst.align().bytes() < layout_.store_size(accessed))
    operation.detail |= mir::kInLibrary;
  if (inst.opcode != Opcode::Store) operation.type = context_.machine_type(accessed);
  operation.a = value(operands[0]);
  if (operands.size() > 1) operation.b = value(operands[1]);
  switch (inst.opcode) {
    case Opcode::Load: operation.opcode = mir::G_LOAD; break;
    case Opcode::Store: operation.opcode = mir::G_STORE; break;
    case Opcode::AtomicRMW:
      operation.opcode = static_cast<mir::Opcode>(mir::G_ATOMICRMW_XCHG + memory.variant);
      break;
    default:
      operation.opcode = mir::G_ATOMIC_CMPXCHG_WITH_SUCCESS;
      operation.c = value(operands[2]);
      operation.second_type = mir::kI1;
      // One ordering has to cover both outcomes.
      if (inst.failure_ordering() > Ordering::Monotonic) {
        operation.detail =
            (operation.detail & ~mir::kOrderingMask) | static_cast<uint8_t>(Ordering::SeqCst);
      }
  }
  const mir::Results results = mir::build_atomic(builder_, operation);
  return results.second ? builder_.join(mir::kAggregate, {{results.first, results.second}})
                        : results.first;
}

mir::Value Translator::join_leaves(size_t start) {
  const mir::Value whole = builder_.join(mir::kAggregate, std::span(leaves_).subspan(start));
  leaves_.resize(start);
  return whole;
}

mir::Value Translator::translate_member(const ir::Inst& inst) {
  const mir::Value whole = value(inst.words[0]);
  ir::TypeId member = type_of(inst.words[0]);
  size_t first = 0;
  for (const uint32_t index : module_.index_lists[inst.indices()]) {
    const ir::Type& outer = module_.types[member];
    member = outer.member(index);
    if (outer.kind == ir::TypeKind::Array) {
      first += size_t{index} * layout_.leaf_count(member);
    } else {
      for (const ir::TypeId before : outer.members.first(index))
        first += layout_.leaf_count(before);
    }
  }
  if (inst.opcode == Opcode::ExtractValue) {
    return make_leaves(member, [&](mir::Type, int32_t) { return builder_.part(whole, first++); });
  }
  const mir::Value inserted = value(inst.words[1]);
  const size_t start = leaves_.size();
  for (size_t index = 0; index < builder_.part_count(whole); ++index) {
    const bool is_replaced = index - first < layout_.leaf_count(member);
    leaves_.push_back(is_replaced ? leaf(inserted, index - first) : builder_.part(whole, index));
  }
  return join_leaves(start);
}

mir::Value Translator::translate_shuffle(const ir::Inst& inst) {
  const std::array sources{value(inst.words[0]), value(inst.words[1])};
  const ir::Constant& mask = *module_.constant_record(inst.words[2]);
  std::vector<int32_t> indices(context_.machine_type(inst.type).lanes(),
                               mask.kind == ir::ConstantKind::Zero ? 0 : -1);
  for (size_t lane = 0; mask.has_operands() && lane < indices.size(); ++lane) {
    const auto index =
        static_cast<int32_t>(module_.integer_value(mask.operands()[lane]).value_or(-1));
    const size_t source = index < static_cast<int32_t>(builder_.part_count(sources[0])) ? 0 : 1;
    if (!module_.is_undef_or_poison(inst.words[source])) indices[lane] = index;
  }
  return mir::shuffle(builder_, sources, indices);
}

}  // namespace dropforge::codegen
