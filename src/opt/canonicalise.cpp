#include "opt/canonicalise.h"

#include <algorithm>

namespace dropforge::opt {
namespace {

constexpr uint32_t kMostSplitLeaves = 64, kDeepestSplit = 16;
constexpr int64_t kLopsidedWeights = 50;

class Canonicaliser {
 public:
  explicit Canonicaliser(Function& function)
      : function_(function), module_(function.module), body_(*function.body) {}

  void run() {
    if (!function_.facts.keeps_places) body_.places.clear();
    const size_t named = function_.facts.is_for_reading ? body_.argument_count() : 0;
    body_.names.resize(std::min(body_.names.size(), named));
    body_.spellings.clear();
    weights_kind_ = module_.strings.find("prof");
    const ir::Cfg& cfg = function_.cfg();
    for (const BlockId block : body_.blocks()) {
      const bool is_reachable = cfg.is_reachable(block);
      for (const InstId id : body_.insts(block)) {
        if (has_trait(body_[id].opcode, ir::kInert))
          body_.erase(id);
        else if (is_reachable)
          visit(id);
      }
    }
    function_.tidy_flow();
  }

 private:
  // Nothing can be put before the first two, and inline assembly may want an immediate.
  bool needs_its_constants(const Inst& inst) const {
    return inst.opcode == Opcode::Phi || inst.opcode == Opcode::LandingPad ||
           (info(inst.opcode).shape == ir::Shape::Call &&
            body_.operands(inst)[0].is_interned_constant());
  }

  void visit(InstId id) {
    if (!needs_its_constants(body_[id])) {
      for (size_t index = 0; index < body_.operands(id).size(); ++index) {
        const Value operand = body_.resolve(body_.operands(id)[index]);
        const Value expanded =
            operand.is_interned_constant() ? expand_address(id, operand) : operand;
        body_.operands(id)[index] = expanded;
      }
    }
    switch (body_[id].opcode) {
      case Opcode::GetElementPtr: return lower_address(id);
      case Opcode::Load:
      case Opcode::Store:
        body_.set_attachments(id, function_.facts.tbaa.stripped(body_.attachments(id)));
        return split_access(id);
      // Without `samesign`, two tests of one value are poison together, and so can be combined.
      case Opcode::ICmp: body_[id].flags = 0; return;
      case Opcode::Call: return visit_call(id);
      case Opcode::CondBr: return read_weights(id);
      default: return;
    }
  }

  // A constant address within a global becomes an offset like any other.
  Value expand_address(InstId before, Value value) {
    const ir::Constant constant = module_.constants[value.constant()];
    if (constant.kind != ir::ConstantKind::Expression || constant.opcode != Opcode::GetElementPtr)
      return value;
    const std::span<const Value> operands = constant.operands();
    const bool is_known = std::ranges::all_of(
        operands.subspan(1), [&](Value index) { return function_.number(index).has_value(); });
    if (!is_known || !operands[0].is_global() || !function_.layout.is_sized(constant.element_type))
      return value;
    return build_address(before, constant.element_type, operands);
  }

  // `operands` are the base and the indices, and do not point into the body.
  Value build_address(InstId before, TypeId element, std::span<const Value> operands) {
    Value address = operands[0];
    uint64_t offset = 0;
    for (size_t at = 1; at < operands.size(); ++at) {
      const std::optional<int64_t> known = function_.number(operands[at]);
      if (at > 1) {
        const TypeId outer =
            std::exchange(element, module_.types[element].member(known.value_or(0)));
        if (module_.types[outer].kind == ir::TypeKind::Struct) {
          offset += function_.layout.offset(outer, *known);
          continue;
        }
      }
      const uint64_t stride = function_.layout.size(element);
      if (known) {
        offset += stride * static_cast<uint64_t>(*known);
        continue;
      }
      Value index = operands[at];
      if (const uint32_t bits = module_.types[function_.type_of(index)].bits; bits != 64) {
        index =
            function_.insert(before, bits < 64 ? Opcode::SExt : Opcode::Trunc, ir::kI64, {index});
      }
      if (stride != 1)
        index = function_.insert(before, Opcode::Mul, ir::kI64,
                                 {index, module_.integer(ir::kI64, static_cast<int64_t>(stride))});
      address = function_.insert(before, Function::offset_record(function_.type_of(address)),
                                 {address, index});
    }
    return function_.insert_offset(before, address, static_cast<int64_t>(offset));
  }

