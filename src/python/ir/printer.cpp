#include "python/ir/printer.h"

#include <cstring>

#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::python::front {
namespace {

using ir::InstId;
using ir::Value;

/// A string whose appends are inlined, which std::string's are not.
class Text {
 public:
  template <typename... Pieces>
  void write(const Pieces&... pieces) {
    (put(pieces), ...);
  }

  void put_escaped(std::string_view name) {
    char* next = room(3 * name.size());
    for (const char letter : name) {
      if (letter == '\\' || letter == '"') {
        next = std::copy_n(letter == '"' ? "\\22" : "\\5c", 3, next);
      } else {
        *next++ = letter;
      }
    }
    size_ = next - storage_.get();
  }

  /// Removes the white space at the end, but none before `start`.
  void strip(size_t start) {
    while (size_ > start && (view().back() == ' ' || view().back() == '\n')) --size_;
  }

  size_t size() const { return size_; }
  std::string_view view() const { return {storage_.get(), size_}; }

 private:
  char* room(size_t count) {
    if (size_ + count >= capacity_) [[unlikely]] {
      grow(count);
    }
    return storage_.get() + size_;
  }
  [[gnu::noinline]] void grow(size_t count) {
    const size_t capacity = 2 * (size_ + count) + 1000;
    // A large block is remapped rather than copied.
    void* const moved = std::realloc(storage_.get(), capacity);
    if (moved == nullptr) throw std::bad_alloc();
    std::ignore = storage_.release();
    storage_.reset(static_cast<char*>(moved));
    capacity_ = capacity;
  }

  [[gnu::always_inline]] void put(std::string_view text) {
    std::copy_n(text.data(), text.size(), room(text.size()));
    size_ += text.size();
  }
  template <size_t kSize>
  [[gnu::always_inline]] void put(const char (&text)[kSize]) {
    std::memcpy(room(kSize), text, kSize - 1);
    size_ += kSize - 1;
  }
  void put(long long number) {
    constexpr size_t kDigits = 24;
    char* const start = room(kDigits);
    size_ += std::to_chars(start, start + kDigits, number).ptr - start;
  }
  /// As `str` gives it.
  void put(nb::handle object) {
    const Ref text = owned(PyObject_Str(object.ptr()));
    put(view_of(text));
  }

  std::unique_ptr<char, decltype([](char* block) { std::free(block); })> storage_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

void write_quoted(Text& out, nb::handle name) {
  out.write("\"");
  out.put_escaped(view_of(name));
  out.write("\"");
}

// The bits in hexadecimal, padded on the left to sixteen columns.
void write_double(Text& out, double number) {
  constexpr std::string_view kPadding = "              ";
  char digits[16];
  const std::string_view hex(
      digits, std::to_chars(digits, std::end(digits), std::bit_cast<uint64_t>(number), 16).ptr);
  out.write(kPadding.substr(std::min(hex.size(), kPadding.size())), "0x", hex);
}

bool write_number(Text& out, const Constant& constant) {
  if (constant.type == nullptr || constant.value == nullptr) return false;
  const Kind kind = stock_kind_of(constant.type);
  if (kind == Kind::Integer && PyLong_CheckExact(constant.value)) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(constant.value, &overflow);
    if (overflow == 0) out.write(number);
    return overflow == 0;
  }
  if (kind != Kind::Double || !PyFloat_CheckExact(constant.value)) return false;
  write_double(out, PyFloat_AS_DOUBLE(constant.value));
  return true;
}

void write_reference(Text& out, nb::handle value) {
  if (const Constant* constant = stock_constant(value); constant && write_number(out, *constant)) {
    return;
  }
  if (is_stock_global(value)) {
    out.write("@");
    return write_quoted(out, attribute(value, "_name"_str));
  }
  out.write(call_method(value, "get_reference"_str));
}

// The words of an AttributeSet, with a space on the given side of each.
enum class Space : uint8_t { Before, After };
void write_words(Text& out, nb::handle words, Space space) {
  if (!is_true(words)) return;
  for (const nb::handle word : words) {
    space == Space::Before ? out.write(" ", word) : out.write(word, " ");
  }
}
Ref attribute_words(const Ref& set, nb::handle type) {
  return set.is_valid() ? call_method(set, "_to_list"_str, type) : Ref();
}

class Printer {
 public:
  Printer(Text& out, Code& code) : out_(out), code_(code) {}

  void argument(InstId id) {
    const nb::handle type = code_.type_of(id);
    const Ref words = attribute_words(code_.detail(id, "attributes"_str), type);
    if (code_.slot(id).form == Form::ReturnValue) {
      write_words(out_, words, Space::After);
      return out_.write(type);
    }
    out_.write(type, " ");
    write_words(out_, words, Space::After);
    reference(id);
  }

