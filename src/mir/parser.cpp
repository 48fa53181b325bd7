#include "mir/parser.h"

#include <algorithm>
#include <unordered_set>

#include "mir/handler_parser.h"
#include "mir/legalise.h"
#include "mir/list_operations.h"
#include "mir/operand_parser.h"
#include "mir/stack_map.h"
#include "mir/standing.h"
#include "mir/syntax.h"
#include "mir/typing.h"
#include "mir/verifier.h"
#include "support/error.h"

namespace dropforge::mir {
namespace {

using Result = OperandParser::Result;
using Position = Scanner::Position;

constexpr uint32_t kLargestBlockAlignment = 64;
constexpr uint32_t kLargestOperation = 512;  // In bits.
// Leaves room for the last piece of the largest value.
constexpr int64_t kLargestOffset = INT32_MAX - Type::kMaxLanes * (Type::kMaxBits + 1) / 8;

// The core opcodes, then the generic ones, by name.
const std::unordered_map<std::string_view, Opcode>& shared_opcodes() {
  // Never destroyed: other threads may still parse while the process exits.
  static const auto* const opcodes = [] {
    auto* table = new std::unordered_map<std::string_view, Opcode>;
    for (uint16_t number = ARGUMENTS; number < kFirstTargetOpcode; ++number) {
      table->emplace(describe(Opcode{number}).name.view(), Opcode{number});
    }
    return table;
  }();
  return *opcodes;
}

class Parser {
 public:
  Parser(const FunctionText& text, std::span<const SymbolId> labels, Builder& builder)
      : text_(text),
        scanner_(text.body, text.place.file, text.place.line + 1),
        builder_(builder),
        function_(builder.function()),
        machine_(builder.machine()),
        operands_(scanner_, builder),
        handlers_(scanner_, operands_, function_.handlers) {
    for (const SymbolId label : labels) unplaced_labels_.insert(label.index);
  }

  void run();

 private:
  // A phi's inputs may be defined further down, so they are read last.
  struct PendingPhi {
    Value phi;
    Scanner inputs;
  };

  void parse_statement();
  void parse_frame();
  void parse_label();
  void parse_block_header();
  void end_block();

  void parse_instruction();
  void parse_opcode(Inst& inst);
  void parse_operands(Inst& inst, const Descriptor& descriptor);
  void parse_source(Inst& inst, char letter, size_t position);
  uint8_t parse_predicate(const Descriptor& descriptor);
  void parse_option(Inst& inst, const Descriptor& descriptor);
  void parse_list(Opcode opcode, ListKind kind);
  bool is_at_result() const;
  ListEntry parse_map_item();
  void parse_phi_inputs(Value phi);
  void parse_variadic_arguments();
  void parse_list_operation(Opcode opcode, std::span<const Result> results);
  std::vector<Value> parse_values();

  bool goes_in_as_it_is(const Inst& inst, std::span<const Result> results) const;
  Value define(const Result& result, Opcode opcode);
  void build(const Inst& inst, std::span<const Result> results);
  [[noreturn]] void reject(const Position& at, const char* kind, std::string_view problem) const;

  template <typename ParseItem>
  void parse_parenthesised(ParseItem parse_item) {
    scanner_.expect('(');
    if (scanner_.accept(')')) return;
    do {
      parse_item();
    } while (scanner_.accept(','));
    scanner_.expect(')');
  }

