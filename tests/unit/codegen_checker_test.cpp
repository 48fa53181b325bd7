// The allocation checker accepts a right allocation of one loop, and names each fault put into it.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "codegen/allocation_checker.h"
#include "codegen/spill_code.h"

namespace dropforge::codegen {
namespace {

using mir::BlockId;
using mir::Inst;
using mir::Value;
using Code = std::vector<std::vector<Inst>>;

constexpr auto kMake = mir::kFirstTargetOpcode;
constexpr auto kAdd = static_cast<mir::Opcode>(kMake + 1);
constexpr auto kSubtract = static_cast<mir::Opcode>(kMake + 2);
constexpr auto kCall = static_cast<mir::Opcode>(kMake + 3);
constexpr auto kBranch = static_cast<mir::Opcode>(kMake + 4);
constexpr auto kReturn = static_cast<mir::Opcode>(kMake + 5);

// Calls clobber the first two of four registers.
constexpr RegisterFile kRegisters{.general = 0b1111, .caller_saved = 0b0011};
constexpr Value kR0 = Value::reg(0), kR1 = Value::reg(1), kR2 = Value::reg(2), kR3 = Value::reg(3);
constexpr BlockId kEntry(0), kLoop(1), kExit(2), kEdge(3);
constexpr mir::SlotId kSlot(0);
constexpr Value kSeven = Value::immediate(mir::TypeClass::I64, 7);

Inst make(mir::Opcode opcode, Value result, Value first = {}, Value second = {}, Value base = {}) {
  return {.opcode = opcode, .operands = {result, first, second, base}};
}

class CheckerTest : public testing::Test {
 protected:
  // The loop swaps two phis across a call. Afterwards, (one + kept) - 7 is returned.
  CheckerTest() {
    constraints_[mir::G_PHI].traits = mir::kHasList;
    constraints_[kAdd].traits = mir::kTied | mir::kCommutes | mir::kFoldsReload;
    constraints_[kSubtract].traits = mir::kTied;
    constraints_[kCall].traits = mir::kCall;
    constraints_[kReturn].fixed[1] = kR0.physical();

    const auto add = [&] { return function_.add_register(mir::kI64); };
    const Value kept = add(), first = add(), second = add(), one = add(), other = add();
    const Value sum = add(), seven = add(), difference = add();
    const auto phi = [&](Value result, Value start, Value next) {
      Inst inst = make(mir::G_PHI, result);
      function_.set_list(inst, {{{start, kEntry}, {next, kLoop}}});
      return inst;
    };
    original_ = {
        {make(kMake, kept), make(kMake, first), make(kMake, second), make(mir::G_BR, {}, kLoop)},
        {phi(one, first, other), phi(other, second, one), make(kCall, {}),
         make(kBranch, {}, kLoop, kExit)},
        {make(kAdd, sum, kept, one), make(mir::COPY, seven, kSeven),
         make(kSubtract, difference, sum, seven), make(kReturn, {}, difference)}};
    function_.frame.written_registers = kRegisters.general;
  }

  // The checker's complaint about `allocated_`, or nothing.
  std::string verdict() {
    install(original_);
    function_.slots.clear();
    AllocationChecker checker(function_, constraints_.data(), kRegisters);
    add_spill_slot(function_, mir::kI64);
    install(allocated_);
    try {
      checker.check(function_);
    } catch (const InternalError& failure) {
      const std::string& message = failure.message();
      return message.substr(message.find("instruction"));
    }
    return "";
  }

  std::vector<Inst>& block(BlockId id) { return allocated_[id.index]; }

  mir::Function function_;
  Code allocated_ = {
      {make(kMake, kR0), make_spill(kSlot, kR0, mir::kI64), make(kMake, kR2), make(kMake, kR3),
       make(mir::G_BR, {}, kLoop)},
      {make(kCall, {}), make(kBranch, {}, kEdge, kExit)},
      {make(kAdd, kR2, kR2, {}, kSlot), make(mir::COPY, kR1, kSeven),
       make(kSubtract, kR2, kR2, kR1), make(mir::COPY, kR0, kR2), make(kReturn, {}, kR0)},
      {make(mir::COPY, kR1, kR2), make(mir::COPY, kR2, kR3), make(mir::COPY, kR3, kR1),
       make(mir::G_BR, {}, kLoop)}};

