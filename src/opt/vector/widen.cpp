#include "opt/vector/widen.h"

#include <map>

#include "opt/fold.h"

namespace dropforge::opt {
namespace {

using ir::Intrinsic;

class Widener {
 public:
  Widener(Function& function, const VectorPlan& plan, const VectorLoop& loop)
      : function_(function),
        module_(function.module),
        plan_(plan),
        loop_(loop),
        outside_(function.terminator(loop.before)),
        inside_(function.terminator(loop.body)) {}

  Progress run(const Progress& start, Value end) {
    start_ = start.iterations;
    index_ = add_phi(start.iterations);
    for (size_t at = 0; at < plan_.reductions.size(); ++at) {
      const Reduction& reduction = plan_.reductions[at];
      vectors_[Value(reduction.phi).bits()] = add_phi(first_lanes(reduction, start.results[at]));
    }
    for (const InstId id : plan_.needed) {
      if (vectors_.contains(Value(id).bits())) continue;
      const InstId last = function_[inside_].previous;
      vectors_[Value(id).bits()] = widen(id);
      for (InstId made = function_[last].next; made != inside_; made = function_[made].next)
        function_.copy_place(*function_.body, id, made);
    }

    const Value next =
        function_.insert(inside_, Opcode::Add, ir::kI64, {index_, number(loop_.lanes)});
    function_.add_incoming(index_, next, loop_.body);
    for (const auto& [phi, step] : advances_) {
      const Value advanced =
          function_.insert(inside_, Opcode::Add, function_[phi].type, {phi, step});
      function_.add_incoming(phi, advanced, loop_.body);
    }
    function_.set_branch(loop_.body, function_.insert_compare(inside_, Predicate::Ne, next, end),
                         loop_.body, loop_.after);

    Progress reached{end};
    for (const Reduction& reduction : plan_.reductions) {
      function_.add_incoming(vector_of(reduction.phi).inst(), vector_of(reduction.next),
                             loop_.body);
      reached.results.push_back(reduce(reduction));
    }
    return reached;
  }

 private:
  Value number(int64_t number) const { return module_.integer(ir::kI64, number); }
  TypeId widened(TypeId lane) const { return module_.types.vector(lane, loop_.lanes); }

  InstId add_phi(Value start) {
    const InstId phi = function_.insert_phi(loop_.body, function_.type_of(start));
    function_.add_incoming(phi, start, loop_.before);
    return phi;
  }

  template <typename Lane>
  Value constant(TypeId lane, Lane lane_at) const {
    std::vector<Value> lanes(loop_.lanes);
    for (uint32_t at = 0; at < loop_.lanes; ++at) lanes[at] = lane_at(at);
    return module_.aggregate(widened(lane), lanes);
  }

  Value with_lane(InstId position, Value vector, Value scalar, uint32_t lane) {
    return function_.insert(position, Opcode::InsertElement, function_.type_of(vector),
                            {vector, scalar, number(lane)});
  }
  template <typename Index>
  Value shuffled(InstId position, Value vector, Index index_at) {
    const TypeId type = function_.type_of(vector);
    const Value indices =
        constant(ir::kI32, [&](uint32_t at) { return module_.integer(ir::kI32, index_at(at)); });
    return function_.insert(position, Opcode::ShuffleVector, type,
                            {vector, module_.poison(type), indices});
  }
  Value reversed(Value vector) {
    return shuffled(inside_, vector, [&](uint32_t at) { return loop_.lanes - 1 - at; });
  }
  Value splat(InstId position, Value scalar) {
    const TypeId lane = function_.type_of(scalar);
    if (!scalar.is_local()) return constant(lane, [&](uint32_t) { return scalar; });
    const Value first = with_lane(position, module_.poison(widened(lane)), scalar, 0);
    return shuffled(position, first, [](uint32_t) { return 0; });
  }

  // What has no vector yet does not change in the loop.
  Value vector_of(Value scalar) {
    scalar = function_.body->resolve(scalar);
    Value& vector = vectors_[scalar.bits()];
    if (!vector) vector = splat(outside_, scalar);
    return vector;
  }

  Value call(InstId position, Intrinsic intrinsic, std::span<const TypeId> overloads, TypeId result,
             std::vector<Value> arguments, uint16_t flags = 0) {
    std::vector<TypeId> parameters;
    parameters.reserve(arguments.size());
    for (const Value argument : arguments) parameters.push_back(function_.type_of(argument));
    const Library::Callee callee =
        function_.facts.declare(intrinsic, overloads, result, parameters);
    const Inst inst = Function::call_record(callee.site, result, flags);
    arguments.insert(arguments.begin(), callee.function);
    const InstId id = function_.body->create(inst, arguments);
    function_.body->insert_before(position, id);
    return id;
  }