  const FunctionText& text_;
  Scanner scanner_;
  Builder& builder_;
  Function& function_;
  const Machine& machine_;
  OperandParser operands_;
  HandlerParser handlers_;
  OperandParser::NamedBlock* block_ = nullptr;
  Position block_header_;
  Position statement_;
  bool is_variadic_ = false;
  std::vector<Position> origins_;  // By position in the code.
  std::vector<PendingPhi> phis_;
  std::vector<ListEntry> list_;
  std::unordered_set<uint32_t> unplaced_labels_;
  std::unordered_map<std::string_view, Opcode> target_opcodes_;
};

void Parser::run() {
  try {
    while (scanner_.next_line() && !scanner_.is_at('}')) {
      statement_ = scanner_.position();
      parse_statement();
      origins_.resize(function_.code.size(), statement_);
    }
    if (block_ == nullptr) scanner_.expected("a block");
    end_block();
    for (const PendingPhi& pending : phis_) {
      scanner_ = pending.inputs;
      statement_ = scanner_.position();
      parse_phi_inputs(pending.phi);
    }
  } catch (const Unsupported& failure) {
    throw Unsupported(scanner_.place(statement_), concat(failure.message(), ", in @", text_.name));
  }
  operands_.require_blocks();
  if (!unplaced_labels_.empty()) {
    const SymbolId label(std::ranges::min(unplaced_labels_));
    throw InvalidInput(text_.place, "NameError",
                       concat("the label @", function_.symbol_info(label).name, " has no block"));
  }
  if (const std::optional<Fault> fault = find_fault(function_, machine_)) {
    reject(origins_[fault->position], "VerifyError", fault->problem);
  }
}

void Parser::reject(const Position& at, const char* kind, std::string_view problem) const {
  const std::string_view quoted = at.rest.substr(0, at.rest.find_last_not_of(" \t\r") + 1);
  scanner_.fail(at, kind, concat(problem, ": `", quoted, "`, in @", text_.name));
}

void Parser::parse_statement() {
  if (scanner_.peek_word().starts_with(kBlockPrefix)) return parse_block_header();
  if (block_ != nullptr) return parse_instruction();
  if (scanner_.accept("slot")) return operands_.declare_slot();
  if (scanner_.accept("routine")) return operands_.declare_routine();
  if (scanner_.accept("frame")) return parse_frame();
  if (scanner_.accept("label")) return parse_label();
  if (!handlers_.parse_declaration()) scanner_.expected("a declaration or a block");
}

void Parser::parse_frame() {
  constexpr uint32_t kLimit = 1U << 30;
  FrameNeeds& frame = function_.frame;
  const auto is_next = [&](const auto& known) { return scanner_.accept(known.first); };
  do {
    if (scanner_.accept("outgoing")) {
      frame.outgoing_bytes = static_cast<uint32_t>(scanner_.integer(0, kLimit));
    } else if (scanner_.accept("align")) {
      frame.outgoing_alignment =
          std::max(frame.outgoing_alignment, 1U << scanner_.power_of_two(kLimit));
    } else if (scanner_.accept("hook")) {
      frame.entry_hook = operands_.symbol();
    } else if (const auto* count = std::ranges::find_if(kFrameCounts, is_next);
               count != std::end(kFrameCounts)) {
      frame.*count->second = static_cast<uint16_t>(scanner_.integer(0, UINT16_MAX));
    } else if (scanner_.accept("guard")) {
      frame.guard = operands_.slot();
      if (frame.guard.index < kFirstLocalSlot) {
        reject(statement_, "VerifyError", "the guard must be a declared slot");
      }
    } else {
      const auto* flag = std::ranges::find_if(kFrameFlags, is_next);
      if (flag == std::end(kFrameFlags)) scanner_.expected("a property of the frame");
      frame.*flag->second = true;
    }
  } while (scanner_.accept(','));
}

void Parser::parse_label() {
  const SymbolId symbol = operands_.symbol();
  if (unplaced_labels_.erase(symbol.index) == 0) {
    reject(statement_, "NameError", "no blockaddress of this function awaits the label");
  }
  scanner_.expect('=');
  function_.labels.push_back({symbol, operands_.block().first});
}

void Parser::parse_block_header() {
  if (block_ != nullptr) end_block();
  block_header_ = statement_;
  block_ = &operands_.block();
  if (block_->last) reject(statement_, "NameError", "the block is defined twice");
  builder_.start_block(block_->first);
  if (scanner_.accept("align")) {
    function_.blocks[block_->first].alignment = scanner_.power_of_two(kLargestBlockAlignment);
  }
  scanner_.expect(':');
}

void Parser::end_block() {
  builder_.finish();
  block_->last = builder_.current_block();
  if (function_.insts(block_->last).empty()) {
    reject(block_header_, "VerifyError", "the block lacks a terminator");
  }
}

void Parser::parse_instruction() {
  std::vector<Result> results;
  if (scanner_.is_at('%')) {
    do {
      results.push_back(operands_.result());
    } while (scanner_.accept(','));
    scanner_.expect('=');
  }
  Inst inst;
  parse_opcode(inst);
  if (const std::string_view reason = refusal_reason(inst.opcode); !reason.empty()) {
    unsupported(concat(describe(inst.opcode).name.view(), ", because ", reason));
  }
  if (is_list_operation(inst.opcode)) return parse_list_operation(inst.opcode, results);
  if (inst.opcode == PATCHABLE_RET || inst.opcode == PATCHABLE_TAIL_CALL) {
    builder_.build({PATCHABLE_FUNCTION_EXIT});
  }
  inst.opcode = plain_form(inst.opcode);
  const Descriptor& descriptor = machine_.descriptor(inst.opcode);
  const ListKind list = list_kind(inst.opcode, descriptor);
  if (inst.opcode == G_VASTART && !is_variadic_) {
    reject(statement_, "VerifyError", "G_VASTART needs `ARGUMENTS variadic`");
  }
  if (const size_t count = descriptor.results().size(); results.size() != count) {
    reject(statement_, "SyntaxError",
           concat(descriptor.name.view(), " has ", count, count == 1 ? " result" : " results"));
  }
  if (inst.opcode == G_PHI) {
    phis_.push_back({builder_.phi(results[0].type), scanner_});
    operands_.bind(results[0], phis_.back().phi);
    return scanner_.skip_line();
  }

  if (inst.opcode == ARGUMENTS && scanner_.accept("variadic")) return parse_variadic_arguments();

  parse_operands(inst, descriptor);
  if (inst.opcode == INVOKE && !handlers_.is_pad(inst.operands[3].block())) {
    reject(statement_, "VerifyError", "the block that it unwinds to is not declared as a pad");
  }
  if (descriptor.has_extra('*') && list == ListKind::None) {
    if (!is_marker(inst.opcode) && inst.opcode != PATCHABLE_OP) unsupported(descriptor.name.view());
    parse_values();  // They are what a marker is about, and make no code.
    return build(inst, results);
  }
  if (!goes_in_as_it_is(inst, results)) return build(inst, results);
  list_.clear();
  if (list != ListKind::None) parse_list(inst.opcode, list);
  for (size_t at = 0; at < results.size(); ++at) {
    inst.operands[result_position(at)] = define(results[at], inst.opcode);
  }
  builder_.append(inst, list_);
}

void Parser::parse_opcode(Inst& inst) {
  const Position at = scanner_.position();
  std::string_view size = scanner_.word("an opcode");
  const std::string_view name = take_until(size, '.');
  const bool is_shared = shared_opcodes().contains(name);
  if (!is_shared && target_opcodes_.empty()) {
    uint16_t number = kFirstTargetOpcode;
    for (const Descriptor& row : machine_.target_descriptors) {
      target_opcodes_.emplace(row.name.view(), Opcode{number++});
    }
  }
  const auto& opcodes = is_shared ? shared_opcodes() : target_opcodes_;
  const auto found = opcodes.find(name);
  if (found == opcodes.end()) scanner_.fail(at, "SyntaxError", concat("unknown opcode ", name));
  inst.opcode = found->second;

  if (!machine_.descriptor(inst.opcode).has_extra('%')) {
    if (!size.empty()) scanner_.fail(at, "SyntaxError", concat(name, " takes no size"));
    return;
  }
  const uint32_t bits = parse_number<uint32_t>(size).value_or(0);
  if (bits < 8 || bits > kLargestOperation || !std::has_single_bit(bits)) {
    scanner_.fail(at, "SyntaxError", concat(name, " needs a size in bits, as in ", name, ".32"));
  }
  inst.size = std::countr_zero(bits / 8);
}

void Parser::parse_operands(Inst& inst, const Descriptor& descriptor) {
  bool is_first = true;
  const auto next_item = [&] {
    if (!std::exchange(is_first, false)) scanner_.expect(',');
  };
  if (descriptor.has_extra('?')) {
    next_item();
    inst.detail = parse_predicate(descriptor);
  } else if (descriptor.has_extra('@')) {
    next_item();
    const std::optional<uint8_t> condition = scanner_.accept_one_of(machine_.condition_names);
    if (!condition) scanner_.expected("a condition");
    inst.detail = *condition;
  }
  size_t position = 0;
  for (const char letter : descriptor.sources()) {
    ++position;
    if (letter == '_') continue;
    next_item();
    parse_source(inst, letter, position);
  }
  if (descriptor.has_extra('#')) {
    next_item();
    inst.immediate = static_cast<int32_t>(scanner_.integer(INT32_MIN, INT32_MAX));
  }
  while (is_first ? !scanner_.peek_word().empty() : scanner_.is_at(',')) {
    next_item();
    parse_option(inst, descriptor);
  }
}

void Parser::parse_source(Inst& inst, char letter, size_t position) {
  if (letter == 'L') {
    inst.operands[position] = operands_.block().first;
  } else if (is_assembly(inst.opcode)) {
    inst.operands[position] = function_.integer(kI32, std::ssize(function_.assembly_texts));
    function_.assembly_texts.push_back(scanner_.quoted_text());
    function_.frame.has_calls = true;
  } else if (inst.opcode < kFirstTargetOpcode || letter == 'p') {
    inst.operands[position] = operands_.value();
  } else if (letter == 'M' || (may_be_memory(letter) && scanner_.is_at('['))) {
    scanner_.expect('[');
    operands_.memory(inst);
  } else {
    if (scanner_.peek_word() == "_") scanner_.expected("a register");
    inst.operands[position] = operands_.target_register();
  }
}

uint8_t Parser::parse_predicate(const Descriptor& descriptor) {
  constexpr auto kFloatCount = static_cast<uint8_t>(Predicate::Eq);
  const std::span<const std::string_view> names = kPredicateNames;
  if (descriptor.sources().starts_with('F')) {
    if (const auto found = scanner_.accept_one_of(names.first(kFloatCount))) return *found;
    scanner_.expected("a predicate for floats");
  }
  const std::optional<uint8_t> found = scanner_.accept_one_of(names.subspan(kFloatCount));
  if (!found) scanner_.expected("a predicate for integers");
  return kFloatCount + *found;
}

void Parser::parse_option(Inst& inst, const Descriptor& descriptor) {
  if (has_likelihood(descriptor)) {
    const std::optional<uint8_t> likelihood = scanner_.accept_one_of(kLikelihoodNames);
    if (!likelihood) scanner_.expected("`likely` or `unlikely`");
    if (is_generic(inst.opcode)) {
      inst.detail = *likelihood;
    } else {
      inst.immediate = *likelihood;
    }
    return;
  }
  if (!descriptor.has_extra('!')) scanner_.expected("no more operands");
  const bool has_one_address = std::ranges::count(descriptor.sources(), 'p') == 1;
  if (has_one_address && scanner_.accept("offset")) {
    inst.offset = static_cast<int32_t>(scanner_.integer(INT32_MIN, kLargestOffset));
    return;
  }
  if (inst.ordering() == Ordering::NotAtomic) {
    if (const std::optional<uint8_t> ordering = scanner_.accept_one_of(kOrderingNames)) {
      inst.detail |= *ordering;
      return;
    }
  }
  const auto* flag = std::ranges::find_if(
      kMemoryFlags, [&](const auto& known) { return scanner_.accept(known.first); });
  if (flag == std::end(kMemoryFlags)) scanner_.expected("a memory flag");
  inst.detail |= flag->second;
}

void Parser::parse_list(Opcode opcode, ListKind kind) {
  parse_parenthesised([&] {
    if (kind == ListKind::Targets ||
        (opcode == INLINEASM_BR && scanner_.peek_word().starts_with(kBlockPrefix))) {
      list_.push_back({operands_.block().first});
    } else if (scanner_.is_at('$')) {
      const Physical fixed = operands_.physical();
      scanner_.expect('=');
      list_.push_back({.value = operands_.value(), .fixed = fixed});
    } else if (has_stack_map(opcode) && !is_at_result()) {
      list_.push_back(parse_map_item());
    } else {
      const Value result = define(operands_.result(), opcode);
      scanner_.expect('=');
      list_.push_back({.value = result, .fixed = operands_.physical(), .is_result = true});
    }
  });
}

bool Parser::is_at_result() const {
  Scanner ahead = scanner_;
  return ahead.accept('%') && ahead.accept(ahead.peek_word()) && ahead.is_at(':');
}

ListEntry Parser::parse_map_item() {
  if (scanner_.accept('[')) {
    const SlotId slot = operands_.slot();
    scanner_.expect(']');
    return {.value = slot, .is_stored = true};
  }
  if (scanner_.peek_word() == "_") scanner_.expected("a value");
  return make_map_item(builder_, operands_.value());
}

void Parser::parse_phi_inputs(Value phi) {
  std::vector<Incoming> inputs;
  parse_parenthesised([&] {
    const BlockId from = operands_.block().last;
    scanner_.expect(':');
    const Position at = scanner_.position();
    const Value input = operands_.value();
    if (input && builder_.type_of(input) != builder_.type_of(phi)) {
      scanner_.fail(at, "TypeError",
                    concat("the phi takes ", builder_.type_of(phi).text(), ", not ",
                           builder_.type_of(input).text()));
    }
    inputs.push_back({input, from});
  });
  scanner_.next_line();
  builder_.set_incoming(phi, inputs);
}

// The convention places these, because G_VASTART needs to know what they leave.
void Parser::parse_variadic_arguments() {
  std::vector<Result> named;
  std::vector<Argument> arguments;
  parse_parenthesised([&] {
    named.push_back(operands_.result());
    arguments.push_back({.type = named.back().type});
  });
  builder_.machine().lower_arguments(builder_, arguments, Arity::Variadic);
  for (size_t at = 0; at < named.size(); ++at) operands_.bind(named[at], arguments[at].value);
  is_variadic_ = true;
}

std::vector<Value> Parser::parse_values() {
  std::vector<Value> values;
  parse_parenthesised([&] { values.push_back(operands_.value()); });
  return values;
}

void Parser::parse_list_operation(Opcode opcode, std::span<const Result> results) {
  ListOperation operation{opcode};
  if (names_intrinsic(opcode)) operation.intrinsic = scanner_.word("an intrinsic's name");
  for (const Result& result : results) operation.results.push_back(result.type);
  for (size_t count = describe(opcode).sources().size(); count-- > 0;) {
    operation.sources.push_back(operands_.value());
    if (count != 0) scanner_.expect(',');
  }
  if (opcode != G_UNMERGE_VALUES) {
    for (const Value value : parse_values()) operation.sources.push_back(value);
  }
  const ListResults built = build_list_operation(builder_, operation);
  // A target does not say whether it was the name or the types that it did not know.
  if (!built && names_intrinsic(opcode) && !is_known_intrinsic(operation.intrinsic))
    unsupported(concat("the intrinsic ", operation.intrinsic));
  if (!built) reject(statement_, "TypeError", "the operands do not fit the results");
  for (size_t at = 0; at < results.size(); ++at) operands_.bind(results[at], (*built)[at]);
}

// A copy stays, because a target's instruction may need its register.
bool Parser::goes_in_as_it_is(const Inst& inst, std::span<const Result> results) const {
  if (inst.opcode == COPY) return builder_.fits_register(results[0].type);
  return inst.opcode >= kFirstTargetOpcode || inst.opcode == UNREACHABLE ||
         inst.opcode == MEMBARRIER || describe(inst.opcode).constraints.has(kHasList);
}

// Legalising the next line would take such a value for parts, so this cannot wait for the verifier.
Value Parser::define(const Result& result, Opcode opcode) {
  if (!builder_.fits_register(result.type))
    reject(statement_, "VerifyError", "no register holds the result's type");
  const Value value = builder_.define(result.type, opcode);
  operands_.bind(result, value);
  return value;
}

void Parser::build(const Inst& inst, std::span<const Result> results) {
  OperandTypes types;
  std::ranges::transform(inst.operands, types.begin(), [&](Value source) {
    return source.is_block() ? Type() : builder_.type_of(source);
  });
  for (size_t at = 0; at < results.size(); ++at) types[result_position(at)] = results[at].type;
  if (const std::string problem = find_type_fault(inst.opcode, types); !problem.empty()) {
    reject(statement_, "TypeError", problem);
  }

  const auto& sources = inst.operands;
  if (inst.opcode == G_BR) return builder_.jump(sources[1].block());
  if (inst.opcode == G_BRCOND) {
    return builder_.branch(sources[1], sources[2].block(), sources[3].block(),
                           static_cast<Likelihood>(inst.detail));
  }
  const Operation operation{inst.opcode, types[kResult], sources[1],     sources[2],    sources[3],
                            inst.detail, inst.offset,    inst.immediate, types[kSecond]};
  const Results built = describe(inst.opcode).has_extra('!') ? build_atomic(builder_, operation)
                                                             : builder_.build(operation);
  for (size_t at = 0; at < results.size(); ++at) {
    operands_.bind(results[at], at == 0 ? built.first : built.second);
  }
}

}  // namespace

std::vector<FunctionText> split_functions(std::string_view text, const std::string& file,
                                          uint32_t line) {
  std::vector<FunctionText> functions;
  Scanner scanner(text, file, line);
  while (scanner.next_line()) {
    scanner.expect("machine");
    const Position header = scanner.position();
    std::string name = scanner.symbol_name();
    scanner.expect('{');
    std::string_view body = scanner.unread();
    for (;; scanner.skip_line()) {
      if (!scanner.next_line()) scanner.fail(header, "SyntaxError", "the function is never closed");
      if (scanner.accept('}')) break;
    }
    body.remove_suffix(scanner.unread().size());
    functions.push_back({std::move(name), scanner.place(header), body});
  }
  return functions;
}

void parse_function(const FunctionText& text, std::span<const SymbolId> labels, Builder& builder) {
  Parser(text, labels, builder).run();
}

}  // namespace dropforge::mir
