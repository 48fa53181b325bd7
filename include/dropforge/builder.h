// IRBuilder has every operation of llvmlite's, under the same name; a name that is a C++ keyword
// ends in an underscore. A wrongly typed operation throws InvalidInput of kind "TypeError" and adds
// nothing. Nothing is folded.
#pragma once

#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>

#include "dropforge/ir.h"

// The C library's macro would rename the method. Its expansion, __builtin_alloca, still works.
#undef alloca

namespace dropforge {

/// Whether a condition is expected to hold.
enum class Likely : uint8_t { Unknown, Yes, No };
enum class SideEffect : bool { No, Yes };
enum class Cleanup : bool { No, Yes };

class IRBuilder {
 public:
  using Name = std::string_view;
  /// Keywords separated by spaces: "nuw nsw", "exact", "inbounds", "fast".
  using Flags = std::string_view;

  IRBuilder();
  /// At the end of `block`.
  explicit IRBuilder(const Block& block);
  IRBuilder(IRBuilder&& other) noexcept;
  IRBuilder& operator=(IRBuilder&& other) noexcept;
  ~IRBuilder();

  // The position.

  Block block() const;
  Block basic_block() const { return block(); }
  Function function() const;
  Module& module() const;
  void position_at_start(const Block& block);
  void position_at_end(const Block& block);
  void position_before(const Instruction& instruction);
  void position_after(const Instruction& instruction);
  /// To the current function. The position stays.
  Block append_basic_block(Name name = {});
  /// Erases the instruction, and moves past it if it marks the position.
  void remove(const Instruction& instruction);
  /// The `!dbg` of the instructions to come, or null for none.
  void set_debug_location(const Metadata& location);

  /// Runs `build()` at the end of `block`, before its terminator if it has one, and comes back.
  template <std::invocable Build>
  decltype(auto) goto_block(const Block& block, Build&& build) {
    const Detour detour(*this, block);
    return std::forward<Build>(build)();
  }
  template <std::invocable Build>
  decltype(auto) goto_entry_block(Build&& build) {
    return goto_block(function().entry_block(), std::forward<Build>(build));
  }

  /// Each arm that does not end in a terminator falls through to a new block, where building goes
  /// on.
  template <std::invocable Then>
  void if_then(const Value& condition, Then&& then, Likely likely = Likely::Unknown) {
    const auto [if_true, after] = fork(condition, "endif", likely);
    build_arm(if_true, after, then);
  }
  template <std::invocable Then, std::invocable Otherwise>
  void if_else(const Value& condition, Then&& then, Otherwise&& otherwise,
               Likely likely = Likely::Unknown) {
    const auto [if_true, if_false] = fork(condition, "else", likely);
    const Block after = append_basic_block("endif");
    build_arm(if_true, after, then);
    build_arm(if_false, after, otherwise);
  }

  // Arithmetic.