  // The result so far goes in one lane, unless having it in all does no harm.
  Value first_lanes(const Reduction& reduction, Value start) {
    const TypeId type = function_.type_of(start);
    Value neutral;
    switch (reduction.reduce) {
      case Intrinsic::VectorReduceAdd:
      case Intrinsic::VectorReduceXor: neutral = module_.zero(type); break;
      case Intrinsic::VectorReduceMul: neutral = module_.integer(type, 1); break;
      case Intrinsic::VectorReduceFadd: neutral = make_real(module_, type, -0.0); break;
      case Intrinsic::VectorReduceFmul: neutral = make_real(module_, type, 1); break;
      default: return splat(outside_, start);
    }
    neutrals_[reduction.phi.index] = neutral;
    return with_lane(outside_, splat(outside_, neutral), start, 0);
  }

  Value reduce(const Reduction& reduction) {
    const TypeId type = function_[reduction.phi].type;
    std::vector<Value> arguments{vector_of(reduction.next)};
    const bool takes_start = reduction.reduce == Intrinsic::VectorReduceFadd ||
                             reduction.reduce == Intrinsic::VectorReduceFmul;
    if (takes_start) arguments.insert(arguments.begin(), neutrals_[reduction.phi.index]);
    return call(function_.terminator(loop_.after), reduction.reduce, {{widened(type)}}, type,
                arguments, takes_start ? ir::kReassociate : 0);
  }

  // Selects, and not `and` and `or`: a lane that is off may hold poison.
  Value mask_of_edge(BlockId from, BlockId to) {
    const Inst last = function_[function_.terminator(from)];
    const Value reaches = mask_of(from);
    if (last.opcode == Opcode::Br || last.words[1] == last.words[2]) return reaches;
    const TypeId type = widened(ir::kI1);
    Value taken = vector_of(last.words[0]);
    if (last.words[2] == Value(to))
      taken = function_.insert(inside_, Opcode::Xor, type, {taken, all_on()});
    if (reaches == all_on()) return taken;
    return function_.insert(inside_, Opcode::Select, type, {reaches, taken, module_.zero(type)});
  }
  Value mask_of(BlockId id) {
    const VectorPlan::Block& block = plan_.block(id);
    if (!block.is_conditional) return all_on();
    if (const auto known = masks_.find(id.index); known != masks_.end()) return known->second;
    Value mask;
    for (const BlockId from : block.predecessors) {
      const Value edge = mask_of_edge(from, id);
      mask = mask ? function_.insert(inside_, Opcode::Or, widened(ir::kI1), {mask, edge}) : edge;
    }
    return masks_[id.index] = mask;
  }
  Value all_on() { return vector_of(module_.integer(ir::kI1, 1)); }

  Value widen_merge(InstId phi) {
    const BlockId home = function_[phi].block;
    Value merged;
    for (const BlockId from : plan_.block(home).predecessors) {
      const Value input = vector_of(function_.incoming(phi, from));
      merged = !merged ? input
                       : function_.insert(inside_, Opcode::Select, function_.type_of(input),
                                          {mask_of_edge(from, home), input, merged});
    }
    return merged;
  }

  Value widen_counter(const Counter& counter) {
    const bool is_address = function_[counter.phi].type == ir::kPtr;
    const TypeId lane = is_address ? ir::kI64 : function_[counter.phi].type;
    const TypeId type = widened(lane);
    Value first = insert_counter_value(function_, outside_, counter, start_);
    if (is_address) first = function_.insert(outside_, Opcode::PtrToInt, lane, {first});
    const auto steps = [&](auto count_at) -> Value {
      const std::optional<int64_t> step = function_.number(counter.step);
      const Value counts = constant(lane, [&](uint32_t at) {
        return module_.integer(
            lane, static_cast<int64_t>(static_cast<uint64_t>(step.value_or(1)) * count_at(at)));
      });
      return step
                 ? counts
                 : function_.insert(outside_, Opcode::Mul, type, {vector_of(counter.step), counts});
    };
    const Value spread = steps([](uint32_t at) { return at; });
    const InstId phi =
        add_phi(function_.insert(outside_, Opcode::Add, type, {splat(outside_, first), spread}));
    advances_.emplace_back(phi, steps([&](uint32_t) { return loop_.lanes; }));
    return is_address ? function_.insert(inside_, Opcode::IntToPtr, widened(ir::kPtr), {phi}) : phi;
  }

  Value address_of(const Access& access, uint32_t lane) {
    Value& base = addresses_[access.address.bits()];
    const auto offset = [&](Value from, Value by) -> Value {
      return function_.insert(inside_, Function::offset_record(ir::kPtr), {from, by});
    };
    const Value step = access.recurrence.step;
    if (!base)
      base = offset(access.recurrence.start,
                    function_.insert(inside_, Opcode::Mul, ir::kI64, {index_, step}));
    const Value across = function_.insert(outside_, Opcode::Mul, ir::kI64, {step, number(lane)});
    return offset(offset(base, across), number(access.offset));
  }

