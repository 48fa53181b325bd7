// The operands of machine IR's text, and the names that one function gives to them.
#pragma once

#include <unordered_map>

#include "mir/builder.h"
#include "mir/scanner.h"

namespace dropforge::mir {

class OperandParser {
 public:
  /// `%name:type`, before it has a value.
  struct Result {
    Scanner::Position at;
    std::string_view name;
    Type type;
  };

  struct NamedBlock {
    BlockId first;
    BlockId last;  ///< Legalising may continue in new blocks; this one has the terminator.
    Scanner::Position first_mention;
  };

  OperandParser(Scanner& scanner, Builder& builder);

  Result result();
  void bind(const Result& result, Value value);

  /// A virtual register, constant or address; or `_`, for none.
  Value value();
  /// The same or a physical register. A name that stands for a leaf is copied to a register first.
  Value target_register();
  /// Fills in the base, index, scale and offset. The bracket is already read.
  void memory(Inst& inst);
  Physical physical();
  SymbolId symbol();
  SlotId slot();
  NamedBlock& block();

  void declare_slot();
  void declare_routine();
  /// Fails at the first mention of a block that was never started.
  void require_blocks() const;

 private:
  template <typename T>
  using Names = std::unordered_map<std::string_view, T>;

  Value address(Value base);
  Value constant();
  Value scalar_constant(Type type);
  std::optional<Value> from_decimal(Type type, std::string_view text);
  std::optional<Value> from_hexadecimal(Type type, std::string_view digits);
  int32_t offset(unsigned bits);

  Scanner& scanner_;
  Builder& builder_;
  Function& function_;
  Names<Value> values_;
  Names<SlotId> slots_;
  Names<NamedBlock> blocks_;
  std::unordered_map<std::string, SymbolId> routines_;
};

}  // namespace dropforge::mir