  void block(ir::BlockId block) {
    const std::string name = code_.names().spell(code_.slot(block).name);
    if (!is_digit(name[0]) && std::ranges::all_of(name, is_name_character)) {
      out_.write(name, ":\n");
    } else {
      write_quoted(out_, str_from(name));
      out_.write(":\n");
    }
    for (InstId id = code_.body[block].first; id; id = code_.body[id].next) {
      out_.write("  ");
      statement(id);
      out_.write("\n");
    }
  }

  void operation(InstId id) {
    id_ = id;
    const Form form = code_.slot(id).form;
    switch (form) {
      case Form::CallInstr: call(id); break;
      case Form::Ret:
        opname();
        if (operand_count() != 0) write(" ", typed(0));
        break;
      case Form::Branch:
      case Form::ConditionalBranch:
        opname();
        write(" ", typed_from(0));
        return metadata();
      case Form::SwitchInstr: switch_cases(); break;
      case Form::SelectInstr:
        write("select ");
        joined_flags();
        write(" ", typed_from(0), " ");
        break;
      case Form::ICMPInstr:
      case Form::FCMPInstr:
        opname();
        write_words(out_, setting(), Space::Before);
        write(" ", predicate_name(code_.body[id]), " ", typed(0), ", ", operand(1), " ");
        break;
      case Form::CastInstr:
        opname();
        write(" ", typed(0), " to ", type(), " ");
        break;
      case Form::LoadInstr:
        write("load ", type(), ", ", typed(0));
        alignment(setting());
        break;
      case Form::StoreInstr:
        write("store ", typed_from(0));
        alignment(setting());
        break;
      case Form::AllocaInstr: return stack_slot();
      case Form::GEPInstr:
        code_.body[id].flags != 0 ? write("getelementptr inbounds ") : write("getelementptr ");
        write_words(out_, detail("flags"_str), Space::After);
        write(setting(), ", ", typed(0), ", ", typed_from(1), " ");
        break;
      case Form::PhiInstr: phi(); break;
      case Form::ExtractElement:
      case Form::InsertElement:
      case Form::ShuffleVector:
        opname();
        write(" ", typed_from(0));
        if (form == Form::ShuffleVector) write(" ");
        break;
      case Form::ExtractValue:
      case Form::InsertValue: member_access(); break;
      case Form::Unreachable: opname(); break;
      default: arithmetic();
    }
    metadata();
    write("\n");
  }

  void call(InstId id) {
    id_ = id;
    if (const Ref tail = detail("tail"_str); is_true(tail)) write(tail, " ");
    opname();
    const Ref function_type = function_type_of(code_.decode(operand(0)));
    const Ref result = attribute(function_type, "return_type"_str);
    write_words(out_, attribute_words(detail("fastmath"_str), result), Space::Before);
    write(" ");
    if (is_true(setting())) write(setting(), " ");
    write_words(out_, attribute_words(detail("return_attributes"_str), result), Space::After);
    const bool is_variadic = is_true(attribute(function_type, "var_arg"_str));
    write(is_variadic ? function_type : result, " ", operand(0), "(");
    const Ref attributes = detail("arg_attributes"_str);
    for (size_t index = 1; index < operand_count(); ++index) {
      const Ref type = operand_type(operand(index));
      if (index > 1) write(", ");
      write(type, " ");
      const Ref set = is_true(attributes) ? attributes.attr("get")(index - 1) : nb::none();
      if (!set.is_none()) {
        const Ref words = attribute_words(set, type);
        is_true(words) ? write_words(out_, words, Space::After) : write(" ");
      }
      write(operand(index));
    }
    write(")");
    write_words(out_, attribute_words(detail("attributes"_str), result), Space::Before);
  }

 private:
  /// The operands from `first` to before `end`, each with its type.
  struct Typed {
    size_t first;
    size_t end;
  };
  static Typed typed(size_t index) { return {index, index + 1}; }
  Typed typed_from(size_t first) const { return {first, operand_count()}; }

  template <typename... Pieces>
  [[gnu::always_inline]] void write(const Pieces&... pieces) {
    const auto put = [&]<typename Piece>(const Piece& piece) {
      if constexpr (std::is_same_v<Piece, Value>) {
        reference(piece);
      } else if constexpr (std::is_same_v<Piece, Typed>) {
        typed_operands(piece);
      } else {
        out_.write(piece);
      }
    };
    (put(pieces), ...);
  }

