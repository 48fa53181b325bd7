#include "python/ir/printer.h"

#include "python/ir/globals.h"
#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::python::front {
namespace {

using ir::InstId;
using ir::Value;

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
    const Ref result = result_of(function_type);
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

  void metadata() { write_attachments(out_, detail("metadata"_str), ", "); }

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

}  // namespace

void write_argument(Text& out, nb::handle argument, Form form) {
  const Local* const local = stock_local(argument, form);
  local != nullptr ? Printer(out, local->code()).argument(local->id.inst()) : out.write(argument);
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

}  // namespace dropforge::python::front
