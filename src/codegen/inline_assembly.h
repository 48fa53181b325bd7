// Meets the constraints of an inline assembly statement, and fills in its template.
//
// Each operand gets a fixed register at once, so to the allocators the statement is like a call.
// A target says what its constraint letters mean, and how it spells an operand.
#pragma once

#include <optional>
#include <string>

#include "mir/builder.h"

namespace dropforge::codegen {

class AssemblyLowering {
 public:
  AssemblyLowering(const AssemblyLowering&) = delete;
  AssemblyLowering& operator=(const AssemblyLowering&) = delete;

  void run();

 protected:
  struct Rules {
    std::span<const mir::Physical> general_order;  ///< In which operands take them.
    mir::RegisterSet usable;                       ///< By an operand.
    mir::RegisterSet always_free;                  ///< They hold nothing, so may be clobbered.
    std::string_view memory_letters;
    std::string_view unsigned_letters;  ///< Their constants are written without a sign.
    std::string_view modifiers;
    std::string_view comment;
  };

  struct Place {
    /// A constant or a label is Text. The target alone deals with one that is Special.
    enum class Kind : uint8_t { Register, Memory, Text, Flag, Special };
    Kind kind = Kind::Register;
    mir::Physical reg = mir::kNoRegister;
    std::string text{};
  };

  AssemblyLowering(const Rules& rules, mir::Builder& builder, mir::Assembly& assembly)
      : builder_(builder), assembly_(assembly), places_(assembly.operands.size()), rules_(rules) {}
  ~AssemblyLowering() = default;

  /// `name` is in lower case, without its braces. kNoRegister if it is none.
  virtual mir::Physical register_named(std::string_view name) const = 0;
  /// A clobber may also name a part of a register that no operand can.
  virtual std::string_view whole_register(std::string_view clobber) const { return clobber; }
  /// Those that the operand's letters allow.
  virtual mir::RegisterSet registers_for(const mir::AssemblyOperand& operand) const = 0;
  /// Whether one of the target's own letters takes a number, which is `bits` wide.
  virtual bool takes_number(char letter, int64_t number, unsigned bits) const = 0;
  virtual void append_operand(std::string& out, size_t index, char modifier) const = 0;
  /// The line that sets a register if a condition holds.
  virtual void append_flag(std::string& out, std::string_view condition,
                           mir::Physical reg) const = 0;
  /// Gives the first places, and may append instructions that leave no value in a register.
  virtual void place_special_operands() {}
  virtual void receive_special_outputs() {}

  static bool allows(const mir::AssemblyOperand& operand, std::string_view letters) {
    return !operand.codes.starts_with('{') &&
           operand.codes.find_first_of(letters) != std::string_view::npos;
  }
  mir::Value content_of(const mir::AssemblyOperand& input);
  void deliver(mir::AssemblyOperand& output, mir::Value content);

  mir::Builder& builder_;
  mir::Assembly& assembly_;
  std::vector<Place> places_;

 private:
  mir::Physical braced_register(std::string_view codes) const;
  mir::RegisterSet allowed_registers(const mir::AssemblyOperand& operand) const;
  mir::Physical take(mir::RegisterSet allowed);
  mir::Type carrier(mir::Type type, mir::Physical reg) const;
  std::string constant_text(const mir::AssemblyOperand& operand) const;
  void pass(mir::Value value, mir::Physical reg);
  void place(size_t index);

  void expand_reference(std::string& out, std::string_view& rest) const;
  std::string expand_template() const;

  std::vector<mir::ListEntry> define_outputs(mir::Opcode definer);
  void deliver_outputs(std::span<const mir::ListEntry> received);
  void append_statement(mir::Value text);
  void append_jump(mir::Value text);
  void join_ways(std::span<const mir::BlockId> ways);

  const Rules& rules_;
  std::vector<mir::ListEntry> entries_;
  std::vector<size_t> outputs_;  ///< Those that arrive in registers.
  mir::RegisterSet taken_ = 0;
  mir::RegisterSet clobbered_ = 0;
};

/// Refuses a function whose assembly uses one of the registers that its frame needs.
void check_assembly_registers(const mir::Function& function, const mir::Machine& machine,
                              mir::RegisterSet needed);

}  // namespace dropforge::codegen
