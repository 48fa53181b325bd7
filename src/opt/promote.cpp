#include "opt/promote.h"

#include <algorithm>
#include <bit>

namespace dropforge::opt {
namespace {

constexpr uint64_t kLargestSlot = 1 << 16;
// Beyond this, copying piece by piece costs more than keeping the slot.
constexpr size_t kMostPiecesInBlockOperation = 24;
constexpr uint32_t kLongestBlockOperation = 256;
// Expanding a copy between two slots can change how the other is cut.
constexpr int kMostRounds = 4;

}  // namespace

void Promoter::note_use(InstId user, size_t index, Pointer pointer) {
  const Inst& inst = function_[user];
  Slot& slot = slots_[pointer.slot];
  std::optional<int64_t> size;
  TypeId type;
  if (Function::is_offset(inst)) {
    if (const auto step = function_.number(function_.operand(user, 1));
        step && fits_signed(*step, 32)) {
      pointers_[user] = {pointer.slot, pointer.offset + *step};
      return;
    }
  } else if (inst.flags == 0 &&
             (inst.opcode == Opcode::Load || (inst.opcode == Opcode::Store && index == 1))) {
    type = function_.accessed_type(inst);
    if (function_.layout.is_sized(type))
      size = static_cast<int64_t>(function_.layout.store_size(type));
  } else if (const ir::Intrinsic intrinsic = function_.intrinsic(inst);
             is_block_operation(intrinsic) &&
             function_.module.is_zero(function_.operand(user, 4))) {
    const Value source = function_.operand(user, 2);
    const bool is_within_one_slot =
        index == 1 && source.is_local() && pointers_[source.inst()].slot == pointer.slot;
    const bool is_unknown_fill = !is_block_copy(intrinsic) && !function_.number(source);
    if (!is_within_one_slot && !is_unknown_fill)
      size = function_.number(function_.operand(user, 3));
    if (size > kLongestBlockOperation) size.reset();
    slot.has_block_operations = true;
  }
  if (!size || *size <= 0 || pointer.offset < 0 || pointer.offset + *size > slot.size) {
    qualified_count_ -= std::exchange(slot.qualifies, false) ? 1 : 0;
    return;
  }
  found_.push_back({pointer.slot,
                    {user, static_cast<uint32_t>(pointer.offset),
                     static_cast<uint32_t>(pointer.offset + *size), type}});
}

bool Promoter::find_slots() {
  ir::Body& body = *function_.body;
  slots_.clear();
  for (const InstId id : body.insts(body.entry())) {
    if (body[id].opcode != Opcode::Alloca || body[id].flags != 0) continue;
    const std::optional<int64_t> count = function_.number(function_.operand(id, 0));
    const uint64_t size = function_.layout.size(body[id].element_type());
    if (!count || *count < 1 || static_cast<uint64_t>(*count) > kLargestSlot ||
        size > kLargestSlot || size * *count > kLargestSlot)
      continue;
    slots_.push_back({id, static_cast<uint32_t>(size * *count)});
  }
  if (slots_.empty()) return false;
  pointers_.assign(body.inst_limit(), {});
  for (uint32_t index = 0; index < slots_.size(); ++index)
    pointers_[slots_[index].alloca] = {index, 0};

  found_.clear();
  qualified_count_ = slots_.size();
  const auto visit = [&](InstId id) {
    const std::span<Value> operands = body.operands(id);
    for (size_t index = 0; index < operands.size(); ++index) {
      const Value operand = operands[index] = body.resolve(operands[index]);
      if (operand.is_local() && pointers_[operand.inst()].slot != kNone)
        note_use(id, index, pointers_[operand.inst()]);
    }
  };
  for (const BlockId block : function_.cfg().order()) {
    for (const InstId id : body.insts(block)) {
      if (body[id].opcode != Opcode::Phi) visit(id);
    }
    if (qualified_count_ == 0) return false;
  }
  // A phi can name an address that comes later.
  for (const BlockId block : function_.cfg().order()) function_.for_each_phi(block, visit);
  accesses_.build(slots_.size(), [&](auto add) {
    for (const auto& [slot, access] : found_) {
      if (slots_[slot].qualifies) add(slot, access);
    }
  });
  return true;
}

// Bytes that are only ever copied take the types of the fields that they belong to.
void Promoter::add_type_cuts(TypeId id, uint64_t offset, Piece range) {
  const ir::Type& type = function_.module.types[id];
  const uint64_t size = function_.layout.store_size(id);
  if (size == 0 || offset >= range.end || offset + size <= range.begin ||
      function_.layout.nesting(id) > 16)
    return;
  if (!type.is_aggregate()) {
    if (size >= 4 && converts_to_integer(id))
      typed_leaves_.push_back(
          {static_cast<uint32_t>(offset), static_cast<uint32_t>(offset + size), id});
    return;
  }
  const uint64_t first = type.kind == ir::TypeKind::Array && range.begin > offset
                             ? (range.begin - offset) / function_.layout.size(type.element)
                             : 0;
  for (uint64_t index = first;
       index < type.member_count() && offset + function_.layout.offset(id, index) < range.end;
       ++index) {
    add_type_cuts(type.member(index), offset + function_.layout.offset(id, index), range);
  }
}

std::span<const Promoter::Piece> Promoter::pieces_of(const Access& access) const {
  return {std::ranges::lower_bound(pieces_, access.begin, {}, &Piece::begin),
          std::ranges::lower_bound(pieces_, access.end, {}, &Piece::begin)};
}

// Fills `pieces_`. False if some access could not be made of them.
bool Promoter::cut(const Slot& slot, std::span<const Access> accesses) {
  pieces_.clear();
  const Access& model = accesses[0];
  if (model.type && std::ranges::all_of(accesses, [&](const Access& access) {
        return access.begin == model.begin && access.type == model.type;
      })) {
    pieces_.push_back({model.begin, model.end, model.type});
    return true;
  }

  cuts_.clear();
  for (const Access& access : accesses) cuts_.insert(cuts_.end(), {access.begin, access.end});
  std::ranges::sort(cuts_);
  cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());
  for (size_t at = 0; at + 1 < cuts_.size(); ++at)
    pieces_.push_back({cuts_[at], cuts_[at + 1], {}});
  std::vector<uint8_t> is_touched(pieces_.size());
  for (const Access& access : accesses) {
    const std::span<const Piece> covered = pieces_of(access);
    if (covered.size() > kMostPiecesInBlockOperation) return false;
    const auto first = static_cast<size_t>(covered.data() - pieces_.data());
    std::fill_n(is_touched.data() + first, covered.size(), 1);
    // Of two types, the one that is no integer is more likely to be computed with.
    if (TypeId& type = pieces_[first].type;
        covered.size() == 1 && access.type && (!type || function_.width(type) != 0)) {
      if (!type || converts_to_integer(access.type)) type = access.type;
      if (type == ir::kI1) type = ir::kI8;  // Other accesses may need the rest of its byte.
    }
  }

