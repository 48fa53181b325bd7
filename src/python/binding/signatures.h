// What Python must know to call a compiled function: the types, and where each argument goes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dropforge::python {

struct ModuleHandle;

// A frame has a word for each register that takes an argument, and then those of the stack.
#ifdef __aarch64__
inline constexpr size_t kIntegerRegisters = 8;
#else
inline constexpr size_t kIntegerRegisters = 6;
#endif
inline constexpr size_t kFloatRegisters = 8, kStackWords = 32;
inline constexpr size_t kFirstStackWord = kIntegerRegisters + kFloatRegisters;
inline constexpr size_t kFrameWords = kFirstStackWord + kStackWords;

enum class Kind : uint8_t { Void, Integer, Float, Double, Pointer };

struct Scalar {
  Kind kind = Kind::Void;
  uint8_t bits = 0;
};

struct Parameter {
  Scalar type;
  Scalar pointee;  ///< Void if any buffer will do.
  bool is_unsigned = false;
  bool is_read_only = false;
  uint8_t word = 0;  ///< Its place in the frame.
};

struct Signature {
  std::string name;
  std::string text;
  std::string problem;  ///< Why Python cannot call the function, if it cannot.
  Parameter result;
  std::vector<Parameter> parameters;
  bool uses_stack = false;
};

/// Of the functions that other modules can see.
std::vector<Signature> list_signatures(const ModuleHandle& handle);

bool takes_pointers(const Signature& signature);

/// Takes each parameter's pointee as it is spelled. As in C, a pointer to bytes takes any buffer.
void set_pointees(Signature& signature, const std::vector<std::string>& pointees);

}  // namespace dropforge::python
