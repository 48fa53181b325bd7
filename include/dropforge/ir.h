// Modules, and handles to the things in them. docs/cpp.md is the manual.
//
// A handle is cheap to copy and does not keep its module alive. Using one that is null, stale or
// from another module throws InvalidInput of kind "UsageError". Keywords (linkages, orderings,
// flags, attributes) are strings, spelled as in LLVM's text. A module and its handles are for one
// thread at a time; separate modules share nothing.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dropforge/error.h"

namespace dropforge {

namespace detail {
struct Access;
struct ModuleState;
}  // namespace detail

class Block;
class Function;
class Metadata;
class Value;

/// A parameter that takes a braced list, a vector, an array or a span.
template <typename T>
class List : public std::span<const T> {
 public:
  using std::span<const T>::span;
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

enum class Packed : bool { No, Yes };
enum class VarArg : bool { No, Yes };
enum class Distinct : bool { No, Yes };

class Type {
 public:
  explicit operator bool() const { return state_ != nullptr; }
  bool operator==(const Type&) const = default;
  std::string str() const;

  bool is_void() const;
  bool is_integer() const;
  bool is_float() const;
  bool is_pointer() const;
  bool is_vector() const;
  bool is_array() const;
  bool is_struct() const;
  bool is_function() const;
  /// Of an integer or a float.
  unsigned width() const;
  /// How many elements, fields or parameters it has.
  uint64_t count() const;
  /// An element, field or parameter.
  Type member(uint64_t index = 0) const;
  Type return_type() const;
  /// Completes an identified struct, once.
  void set_body(List<Type> fields, Packed packed = Packed::No) const;

  /// An integer is truncated to the type and a float is rounded. A vector gets it in every lane.
  template <std::integral Integer>
  Value constant(Integer number) const;
  Value constant(double number) const;
  /// An array, struct or vector.
  Value aggregate(List<Value> members) const;
  /// An integer or a float from its bits, lowest word first.
  Value from_bits(List<uint64_t> words) const;
  /// Zero, null or zeroinitializer.
  Value null() const;
  Value undef() const;
  Value poison() const;

 private:
  friend struct detail::Access;
  Value signed_constant(int64_t number) const;
  Value unsigned_constant(uint64_t number) const;

  std::shared_ptr<detail::ModuleState> state_;
  uint32_t id_ = 0;
};

/// `"noinline"`, `{"align", 16}`, `{"byval", type}`, `{"memory", "argmem: read"}`.
struct Attribute {
  Attribute(const char* name) : name(name) {}
  Attribute(std::string_view name, uint64_t number) : name(name), number(number) {}
  Attribute(std::string_view name, Type type) : name(name), type(std::move(type)) {}
  Attribute(std::string_view name, std::string_view text) : name(name), text(text) {}
  /// `"key"="text"`
  static Attribute custom(std::string_view key, std::string_view text = {}) {
    Attribute attribute(key, text);
    attribute.is_custom = true;
    return attribute;
  }

  std::string name;
  std::string text;
  uint64_t number = 0;
  Type type;
  bool is_custom = false;
};

/// Any operand: a constant, global, argument, instruction, block or metadata node.
class Value {
 public:
  explicit operator bool() const { return state_ != nullptr; }
  bool operator==(const Value&) const = default;
  /// An instruction's line; for anything else, how it reads as an operand.
  std::string str() const;
  Type type() const;
  bool is_constant() const;

  /// Empty if it has none.
  std::string name() const;
  /// A name that is taken gets a numeric suffix.
  void set_name(std::string_view name) const;

