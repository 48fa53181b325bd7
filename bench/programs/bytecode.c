// A stack machine that sums the lengths of Collatz sequences: one switch in a loop.
#include "common.h"

typedef enum {
  kPush,
  kLoad,
  kStore,
  kIncrement,
  kAdd,
  kMultiply,
  kAnd,
  kShiftRight,
  kLess,
  kJump,
  kJumpIfZero,
  kCall,
  kReturn,
  kHalt
} Opcode;

typedef struct {
  uint8_t opcode;
  int32_t operand;
} Instruction;

enum { kLimit, kStart, kValue, kSteps, kVariables };
enum { kOuter = 0, kInner = 7, kDone = 16, kStep = 18, kEven = 28 };

static int64_t interpret(const Instruction* code, int64_t* variables) {
  int64_t stack[32], *top = stack;
  const Instruction* returns[8];
  int depth = 0;
  for (const Instruction* next = code;;) {
    Instruction now = *next++;
    switch ((Opcode)now.opcode) {
      case kPush: *++top = now.operand; break;
      case kLoad: *++top = variables[now.operand]; break;
      case kStore: variables[now.operand] = *top--; break;
      case kIncrement: variables[now.operand]++; break;
      case kAdd:
        top--;
        top[0] += top[1];
        break;
      case kMultiply:
        top--;
        top[0] *= top[1];
        break;
      case kAnd:
        top--;
        top[0] &= top[1];
        break;
      case kShiftRight:
        top--;
        top[0] >>= top[1];
        break;
      case kLess:
        top--;
        top[0] = top[0] < top[1];
        break;
      case kJump: next = code + now.operand; break;
      case kJumpIfZero:
        if (*top-- == 0) next = code + now.operand;
        break;
      case kCall:
        returns[depth++] = next;
        next = code + now.operand;
        break;
      case kReturn: next = returns[--depth]; break;
      case kHalt: return *top;
    }
  }
}

int main(int argc, char** argv) {
  // clang-format off
  Instruction code[] = {
      [kOuter] = {kLoad, kStart}, {kLoad, kLimit}, {kLess}, {kJumpIfZero, kDone},
                 {kIncrement, kStart}, {kLoad, kStart}, {kStore, kValue},
      [kInner] = {kPush, 1}, {kLoad, kValue}, {kLess}, {kJumpIfZero, kOuter},
                 {kLoad, kValue}, {kCall, kStep}, {kStore, kValue}, {kIncrement, kSteps},
                 {kJump, kInner},
      [kDone] =  {kLoad, kSteps}, {kHalt},
      [kStep] =  {kLoad, kValue}, {kPush, 1}, {kAnd}, {kJumpIfZero, kEven},
                 {kPush, 3}, {kMultiply}, {kPush, 1}, {kAdd}, {kIncrement, kSteps}, {kJump, kEven},
      [kEven] =  {kPush, 1}, {kShiftRight}, {kReturn}};
  // clang-format on
  int64_t variables[kVariables] = {[kLimit] = size_argument(argc, argv)};
  printf("%lld steps\n", (long long)interpret(code, variables));
  return 0;
}