  Value widen_access(InstId id) {
    const Access& access = plan_.access(id);
    Inst inst = function_[id];
    const Value stored = access.is_store ? vector_of(inst.words[0]) : Value();
    const TypeId lane = function_.accessed_type(inst);
    const TypeId type = widened(lane);
    inst.words[2] = {};  // Its metadata speaks of one lane.
    if (!inst.align()) inst.detail = ir::Align::of(function_.layout.alignment(lane)).code;
    // Its alignment need only be true in the iterations where it ran.
    if (plan_.block(inst.block).is_conditional) inst.detail = kUnaligned;
    const auto transfer = [&](Value value, uint32_t first) -> Value {
      const Value address = address_of(access, first);
      return access.is_store ? function_.insert(inside_, inst, {value, address})
                             : function_.insert(inside_, inst, {address});
    };
    if (access.step == 0) return splat(inside_, transfer({}, 0));
    if (!access.is_contiguous()) {
      Value loaded = module_.poison(type);
      for (uint32_t at = 0; at < loop_.lanes; ++at) {
        if (access.is_store) {
          transfer(function_.insert(inside_, Opcode::ExtractElement, lane, {stored, number(at)}),
                   at);
        } else {
          loaded = with_lane(inside_, loaded, transfer({}, at), at);
        }
      }
      return loaded;
    }
    if (access.is_conditional) {
      const Value mask = mask_of(inst.block);
      const Value address = address_of(access, 0);
      const std::array overloads{type, ir::kPtr};
      return access.is_store ? call(inside_, Intrinsic::MaskedStore, overloads, ir::kVoid,
                                    {stored, address, mask})
                             : call(inside_, Intrinsic::MaskedLoad, overloads, type,
                                    {address, mask, module_.zero(type)});
    }
    if (!access.is_store) inst.type = type;
    if (access.step == access.size) return transfer(stored, 0);
    return access.is_store ? transfer(reversed(stored), loop_.lanes - 1)
                           : reversed(transfer({}, loop_.lanes - 1));
  }

  Value widen(InstId id) {
    Inst inst = function_[id];
    if (Function::is_access(inst)) return widen_access(id);
    if (inst.opcode == Opcode::Phi) {
      if (inst.block != plan_.loop.header) return widen_merge(id);
      return widen_counter(*std::ranges::find(plan_.counters, id, &Counter::phi));
    }
    const bool is_call = inst.opcode == Opcode::Call;
    std::vector<Value> operands;
    for (size_t at = is_call ? 1 : 0; at < function_.body->operands(id).size(); ++at) {
      const Value operand = function_.operand(id, at);
      // llvm.abs may be told that its operand is not the least integer; this withdraws that.
      const bool is_flag = function_.intrinsic(inst) == Intrinsic::Abs && at == 2;
      operands.push_back(is_flag ? module_.zero(ir::kI1) : vector_of(operand));
    }
    // Sums in another order may wrap, and lanes that are off may hold anything.
    const bool is_float = module_.types[inst.type].is_float();
    inst.flags &= is_float ? ir::kContract | ir::kReassociate : 0;
    if (ir::info(inst.opcode).shape == ir::Shape::Cast) inst.flags = 0;
    const Intrinsic intrinsic = function_.intrinsic(inst);
    inst.type = widened(inst.type);
    if (is_call) return call(inside_, intrinsic, {{inst.type}}, inst.type, operands, inst.flags);
    const InstId made = function_.body->create(inst, operands);
    function_.body->insert_before(inside_, made);
    return made;
  }

  Function& function_;
  ir::Module& module_;
  const VectorPlan& plan_;
  const VectorLoop& loop_;
  InstId outside_;  ///< What does not change goes before this, and the rest before the next.
  InstId inside_;
  Value start_;
  InstId index_;
  std::map<uint32_t, Value> vectors_;
  std::map<uint32_t, Value> addresses_;
  std::map<uint32_t, Value> masks_;
  std::map<uint32_t, Value> neutrals_;
  std::vector<std::pair<InstId, Value>> advances_;
};

}  // namespace

Value insert_counter_value(Function& function, InstId position, const Counter& counter,
                           Value iterations) {
  const TypeId type = function.type_of(function.body->resolve(counter.step));
  if (type != ir::kI64) iterations = function.insert(position, Opcode::Trunc, type, {iterations});
  const Value distance = function.insert(position, Opcode::Mul, type, {iterations, counter.step});
  const Inst sum = function[counter.phi].type == ir::kPtr
                       ? Function::offset_record(ir::kPtr)
                       : Inst{.opcode = Opcode::Add, .type = type};
  return function.insert(position, sum, {counter.start, distance});
}

Progress widen(Function& function, const VectorPlan& plan, const VectorLoop& loop,
               const Progress& start, Value end) {
  return Widener(function, plan, loop).run(start, end);
}

}  // namespace dropforge::opt