  Instruction add(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction sub(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction mul(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction udiv(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction sdiv(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction urem(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction srem(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction shl(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction lshr(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction ashr(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction and_(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction or_(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction xor_(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction fadd(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction fsub(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction fmul(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction fdiv(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction frem(const Value& lhs, const Value& rhs, Name name = {}, Flags flags = {});
  Instruction neg(const Value& value, Name name = {}, Flags flags = {});
  Instruction fneg(const Value& value, Name name = {}, Flags flags = {});
  Instruction not_(const Value& value, Name name = {});
  Instruction freeze(const Value& value, Name name = {});

  /// Each gives `{result, i1 overflowed}`.
  Instruction sadd_with_overflow(const Value& lhs, const Value& rhs, Name name = {});
  Instruction uadd_with_overflow(const Value& lhs, const Value& rhs, Name name = {});
  Instruction ssub_with_overflow(const Value& lhs, const Value& rhs, Name name = {});
  Instruction usub_with_overflow(const Value& lhs, const Value& rhs, Name name = {});
  Instruction smul_with_overflow(const Value& lhs, const Value& rhs, Name name = {});
  Instruction umul_with_overflow(const Value& lhs, const Value& rhs, Name name = {});

  /// `comparison` is "<", "<=", "==", "!=", ">=" or ">"; for floats also "ord" or "uno".
  Instruction icmp_signed(std::string_view comparison, const Value& lhs, const Value& rhs,
                          Name name = {}, Flags flags = {});
  Instruction icmp_unsigned(std::string_view comparison, const Value& lhs, const Value& rhs,
                            Name name = {}, Flags flags = {});
  Instruction fcmp_ordered(std::string_view comparison, const Value& lhs, const Value& rhs,
                           Name name = {}, Flags flags = {});
  Instruction fcmp_unordered(std::string_view comparison, const Value& lhs, const Value& rhs,
                             Name name = {}, Flags flags = {});
  Instruction select(const Value& condition, const Value& lhs, const Value& rhs, Name name = {},
                     Flags flags = {});

  // Casts. Each returns `value` itself if it has the type already.

  Value trunc(const Value& value, const Type& type, Name name = {});
  Value zext(const Value& value, const Type& type, Name name = {});
  Value sext(const Value& value, const Type& type, Name name = {});
  Value fptrunc(const Value& value, const Type& type, Name name = {});
  Value fpext(const Value& value, const Type& type, Name name = {});
  Value fptoui(const Value& value, const Type& type, Name name = {});
  Value fptosi(const Value& value, const Type& type, Name name = {});
  Value uitofp(const Value& value, const Type& type, Name name = {});
  Value sitofp(const Value& value, const Type& type, Name name = {});
  Value ptrtoint(const Value& value, const Type& type, Name name = {});
  Value inttoptr(const Value& value, const Type& type, Name name = {});
  Value bitcast(const Value& value, const Type& type, Name name = {});
  Value addrspacecast(const Value& value, const Type& type, Name name = {});

  // Memory. The type may be left out when the pointer is an alloca or a global. An alignment of
  // zero is the type's own. An ordering is "monotonic", "acquire", "seq_cst", ...

  Instruction alloca(const Type& type, Name name = {});
  Instruction alloca(const Type& type, const Value& count, Name name = {});
  Instruction load(const Value& pointer, Name name = {}, uint64_t alignment = 0);
  Instruction load(const Type& type, const Value& pointer, Name name = {}, uint64_t alignment = 0);
  Instruction store(const Value& value, const Value& pointer, uint64_t alignment = 0);
  Instruction gep(const Value& pointer, List<Value> indices, Name name = {}, Flags flags = {});
  Instruction gep(const Type& type, const Value& pointer, List<Value> indices, Name name = {},
                  Flags flags = {});
  Instruction load_atomic(const Value& pointer, std::string_view ordering, uint64_t alignment,
                          Name name = {});
  Instruction load_atomic(const Type& type, const Value& pointer, std::string_view ordering,
                          uint64_t alignment, Name name = {});
  Instruction store_atomic(const Value& value, const Value& pointer, std::string_view ordering,
                           uint64_t alignment);
  /// `operation` is "add", "xchg", "umax", ...
  Instruction atomic_rmw(std::string_view operation, const Value& pointer, const Value& value,
                         std::string_view ordering, Name name = {});
  /// Without `on_failure`, it is the strongest that `ordering` allows.
  Instruction cmpxchg(const Value& pointer, const Value& expected, const Value& replacement,
                      std::string_view ordering, std::string_view on_failure = {}, Name name = {});
  Instruction fence(std::string_view ordering, std::string_view scope = {});
  /// `va_arg` itself is a macro.
  Instruction va_arg_(const Value& list, const Type& type, Name name = {});

  // Aggregates and vectors.

  Instruction extract_value(const Value& aggregate, uint32_t index, Name name = {});
  Instruction extract_value(const Value& aggregate, std::initializer_list<uint32_t> indices,
                            Name name = {}) {
    return extract_value(aggregate, std::span(indices), name);
  }
  Instruction extract_value(const Value& aggregate, std::span<const uint32_t> indices,
                            Name name = {});
  Instruction insert_value(const Value& aggregate, const Value& value, uint32_t index,
                           Name name = {});
  Instruction insert_value(const Value& aggregate, const Value& value,
                           std::initializer_list<uint32_t> indices, Name name = {}) {
    return insert_value(aggregate, value, std::span(indices), name);
  }
  Instruction insert_value(const Value& aggregate, const Value& value,
                           std::span<const uint32_t> indices, Name name = {});
  Instruction extract_element(const Value& vector, const Value& index, Name name = {});
  Instruction insert_element(const Value& vector, const Value& value, const Value& index,
                             Name name = {});
  Instruction shuffle_vector(const Value& first, const Value& second, const Value& mask,
                             Name name = {});

  // Control flow.

  Instruction branch(const Block& target);
  Instruction cbranch(const Value& condition, const Block& if_true, const Block& if_false);
  Switch switch_(const Value& value, const Block& otherwise);
  IndirectBranch branch_indirect(const Value& address);
  Instruction ret(const Value& value);
  Instruction ret_void();
  Instruction unreachable();
  Phi phi(const Type& type, Name name = {}, Flags flags = {});

  /// Takes the function's calling convention, and the attributes of its result and parameters.
  Call call(const Function& function, List<Value> arguments, Name name = {});
  Call call(const Type& function_type, const Value& pointer, List<Value> arguments, Name name = {});
  Call invoke(const Function& function, List<Value> arguments, const Block& normal,
              const Block& unwind, Name name = {});
  Call invoke(const Type& function_type, const Value& pointer, List<Value> arguments,
              const Block& normal, const Block& unwind, Name name = {});
  LandingPad landingpad(const Type& type, Name name = {}, Cleanup cleanup = Cleanup::No);
  Instruction resume(const Value& exception);

  // Inline assembly.

  Call asm_(const Type& function_type, std::string_view assembly, std::string_view constraints,
            List<Value> arguments, SideEffect side_effect, Name name = {});
  Call load_reg(const Type& type, std::string_view register_name, Name name = {});
  Call store_reg(const Value& value, const Type& type, std::string_view register_name);

  // Intrinsics, which are declared on first use.

  Instruction assume(const Value& condition);
  Instruction bswap(const Value& value, Name name = {});
  Instruction bitreverse(const Value& value, Name name = {});
  Instruction ctpop(const Value& value, Name name = {});
  Instruction ctlz(const Value& value, const Value& zero_is_poison, Name name = {});
  Instruction cttz(const Value& value, const Value& zero_is_poison, Name name = {});
  Instruction fma(const Value& lhs, const Value& rhs, const Value& addend, Name name = {});
  /// Between a wider float and the bits of a half, as i16.
  Instruction convert_to_fp16(const Value& value, Name name = {});
  Instruction convert_from_fp16(const Value& bits, const Type& type, Name name = {});

  /// One line, which prints after a `;`.
  Instruction comment(std::string_view text);

 private:
  class State;

  struct Position {
    Block block;
    Instruction next;  ///< Null at the block's end.
  };

  class Detour {
   public:
    Detour(IRBuilder& builder, const Block& block);
    Detour(const Detour&) = delete;
    Detour& operator=(const Detour&) = delete;
    ~Detour() { builder_.position_ = std::move(saved_); }

   private:
    IRBuilder& builder_;
    Position saved_;
  };

  /// Checks the position, and makes it the state's.
  State& ready();
  std::pair<Block, Block> fork(const Value& condition, Name second, Likely likely);

  template <typename Build>
  void build_arm(const Block& start, const Block& after, Build& build) {
    position_at_end(start);
    build();
    if (!block().is_terminated()) branch(after);
    position_at_end(after);
  }

  Position position_;
  Metadata location_;
  std::unique_ptr<State> state_;
};

}  // namespace dropforge