  void lower_address(InstId id) {
    const TypeId element = body_[id].element_type();
    body_[id].detail = 0;
    if (module_.types[body_[id].type].is_vector() || !function_.layout.is_sized(element)) return;
    operands_.assign(body_.operands(id).begin(), body_.operands(id).end());
    body_.replace(id, build_address(id, element, operands_));
  }

  bool is_splittable(TypeId id) const {
    const ir::Type& type = module_.types[id];
    if (type.kind == ir::TypeKind::Vector)
      return type.count <= 2 && module_.types[type.element].is_float() &&
             type.element != ir::kX86Fp80;
    return type.is_aggregate() && type.member_count() <= Facts::kMostMembers &&
           function_.layout.is_sized(id) && function_.layout.leaf_count(id) <= kMostSplitLeaves &&
           function_.layout.nesting(id) <= kDeepestSplit;
  }

  // There, a pair of floats is usually a struct that the calling convention has disguised.
  bool is_in_slot(Value address) const {
    constexpr int kLongestChain = 8;
    for (int step = 0; step < kLongestChain && function_.is_offset(address) &&
                       function_.number(function_.operand(address, 1));
         ++step)
      address = function_.operand(address, 0);
    return function_.is(address, Opcode::Alloca);
  }

  void split_access(InstId id) {
    const Inst access = body_[id];
    const bool is_load = access.opcode == Opcode::Load;
    const TypeId type = function_.accessed_type(access);
    if (type.index <= ir::kPtr.index || access.flags != 0) return;
    if (function_.layout.is_sized(type) && function_.layout.size(type) == 0)
      return is_load ? body_.replace(id, module_.zero(type)) : body_.erase(id);
    if (!is_splittable(type)) return;

    const bool is_vector = module_.types[type].is_vector();
    if (is_vector && !is_in_slot(function_.address_of(access))) return;
    Value whole = is_load ? module_.poison(type) : access.words[0];
    for (uint32_t index = 0; index < module_.types[type].member_count(); ++index) {
      const TypeId member = module_.types[type].member(index);
      const Value address =
          function_.insert_offset(id, function_.address_of(access),
                                  static_cast<int64_t>(function_.layout.offset(type, index)));
      const Value lane = module_.integer(ir::kI64, index);
      Inst part{.opcode = access.opcode, .detail = kUnaligned};
      Inst select{.opcode = is_load ? Opcode::InsertValue : Opcode::ExtractValue,
                  .type = is_load ? type : member};
      if (!is_vector) select.set_extra(function_.facts.single_index(index).index);
      if (is_load) {
        part.type = member;
        const InstId loaded = function_.insert(id, part, {address});
        whole = is_vector ? function_.insert(id, Opcode::InsertElement, type, {whole, loaded, lane})
                          : function_.insert(id, select, {whole, loaded});
        split_access(loaded);
      } else {
        const Value stored =
            is_vector ? function_.insert(id, Opcode::ExtractElement, member, {whole, lane})
                      : function_.insert(id, select, {whole});
        split_access(function_.insert(id, part, {stored, address}));
      }
    }
    if (is_load) {
      body_.replace(id, whole);
    } else {
      body_.erase(id);
    }
  }

  void visit_call(InstId id) {
    const ir::Intrinsic intrinsic = function_.intrinsic(body_[id]);
    if (intrinsic != ir::Intrinsic::None && info(intrinsic).effect == ir::IntrinsicEffect::Marker)
      body_.erase(id);
  }

  // Without weights, a branch keeps what an earlier run of the optimiser has found.
  void read_weights(InstId id) {
    const ir::MetadataId node =
        weights_kind_ ? module_.metadata.find_attachment(body_.attachments(id), weights_kind_)
                      : ir::MetadataId();
    if (!node || module_.metadata[node].fields.size() < 3) return;
    const std::span<const ir::MetadataField> weights = module_.metadata[node].fields.last(2);
    const auto weight = [&](size_t index) {
      return static_cast<int64_t>(
          static_cast<uint32_t>(module_.integer_value(weights[index].constant()).value_or(0)));
    };
    const int64_t taken = weight(0);
    const int64_t other = weight(1);
    if (taken == other) return;
    const bool is_lopsided = std::max(taken, other) >= kLopsidedWeights * std::min(taken, other);
    const Likelihood likelihood = is_lopsided ? Likelihood::Likely : Likelihood::Plausible;
    body_[id].detail = static_cast<uint8_t>(taken > other ? likelihood : opposite(likelihood));
  }

  Function& function_;
  ir::Module& module_;
  ir::Body& body_;
  StringId weights_kind_;
  std::vector<Value> operands_;
};

}  // namespace

void canonicalise(Function& function) { Canonicaliser(function).run(); }

}  // namespace dropforge::opt
