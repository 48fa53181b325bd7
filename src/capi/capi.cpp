// The C interface. It checks every number that it is given, and lets no exception out.
#include <algorithm>
#include <bit>
#include <deque>
#include <memory>

#include "driver/application.h"
#include "driver/llvm_backend.h"
#include "dropforge/dropforge.h"
#include "ir/builder.h"
#include "ir/keywords.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/text.h"

using namespace dropforge;
using ir::Opcode;
using ir::TypeId;
using ir::Value;

struct DropforgeModule {
  /// What building keeps from call to call, and must forget when the code is replaced.
  struct Tools {
    explicit Tools(ir::Module& code) : rules(code), builder(code, rules) {}
    ir::TypeRules rules;
    ir::Builder builder;
    std::vector<Value> operands;
  };

  ir::Module code;
  std::unique_ptr<Tools> tools = std::make_unique<Tools>(code);
  ir::Builder::Position position;
  std::string error;
  std::string output;
  std::deque<jit::Engine> engines;
  bool is_compiled = false;
};

namespace {

void require(bool holds, std::string_view message) {
  if (!holds) ir::type_error(std::string(message));
}

template <typename Result, typename Action>
Result guarded(DropforgeModule* module, Result failure, Action action) {
  try {
    if (module->error.empty()) return action();
  } catch (const std::exception& error) {
    module->error = error.what();
  }
  return failure;
}

template <typename Action>
uint32_t edit(DropforgeModule* module, Action action) {
  module->is_compiled = false;
  return guarded(module, DROPFORGE_NONE, action);
}

TypeId type_at(const DropforgeModule* module, DropforgeType type) {
  require(type < module->code.types.size(), "no such type");
  return TypeId(type);
}

std::vector<TypeId> types_at(const DropforgeModule* module, const DropforgeType* list,
                             size_t count) {
  std::vector<TypeId> types(count);
  for (size_t index = 0; index < count; ++index) types[index] = type_at(module, list[index]);
  return types;
}

const ir::Body& current_body(const DropforgeModule* module) {
  require(static_cast<bool>(module->position.block), "the builder is not in a block");
  return *module->code[module->position.function].body;
}

Value value_at(const DropforgeModule* module, DropforgeValue number) {
  const Value value = Value::from_bits(number);
  bool exists = value.is_small_int() && value.small_int_type().index < Value::kSmallIntTypes;
  if (value.is_local()) exists = value.inst().index < current_body(module).inst_limit();
  if (value.is_block()) exists = value.block().index < current_body(module).block_limit();
  if (value.is_global()) exists = value.global().index < module->code.global_limit();
  if (value.is_interned_constant()) exists = value.constant().index < module->code.constants.size();
  require(exists, "no such value");
  return value;
}

ir::GlobalId function_at(const DropforgeModule* module, DropforgeValue number) {
  const Value value = value_at(module, number);
  require(value.is_global() && module->code[value.global()].is_function(), "no such function");
  return value.global();
}

size_t index_of(std::span<const std::string_view> names, std::string_view name, size_t first = 0) {
  for (size_t index = first; index < names.size(); ++index) {
    if (equal_bytes(names[index], name)) return index;
  }
  ir::type_error(concat("unknown name '", name, "'"));
}

constexpr uint8_t short_hash(std::string_view name) {
  return name.empty() ? 0 : name.front() * 31 + name.back() * 7 + name.size();
}

/// Where the search for an opcode starts: at the first whose name has that hash.
constexpr auto kFirstWithHash = [] {
  std::array<uint8_t, 256> table{};
  for (size_t index = std::size(ir::kOpcodeNames); index-- > 0;)
    table[short_hash(ir::kOpcodeNames[index])] = index;
  return table;
}();

Opcode opcode_named(std::string_view name) {
  return static_cast<Opcode>(index_of(ir::kOpcodeNames, name, kFirstWithHash[short_hash(name)]));
}

ir::InstId build(DropforgeModule* module, std::string_view name, DropforgeType type,
                 std::span<const Value> operands) {
  ir::Builder& builder = module->tools->builder;
  builder.position = module->position;
  Opcode opcode = opcode_named(take_until(name, ' '));
  if (opcode == Opcode::RetVoid && !operands.empty()) opcode = Opcode::Ret;
  if (opcode == Opcode::Br && operands.size() > 1) opcode = Opcode::CondBr;
  std::array<uint32_t, 1> member{};
  if (opcode == Opcode::ExtractValue || opcode == Opcode::InsertValue) {
    const auto index =
        operands.empty() ? std::nullopt : module->code.integer_value(operands.back());
    require(index && *index >= 0 && *index <= UINT32_MAX, "the last operand is the member's index");
    member[0] = *index;
    operands = operands.first(operands.size() - 1);
  }
  constexpr Ordering kStrongest = Ordering::SeqCst;
  const uint8_t wanted = info(opcode).operand_count;
  require(wanted == ir::kPooled ? !operands.empty() || opcode == Opcode::Phi
                                : operands.size() == wanted,
          "wrong number of operands");
  require(name.empty() || info(opcode).shape == ir::Shape::Compare || opcode == Opcode::AtomicRMW,
          "only a comparison or atomicrmw takes a second word");
  using enum ir::Shape;
  switch (info(opcode).shape) {
    case Return:
    case Branch:
    case Switch:
    case Unreachable: return builder.terminate(opcode, operands);
    case IntBinary:
    case FloatBinary: return builder.binary(opcode, operands[0], operands[1]);
    case FloatUnary:
    case Freeze: return builder.unary(opcode, operands[0]);
    case Compare: {
      const size_t first = opcode == Opcode::ICmp ? static_cast<size_t>(Predicate::Eq) : 0;
      return builder.compare(static_cast<Predicate>(index_of(kPredicateNames, name, first)),
                             operands[0], operands[1]);
    }
    case Cast: return builder.cast(opcode, operands[0], type_at(module, type));
    case Select: return builder.select(operands[0], operands[1], operands[2]);
    case Alloca: return builder.allocate(type_at(module, type), operands[0]);
    case Load: return builder.load(type_at(module, type), operands[0]);
    case Store: return builder.store(operands[0], operands[1]);
    case ExtractValue: return builder.extract_value(operands[0], member);
    case InsertValue: return builder.insert_value(operands[0], operands[1], member);
    case ExtractElement: return builder.extract_element(operands[0], operands[1]);
    case InsertElement: return builder.insert_element(operands[0], operands[1], operands[2]);
    case ShuffleVector: return builder.shuffle_vector(operands[0], operands[1], operands[2]);
    case Fence: return builder.fence(kStrongest);
    case CmpXchg:
      return builder.cmpxchg(operands[0], operands[1], operands[2], kStrongest, kStrongest);
    case AtomicRMW:
      return builder.atomic_rmw(static_cast<RmwOperation>(index_of(kRmwOperationNames, name)),
                                operands[0], operands[1], kStrongest);
    case VAArg: return builder.next_argument(operands[0], type_at(module, type));
    case GetElementPtr: return builder.gep(type_at(module, type), operands[0], operands.subspan(1));
    case Phi: {
      const ir::InstId phi = builder.phi(type_at(module, type));
      if (!operands.empty())
        ir::extend(module->code, module->tools->rules, module->position.function, phi, operands);
      return phi;
    }
    default: break;
  }
  if (opcode != Opcode::Call)
    throw Unsupported({}, concat("building '", name_of(opcode), "' from C; parse it instead"));
  return builder.call(type_at(module, type), operands[0], operands.subspan(1));
}

}  // namespace