  size_t operand_count() const { return code_.body.operands(id_).size(); }
  Value operand(size_t index) const {
    if (index >= operand_count()) fail(PyExc_IndexError, "the instruction lacks an operand");
    return code_.body.operands(id_)[index];
  }
  nb::handle type() const { return code_.type_of(id_); }
  nb::handle setting() const { return code_.outside(code_.slot(id_).setting); }
  Ref detail(PyObject* name) const { return code_.detail(id_, name); }

  Ref operand_type(Value value) {
    if (value.is_local()) return nb::borrow(code_.type_of(value.inst()));
    return type_of(code_.decode(value));
  }

  void reference(Value value) {
    if (value.is_interned_constant()) return write_reference(out_, code_.outside(value.constant()));
    if (code_.slot(value).is_custom) return write_reference(out_, code_.decode(value));
    const Name name = code_.slot(value).name;
    out_.write("%\"");
    if (name.stem) out_.put_escaped(code_.names().stem(name));
    if (name.suffix != 0) out_.write(".", name.suffix);
    out_.write("\"");
  }

  void typed_operands(Typed range) {
    for (size_t index = range.first; index < range.end; ++index) {
      if (index != range.first) out_.write(", ");
      const Value value = operand(index);
      value.is_block() ? out_.write("label ") : out_.write(operand_type(value), " ");
      reference(value);
    }
  }

  void statement(InstId id) {
    if (code_.slot(id).is_custom || code_.slot(id).form == Form::Proxy) {
      return out_.write(code_.decode(code_.item(id)));
    }
    const size_t start = out_.size();
    if (kind_of(code_.type_of(id)) != Kind::Void) write(Value(id), " = ");
    operation(id);
    out_.strip(start);
  }

  void opname() {
    const ir::Opcode opcode = code_.body[id_].opcode;
    if (opcode > ir::Opcode::RetVoid && opcode != ir::Opcode::RawText) {
      return write(ir::name_of(opcode));
    }
    std::string name;
    append_opname(name, code_, id_);
    write(name);
  }

  void metadata() {
    if (!is_true(detail("metadata"_str))) return;
    write(call_method(code_.decode(id_), "_stringify_metadata"_str, Py_True));
  }

  void alignment(nb::handle bytes) {
    if (bytes.is_valid() && !bytes.is_none()) write(", align ", bytes);
  }

  void joined_flags() {
    const size_t start = out_.size();
    write_words(out_, setting(), Space::After);
    out_.strip(start);
  }

  void arithmetic() {
    opname();
    write_words(out_, setting(), Space::Before);
    write(" ", type(), " ");
    for (size_t index = 0; index < operand_count(); ++index) {
      if (index != 0) write(", ");
      write(operand(index));
    }
  }

  void switch_cases() {
    write("switch ", typed(0), ", label ", operand(1), " [");
    for (size_t index = 2; index < operand_count(); index += 2) {
      if (index != 2) write(" ");
      write(typed(index), ", label ", operand(index + 1));
    }
    write("]  ");
  }

  void stack_slot() {
    write("alloca ", setting());
    if (operand_count() != 0 && operand(0) != Value(ir::ConstantId(0))) write(", ", typed(0));
    alignment(detail("align"_str));
    metadata();
  }

  void phi() {
    write("phi ");
    joined_flags();
    write(" ", type(), " ");
    for (size_t index = 0; index < operand_count(); index += 2) {
      if (index != 0) write(", ");
      write("[", operand(index), ", ", operand(index + 1), "]");
    }
    write(" ");
  }

  void member_access() {
    opname();
    write(" ", typed_from(0));
    if (PyLong_CheckExact(setting().ptr())) return write(", ", setting(), " ");
    for (const nb::handle index : setting()) write(", ", index);
    write(" ");
  }