 private:
  void install(const Code& code) {
    function_.code.clear();
    function_.blocks.clear();
    function_.layout.clear();
    for (const std::vector<Inst>& insts : code) {
      const uint32_t begin = function_.code.size();
      for (const Inst& inst : insts) function_.code.push_back(inst);
      function_.layout.push_back(function_.blocks.add({begin, function_.code.size()}));
    }
  }

  std::vector<mir::Constraints> constraints_{size_t{kReturn} + 1};
  Code original_;
};

constexpr const char* kWrongAddend = "instruction 0 of block 2: a source does not hold its value";

TEST_F(CheckerTest, AcceptsARightAllocation) { EXPECT_EQ(verdict(), ""); }

TEST_F(CheckerTest, FindsALostSpill) {
  block(kEntry).erase(block(kEntry).begin() + 1);
  EXPECT_EQ(verdict(), kWrongAddend);
}

TEST_F(CheckerTest, FindsANarrowSpill) {
  block(kEntry)[1].size = 2;
  EXPECT_EQ(verdict(), kWrongAddend);
}

TEST_F(CheckerTest, FindsASlotThatIsOverwrittenInALaterIteration) {
  block(kEdge).insert(block(kEdge).begin(), make_spill(kSlot, kR2, mir::kI64));
  EXPECT_EQ(verdict(), kWrongAddend);
}

TEST_F(CheckerTest, FindsARegisterThatACallClobbers) {
  block(kExit)[0] = make(kAdd, kR2, kR2, kR0);
  EXPECT_EQ(verdict(), kWrongAddend);
}

TEST_F(CheckerTest, FindsASwapWithoutATemporary) {
  block(kEdge)[2] = make(mir::COPY, kR3, kR2);
  EXPECT_EQ(verdict(), kWrongAddend);
}

TEST_F(CheckerTest, FindsAnEdgeThatSkipsItsMoves) {
  block(kLoop)[1].operands[1] = kLoop;
  EXPECT_EQ(verdict(), kWrongAddend);
}

TEST_F(CheckerTest, FindsAnEdgeThatGoesAstray) {
  block(kEdge).back().operands[1] = kExit;
  EXPECT_EQ(verdict(), "instruction 3 of block 3: an edge leads to another block");
}

TEST_F(CheckerTest, FindsAWrongConstant) {
  block(kExit)[1].operands[1] = Value::immediate(mir::TypeClass::I64, 8);
  EXPECT_EQ(verdict(), "instruction 2 of block 2: a source does not hold its value");
}

TEST_F(CheckerTest, FindsSwappedOperandsThatDoNotCommute) {
  block(kExit)[2] = make(kSubtract, kR1, kR1, kR2);
  EXPECT_EQ(verdict(), "instruction 2 of block 2: a source does not hold its value");
}

TEST_F(CheckerTest, FindsABrokenTie) {
  block(kExit)[2].operands[mir::kResult] = kR0;
  EXPECT_EQ(verdict(),
            "instruction 2 of block 2: a result is not in the register that it is tied to");
}

TEST_F(CheckerTest, FindsAnIgnoredFixedRegister) {
  block(kExit).back().operands[1] = kR2;
  EXPECT_EQ(verdict(), "instruction 4 of block 2: an operand is not in its fixed register");
}

TEST_F(CheckerTest, FindsALostInstruction) {
  block(kLoop).erase(block(kLoop).begin());
  EXPECT_EQ(verdict(), "instruction 0 of block 1: an instruction was changed, added or lost");
}

TEST_F(CheckerTest, FindsACalleeSavedRegisterThatIsNotSaved) {
  function_.frame.written_registers = mir::register_bit(kR2.physical());
  EXPECT_EQ(verdict(),
            "instruction 3 of block 0: a callee-saved register is written but not saved");
}

}  // namespace
}  // namespace dropforge::codegen