  const std::vector<Piece> coarse = std::exchange(pieces_, {});
  for (size_t at = 0; at < coarse.size(); ++at) {
    if (is_touched[at] == 0) continue;
    if (coarse[at].type) {
      pieces_.push_back(coarse[at]);
      continue;
    }
    typed_leaves_.clear();
    add_type_cuts(function_[slot.alloca].element_type(), 0, coarse[at]);
    auto leaf = typed_leaves_.begin();
    for (uint32_t begin = coarse[at].begin; begin < coarse[at].end; begin = pieces_.back().end) {
      while (leaf != typed_leaves_.end() && (leaf->begin < begin || leaf->end > coarse[at].end))
        ++leaf;
      const uint32_t room = (leaf != typed_leaves_.end() ? leaf->begin : coarse[at].end) - begin;
      const uint32_t size = std::min(8U, std::bit_floor(room));
      pieces_.push_back(room == 0 ? *leaf : Piece{begin, begin + size, integer_of_size(size)});
    }
  }

  return std::ranges::all_of(accesses, [&](const Access& access) {
    const std::span<const Piece> covered = pieces_of(access);
    if (covered.size() == 1 && covered[0].type == access.type) return true;
    return covered.size() <= kMostPiecesInBlockOperation &&
           (!access.type || converts_to_integer(access.type)) &&
           std::ranges::all_of(covered,
                               [&](const Piece& piece) { return converts_to_integer(piece.type); });
  });
}

void Promoter::promote(std::span<const Access> accesses) {
  steps_.clear();
  for (const Access& access : accesses) {
    const std::span<const Piece> covered = pieces_of(access);
    if (covered.size() == 1 && covered[0].type == access.type) {
      steps_.push_back({access.inst, static_cast<uint32_t>(covered.data() - pieces_.data())});
    } else if (function_[access.inst].opcode == Opcode::Load) {
      split_load(access);
    } else {
      split_store(access);
    }
  }
  steps_by_piece_.build(pieces_.size(), [&](auto add) {
    for (const Step& step : steps_) add(step.piece, step.inst);
  });
  for (size_t piece = 0; piece < pieces_.size(); ++piece) {
    ssa_.start_variable(pieces_[piece].type);
    ssa_.replace_accesses(steps_by_piece_[piece]);
  }
}

bool Promoter::run() {
  bool has_changed = false;
  ssa_.prepare();
  for (int round = 0; round < kMostRounds && find_slots(); ++round) {
    bool wants_another_round = false;
    for (size_t index = 0; index < slots_.size(); ++index) {
      const std::span<const Access> accesses = accesses_[index];
      if (accesses.empty()) continue;
      const auto is_gone = [&](const Access& access) { return !function_[access.inst].block; };
      if (slots_[index].has_block_operations && std::ranges::any_of(accesses, is_gone)) continue;
      if (!ssa_.is_affordable()) return has_changed;
      if (!cut(slots_[index], accesses)) continue;
      has_changed = true;
      if (slots_[index].has_block_operations) {
        for (const Access& access : accesses) {
          if (!access.type) expand_block_operation(access);
        }
        wants_another_round = true;
        continue;
      }
      // Another slot's address that was kept in this one may be free of it now.
      wants_another_round |= std::ranges::any_of(accesses, [&](const Access& access) {
        const Value stored =
            function_.is(access.inst, Opcode::Store) ? function_.operand(access.inst, 0) : Value();
        return stored.is_local() && pointers_.get(stored.inst()).slot != kNone;
      });
      promote(accesses);
    }
    if (!wants_another_round) break;
  }
  return has_changed;
}

}  // namespace dropforge::opt