  Text& out_;
  Code& code_;
  InstId id_;
};

// Null unless `object` is a handle of that very class.
const Local* stock_local(nb::handle object, Form form) {
  if (!Py_IS_TYPE(object.ptr(), class_of(form))) return nullptr;
  const Local& local = local_from(object);
  return local.code().slot(local.id).form == form ? &local : nullptr;
}

void write_argument(Text& out, nb::handle argument, Form form) {
  const Local* const local = stock_local(argument, form);
  local != nullptr ? Printer(out, local->code()).argument(local->id.inst()) : out.write(argument);
}

void write_prototype(Text& out, nb::handle function) {
  const auto word = [&](PyObject* name) {
    if (const Ref text = attribute(function, name); is_true(text)) out.write(text, " ");
  };
  is_true(attribute(function, "blocks"_str)) ? out.write("define ") : out.write("declare ");
  word("linkage"_str);
  word("calling_convention"_str);
  write_argument(out, attribute(function, "return_value"_str), Form::ReturnValue);
  out.write(" ");
  write_reference(out, function);
  out.write("(");
  std::string_view separator;
  const Ref arguments = tuple_of(attribute(function, "args"_str));
  for (PyObject* argument : items(arguments)) {
    out.write(std::exchange(separator, ", "));
    write_argument(out, argument, Form::Argument);
  }
  const Ref type = attribute(function, "ftype"_str);
  if (is_true(attribute(type, "var_arg"_str))) out.write(separator, "...");
  out.write(")");
  if (own_attribute(function, "attributes"_str) || own_attribute(function, "metadata"_str) ||
      own_attribute(function, "section"_str)) {
    out.write(call_method(function, "_trailer"_str));
  }
  out.write("\n");
}

void write_blocks(Text& out, nb::handle blocks) {
  for (const nb::handle block : blocks) {
    if (const Local* local = stock_local(block, Form::Block)) {
      Printer(out, local->code()).block(local->id.block());
      continue;
    }
    const nb::list pieces;
    call_method(block, "descr"_str, pieces);
    for (const nb::handle piece : tuple_of(pieces)) out.write(piece);
  }
}

void write_global(Text& out, nb::handle global, Bodies bodies) {
  if (!is_stock_function(global)) return out.write(global);
  write_prototype(out, global);
  const Ref blocks = attribute(global, "blocks"_str);
  if (!is_true(blocks)) return;
  out.write("{\n");
  bodies == Bodies::Printed ? write_blocks(out, blocks) : out.write("unreachable\n");
  out.write("}\n");
}

void write_module(Text& out, nb::handle module, Bodies bodies) {
  out.write("; ModuleID = \"", attribute(module, "name"_str), "\"\ntarget triple = \"",
            attribute(module, "triple"_str), "\"\ntarget datalayout = \"",
            attribute(module, "data_layout"_str), "\"\n");
  for (const nb::handle line : call_method(module, "_get_type_lines"_str)) out.write("\n", line);
  for (const nb::handle global : call_method(attribute(module, "globals"_str), "values"_str)) {
    out.write("\n");
    write_global(out, global, bodies);
  }
  for (const nb::handle line : call_method(module, "_get_metadata_lines"_str)) {
    out.write("\n", line);
  }
}

template <void (*kWrite)(Text&, nb::handle)>
Ref text_of(const Call& call) {
  Text out;
  kWrite(out, call[0]);
  return str_from(out.view());
}

void write_whole_module(Text& out, nb::handle module) {
  write_module(out, module, Bodies::Printed);
}
void write_float(Text& out, nb::handle number) {
  write_double(out, PyFloat_AsDouble(owned(PyNumber_Float(number.ptr())).ptr()));
}

constexpr Method kFunctions[] = {
    {"module_text", "module", text_of<write_whole_module>},
    {"prototype_text", "function", text_of<write_prototype>},
    {"blocks_text", "blocks", text_of<write_blocks>},
    {"quoted", "name", text_of<write_quoted>},
    {"double_text", "number", text_of<write_float>},
};

}  // namespace

std::string print_module(nb::handle module, Bodies bodies) {
  Text out;
  write_module(out, module, bodies);
  return std::string(out.view());
}

Ref describe_local(const Local& local) {
  Text out;
  Printer printer(out, local.code());
  if (local.id.is_block()) {
    printer.block(local.id.block());
  } else if (local.code().slot(local.id).form < Form::Block) {
    printer.argument(local.id.inst());
  } else {
    printer.operation(local.id.inst());
  }
  return str_from(out.view());
}

Ref describe_call(const Local& local) {
  if (!local.id.is_local()) fail(PyExc_TypeError, "expected an instruction");
  Text out;
  Printer(out, local.code()).call(local.id.inst());
  return str_from(out.view());
}

void append_opname(std::string& out, Code& code, InstId id) {
  const ir::Opcode opcode = code.body[id].opcode;
  const Ref given = opcode == ir::Opcode::RawText ? code.detail(id, "_opname"_str) : Ref();
  if (given.is_valid()) {
    out += view_of(given);
  } else {
    out += opcode == ir::Opcode::RetVoid ? "ret void" : ir::name_of(opcode);
  }
}

std::string_view predicate_name(const ir::Inst& inst) {
  return inst.detail < std::size(kPredicateNames) ? kPredicateNames[inst.detail] : "";
}

Ref function_type_of(nb::handle callee) {
  return attribute(callee, is_stock_function(callee) ? "ftype"_str : "function_type"_str);
}

void add_printer(const nb::module_& module) {
  checked(PyModule_AddFunctions(module.ptr(), MethodTable<kFunctions>::definitions()));
}

}  // namespace dropforge::python::front