  /// The same value as another kind of handle, whose methods throw if it is not of that kind.
  template <std::derived_from<Value> Handle>
  Handle as() const {
    Handle handle;
    static_cast<Value&>(handle) = *this;
    return handle;
  }

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::ModuleState> state_;
  uint32_t bits_ = 0;
  // For what lives in a function: which one, and which of the bodies that it has had.
  uint32_t function_ = 0;
  uint32_t generation_ = 0;
};

template <std::integral Integer>
Value Type::constant(Integer number) const {
  if constexpr (std::signed_integral<Integer>) return signed_constant(number);
  return unsigned_constant(static_cast<uint64_t>(number));
}

class Metadata : public Value {};

class Argument : public Value {
 public:
  void add_attribute(const Attribute& attribute) const;
};

class Instruction : public Value {
 public:
  /// "add", "br", ...
  std::string_view opname() const;
  Block block() const;
  std::vector<Value> operands() const;
  /// Replaces the flags: "nuw nsw", "inbounds", "fast", "volatile", ...
  void set_flags(std::string_view flags) const;
  /// For alloca and memory accesses.
  void set_alignment(uint64_t bytes) const;
  void set_metadata(std::string_view kind, const Metadata& node) const;
  /// For a branch or switch: one weight per target.
  void set_weights(List<uint32_t> weights) const;
  /// Rewrites every use, in time proportional to the function, and erases the instruction.
  void replace_with(const Value& replacement) const;
  /// A use that remains fails verification.
  void erase() const;
};

class Phi : public Instruction {
 public:
  void add_incoming(const Value& value, const Block& from) const;
};

class Switch : public Instruction {
 public:
  void add_case(const Value& value, const Block& target) const;
  void add_case(int64_t number, const Block& target) const;
};

class IndirectBranch : public Instruction {
 public:
  void add_destination(const Block& target) const;
};

class LandingPad : public Instruction {
 public:
  /// A pointer is a catch clause, and an array is a filter.
  void add_clause(const Value& clause) const;
};

/// A call or an invoke.
class Call : public Instruction {
 public:
  /// "tail", "musttail", "notail" or "".
  void set_tail(std::string_view kind) const;
  void set_calling_convention(std::string_view name) const;
  void add_attribute(const Attribute& attribute) const;
  void add_return_attribute(const Attribute& attribute) const;
  void add_argument_attribute(size_t index, const Attribute& attribute) const;
};

class Block : public Value {
 public:
  Function function() const;
  std::vector<Instruction> instructions() const;
  /// Null if it has none yet.
  Instruction terminator() const;
  bool is_terminated() const;
  /// Its `blockaddress`.
  Value address() const;
  /// With its instructions.
  void erase() const;
};

/// A function, variable or alias. As a value it is its address.
class GlobalValue : public Value {
 public:
  /// What it holds, or its function type.
  Type value_type() const;
  bool is_declaration() const;
  std::string_view linkage() const;
  void set_linkage(std::string_view linkage) const;
  /// "default", "hidden" or "protected".
  void set_visibility(std::string_view visibility) const;
  /// "unnamed_addr", "local_unnamed_addr" or "".
  void set_unnamed_address(std::string_view kind) const;
  void set_section(std::string_view section) const;
  void set_alignment(uint64_t bytes) const;
  void set_metadata(std::string_view kind, const Metadata& node) const;
  /// A use that remains fails verification.
  void erase() const;
};

class GlobalVariable : public GlobalValue {
 public:
  /// Null in a declaration.
  Value initializer() const;
  void set_initializer(const Value& constant) const;
  void set_constant(bool is_constant) const;
  void set_thread_local(bool is_thread_local) const;
};

class Function : public GlobalValue {
 public:
  Argument arg(size_t index) const;
  std::vector<Argument> args() const;
  std::vector<Block> blocks() const;
  Block entry_block() const;
  Block append_basic_block(std::string_view name = {}) const;
  Block insert_basic_block(const Block& before, std::string_view name = {}) const;
  /// "ccc", "fastcc", "coldcc", ... Calls that are built later follow it.
  void set_calling_convention(std::string_view name) const;
  void add_attribute(const Attribute& attribute) const;
  void add_return_attribute(const Attribute& attribute) const;
  void set_personality(const Value& personality) const;
  /// Makes it an external declaration.
  void delete_body() const;
};

/// A field of a debug-info node: `{"line", 3}`, `{"name", "main"}`, `{"file", node}`.
struct DebugField {
  enum class Kind : uint8_t { Value, Text, Keyword };