DropforgeModule* dropforge_create() {
  try {
    return new DropforgeModule;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void dropforge_free(DropforgeModule* module) { delete module; }
void dropforge_clear_error(DropforgeModule* module) { module->error.clear(); }

const char* dropforge_error(const DropforgeModule* module) {
  return module->error.empty() ? nullptr : module->error.c_str();
}

void dropforge_parse(DropforgeModule* module, const char* bytes, size_t size) {
  edit(module, [&] {
    driver::Program program = driver::load({bytes, size}, "<input>");
    if (!program.machine_text.empty()) throw Unsupported({}, "machine IR from C");
    module->code = std::move(program.module);
    module->tools = std::make_unique<DropforgeModule::Tools>(module->code);
    module->position = {};
    return 0U;
  });
}

const char* dropforge_print(DropforgeModule* module) {
  return guarded<const char*>(module, nullptr, [&] {
    ir::verify(module->code);
    module->output = ir::print_module(module->code);
    return module->output.c_str();
  });
}

const char* dropforge_object(DropforgeModule* module, unsigned level, size_t* size) {
  return guarded<const char*>(module, nullptr, [&] {
    module->output = driver::emit_object({module->code}, {.optimisation_level = level});
    *size = module->output.size();
    return module->output.c_str();
  });
}

void* dropforge_jit(DropforgeModule* module, unsigned level, const char* name) {
  return guarded<void*>(module, nullptr, [&] {
    if (!module->is_compiled) {
      jit::Engine& engine = module->engines.emplace_back();
      driver::compile_into(engine, {module->code}, {.optimisation_level = level});
      engine.run_constructors();
      module->is_compiled = true;
    }
    return module->engines.back().address_of(name);
  });
}

DropforgeType dropforge_type(DropforgeModule* module, const char* name) {
  return edit(module, [&] {
    const std::string_view text = name;
    uint32_t bits = 0;
    if (!text.starts_with('i') ||
        std::from_chars(name + 1, name + text.size(), bits).ptr != name + text.size()) {
      return static_cast<uint32_t>(index_of(ir::kBuiltInTypeNames, text));
    }
    require(bits > 0 && bits <= ir::kMaxIntegerBits, "no integer has that width");
    return module->code.types.integer(bits).index;
  });
}

DropforgeType dropforge_array_type(DropforgeModule* module, DropforgeType element, uint64_t count) {
  return edit(module,
              [&] { return module->code.types.array(type_at(module, element), count).index; });
}

DropforgeType dropforge_struct_type(DropforgeModule* module, const DropforgeType* fields,
                                    size_t count) {
  return edit(module, [&] {
    return module->code.types.literal_struct(types_at(module, fields, count)).index;
  });
}

DropforgeType dropforge_function_type(DropforgeModule* module, DropforgeType result,
                                      const DropforgeType* parameters, size_t count,
                                      int is_variadic) {
  return edit(module, [&] {
    return module->code.types
        .function(type_at(module, result), types_at(module, parameters, count),
                  {.is_vararg = is_variadic != 0})
        .index;
  });
}

DropforgeValue dropforge_integer(DropforgeModule* module, DropforgeType type, int64_t number) {
  return edit(module, [&] {
    require(module->code.types[type_at(module, type)].is_integer(), "an integer type is needed");
    return module->code.integer(TypeId(type), number).bits();
  });
}

DropforgeValue dropforge_real(DropforgeModule* module, DropforgeType type, double number) {
  return edit(module, [&] {
    const TypeId wanted = type_at(module, type);
    require(wanted == ir::kFloat || wanted == ir::kDouble, "float or double is needed");
    const uint64_t bits = wanted == ir::kFloat ? std::bit_cast<uint32_t>(static_cast<float>(number))
                                               : std::bit_cast<uint64_t>(number);
    return module->code.from_bits(wanted, bits).bits();
  });
}

DropforgeValue dropforge_zero(DropforgeModule* module, DropforgeType type) {
  return edit(module, [&] { return module->code.zero(type_at(module, type)).bits(); });
}

DropforgeValue dropforge_global(DropforgeModule* module, const char* name, DropforgeType type,
                                DropforgeValue initial) {
  return edit(module, [&] {
    ir::Module& code = module->code;
    if (code.find_global(name)) ir::type_error(concat("'", name, "' is defined twice"));
    ir::Global global{.name = code.strings.intern(name), .value_type = type_at(module, type)};
    if (code.types[global.value_type].kind == ir::TypeKind::Function) {
      global.kind = ir::GlobalKind::Function;
    } else if (initial != DROPFORGE_NONE) {
      global.initializer = value_at(module, initial);
      require(global.initializer.is_constant(), "a constant is needed");
    }
    return Value(code.add_global(std::move(global))).bits();
  });
}

DropforgeValue dropforge_block(DropforgeModule* module, DropforgeValue function) {
  return edit(module, [&] {
    ir::Global& global = module->code[function_at(module, function)];
    if (!global.body)
      global.body = ir::BodyPointer(ir::Body(module->code.types[global.value_type].members));
    const ir::BlockId block = global.body->create_block();
    global.body->insert_block(block);
    return Value(block).bits();
  });
}

void dropforge_position(DropforgeModule* module, DropforgeValue function, DropforgeValue block) {
  edit(module, [&] {
    const ir::GlobalId id = function_at(module, function);
    const ir::Body* body = module->code[id].body.get();
    const Value place = Value::from_bits(block);
    require(body != nullptr && place.is_block() && place.block().index < body->block_limit(),
            "no such block");
    module->position = {id, place.block()};
    return 0U;
  });
}

DropforgeValue dropforge_argument(DropforgeModule* module, uint32_t index) {
  return edit(module, [&] {
    require(index < current_body(module).argument_count(), "no such argument");
    return Value(ir::InstId(index)).bits();
  });
}

DropforgeValue dropforge_build(DropforgeModule* module, const char* name, DropforgeType type,
                               const DropforgeValue* operands, size_t count) {
  return edit(module, [&] {
    current_body(module);
    std::vector<Value>& values = module->tools->operands;
    values.resize(count);
    for (size_t index = 0; index < count; ++index)
      values[index] = value_at(module, operands[index]);
    return Value(build(module, name, type, values)).bits();
  });
}

void dropforge_extend(DropforgeModule* module, DropforgeValue instruction, DropforgeValue value,
                      DropforgeValue block) {
  edit(module, [&] {
    const Value target = value_at(module, instruction);
    const Opcode opcode =
        target.is_local() ? current_body(module)[target.inst()].opcode : Opcode::Erased;
    require(opcode == Opcode::Phi || opcode == Opcode::Switch, "a phi or a switch is needed");

    ir::extend(module->code, module->tools->rules, module->position.function, target.inst(),
               std::array{value_at(module, value), value_at(module, block)});
    return 0U;
  });
}