  DebugField(std::string_view name, Value value) : name(name), value(std::move(value)) {}
  DebugField(std::string_view name, std::string_view text)
      : kind(Kind::Text), name(name), text(text) {}
  template <std::integral Integer>
  DebugField(std::string_view name, Integer number)
      : kind(Kind::Keyword), name(name), text(std::to_string(number)) {
    if constexpr (std::same_as<Integer, bool>) text = number ? "true" : "false";
  }
  /// Written without quotes: `DW_LANG_C`, `FullDebug`.
  static DebugField keyword(std::string_view name, std::string_view word) {
    DebugField field(name, word);
    field.kind = Kind::Keyword;
    return field;
  }

  Kind kind = Kind::Value;
  std::string name;
  std::string text;
  Value value;
};

/// Moving a module keeps its handles valid. A copy is deep, and has handles of its own.
class Module {
 public:
  explicit Module(std::string_view name = {});
  /// Reads LLVM's text without verifying it. `file` names it in errors.
  static Module parse(std::string_view text, const std::string& file = "<string>");
  /// The same for LLVM's bitcode.
  static Module parse_bitcode(std::string_view bytes, const std::string& file = "<bitcode>");
  Module(const Module& other);
  Module(Module&& other) noexcept;
  Module& operator=(Module other) noexcept;
  ~Module();

  std::string str() const;
  /// Verifies first.
  std::string as_bitcode() const;
  /// Throws InvalidInput of kind "VerifyError".
  void verify() const;
  /// Copies `other` in, by LLVM's linkage rules. A "LinkError" leaves this module as it was.
  void link_in(const Module& other);

  std::string triple() const;
  void set_triple(std::string_view triple);
  std::string data_layout() const;
  void set_data_layout(std::string_view layout);

  Type void_type() const;
  Type int_type(unsigned bits);
  Type half_type() const;
  Type bfloat_type() const;
  Type float_type() const;
  Type double_type() const;
  Type x86_fp80_type() const;
  Type fp128_type() const;
  Type metadata_type() const;
  Type pointer_type(unsigned address_space = 0);
  Type array_type(const Type& element, uint64_t count);
  Type vector_type(const Type& element, uint64_t count);
  Type struct_type(List<Type> fields, Packed packed = Packed::No);
  /// The struct of that name; a new one is opaque until `set_body`.
  Type identified_type(std::string_view name);
  Type function_type(const Type& result, List<Type> parameters, VarArg var_arg = VarArg::No);

  /// An array of i8 that holds exactly these bytes.
  Value bytes(std::string_view content);
  /// A new private constant that holds `text` and a terminating zero.
  GlobalVariable add_string(std::string_view text);
  Value constant_gep(const Type& element, const Value& base, List<Value> indices);
  /// `opname` is "trunc", "ptrtoint", "inttoptr", "bitcast" or "addrspacecast".
  Value constant_cast(std::string_view opname, const Value& constant, const Type& type);

  // A name that is taken is a "NameError". An empty name gives a numbered global.
  Function add_function(std::string_view name, const Type& type);
  GlobalVariable add_global(std::string_view name, const Type& type, unsigned address_space = 0);
  GlobalValue add_alias(std::string_view name, const Type& value_type, const Value& target);
  /// `name`, with a suffix if a global has it.
  std::string unique_name(std::string_view name);

  // Null if there is none of that name and kind.
  Function get_function(std::string_view name) const;
  GlobalVariable get_global(std::string_view name) const;
  GlobalValue get_alias(std::string_view name) const;
  std::vector<Function> functions() const;
  std::vector<GlobalVariable> globals() const;

  /// A tuple of constants, metadata and nulls.
  Metadata add_metadata(List<Value> elements, Distinct distinct = Distinct::No);
  Metadata metadata_string(std::string_view text);
  /// `kind` is "DIFile", "DILocation", ...
  Metadata add_debug_info(std::string_view kind, List<DebugField> fields,
                          Distinct distinct = Distinct::No);
  void add_named_metadata(std::string_view name, const Metadata& node);

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::ModuleState> state_;
};

}  // namespace dropforge
