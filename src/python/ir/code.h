// A function's code is an ir::Body. Python's arguments, blocks and instructions are handles into
// it, so an instruction that nobody holds costs no object.
//
// Types, constants and globals stand outside the body, and may be of any class or module. Until the
// body is lowered, its TypeIds and ConstantIds index a table of those objects.
#pragma once

#include "ir/body.h"
#include "python/ir/scope.h"
#include "python/ir/types.h"

namespace dropforge::python::front {

/// The public class of a handle, which decides its text. A class names its form in `_form`.
enum class Form : uint8_t {
#define FORM(name) name,
#include "python/ir/forms.def"
#undef FORM
};

PyTypeObject* class_of(Form form);
Form form_named(nb::handle name);

/// What Python knows about a record beyond the IR.
struct Slot {
  PyObject* handle = nullptr;  ///< Owned if pinned; otherwise it clears this when it dies.
  Name name{};
  ir::Value parent{};
  /// The form's one setting, as it was given: flags, alignment, element type, indices or calling
  /// convention. Rarer ones are attributes of the handle.
  ir::ConstantId setting{0};
  Form form = Form::Argument;
  bool is_pinned = false;
  bool is_custom = false;  ///< Its text comes from Python.
};

/// All that a new record needs. Null stands for no name or setting.
struct Recipe {
  Form form;
  ir::Opcode opcode;
  PyObject* type;
  std::span<PyObject* const> operands{};
  PyObject* name = nullptr;
  PyObject* setting = nullptr;
  uint8_t detail = 0;  ///< These two go into the record itself.
  uint16_t flags = 0;
};

class Code {
 public:
  Code(PyObject* owner, Ref scope, size_t argument_count);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  ir::Body body;

  Names& names() const { return as<Scope>(scope_).names; }
  const Ref& scope() const { return scope_; }
  Slot& slot(ir::Value local) {
    return local.is_block() ? blocks_[local.block()].slot : slots_[local.inst()];
  }
  bool contains(ir::Value value) const;

  // The objects outside. The table only grows, so they live as long as the code. Index 0 is None.

  ir::ConstantId keep(PyObject* object) {
    if (object == nullptr || object == Py_None) return ir::ConstantId(0);
    constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;
    const uint64_t hash = reinterpret_cast<uintptr_t>(object) * kScatter >> 32;
    uint32_t& recent = recently_kept_[hash % recently_kept_.size()];
    if (outside_[ir::ConstantId(recent)] != object) recent = keep_anew(object).index;
    return ir::ConstantId(recent);
  }
  PyObject* outside(ir::ConstantId id) const { return outside_[id]; }
  size_t outside_count() const { return outside_.size(); }
  PyObject* type_of(ir::InstId id) const { return outside(ir::ConstantId(body[id].type.index)); }
  void set_type(ir::InstId id, PyObject* type) { body[id].type = ir::TypeId(keep(type).index); }

  inline ir::Value encode(PyObject* object);
  /// The same object every time.
  Ref decode(ir::Value value);

  // Records.

  /// The opcode must be pooled, or take as many operands as are given.
  ir::InstId create(const Recipe& recipe, ir::Value parent);
  /// The handle of a new record, which is also inserted in `block` at `index`.
  Ref emit(const Recipe& recipe, ir::BlockId block, Py_ssize_t index);
  /// Fills in one of the records that the body began with.
  void define_argument(ir::InstId id, PyObject* type, ir::Value parent);
  ir::BlockId create_block(PyObject* name, ir::Value parent);
  void reshape(ir::InstId id, ir::Opcode opcode, std::span<PyObject* const> operands);
  void rename(ir::Value local, PyObject* wanted);

  /// Lives only while Python holds it, unless it is pinned.
  Ref handle(ir::Value local);
  void bind(nb::handle handle, ir::Value local);
  void pin(ir::Value local);
  /// An attribute that was set on the handle, or else null.
  Ref detail(ir::Value local, PyObject* name);

  // A block as a Python list.

  size_t length(ir::BlockId block) const { return blocks_[block].length; }
  /// Constant time at either end, and next to the last position asked for.
  ir::InstId at(ir::BlockId block, size_t index);
  /// What cannot be linked in, being foreign or in a block already, is held by a raw-text record.
  void insert(ir::BlockId block, Py_ssize_t index, ir::Value item);
  void remove(ir::BlockId block, size_t index);
  /// What was inserted to make this record.
  ir::Value item(ir::InstId id);
  ir::Value& terminator(ir::BlockId block) { return blocks_[block].terminator; }
  bool is_terminated(ir::BlockId block) const {
    const ir::Value last = blocks_[block].terminator;
    return !last.is_interned_constant() || outside(last.constant()) != Py_None;
  }

  int traverse(visitproc visit, void* arg) const;
  void clear();

 private:
  friend class CodeSaver;
  friend class CodeRestorer;

  struct BlockState {
    Slot slot;
    ir::Value terminator = ir::ConstantId(0);
    uint32_t length = 0;
    uint32_t cursor_index = 0;
    ir::InstId cursor{};
  };

  ir::ConstantId keep_anew(PyObject* object);
  void set_operands(ir::InstId id, std::span<PyObject* const> operands);
  void set_pooled_operands(ir::InstId id, std::span<PyObject* const> operands);

  PyObject* owner_;
  Ref scope_;
  SideTable<ir::InstId, Slot> slots_;
  SideTable<ir::BlockId, BlockState> blocks_;
  SideTable<ir::ConstantId, PyObject*> outside_;
  uint32_t pinned_limit_ = 0;                 // No record from here on is pinned.
  std::array<uint32_t, 64> recently_kept_{};  // By a hash of the object's address.
};

struct CodeObject {
  Header header;
  Code* code;

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict}; }
};

/// The base of Argument, Block and Instruction.
struct Local {
  Header header;
  PyObject* owner;  ///< A CodeObject. Null until `__init__` has run; it never changes afterwards.
  ir::Value id;

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict, &owner}; }
  Code& code() const { return *as<CodeObject>(owner).code; }
};

/// Its `tp_dealloc`.
void delete_handle(PyObject* self);

ir::Value Code::encode(PyObject* object) {
  const Local* const local = try_as<Local>(object);
  return local != nullptr && local->owner == owner_ ? local->id : keep(object);
}

[[noreturn]] void fail_not_local(nb::handle object);

/// These raise TypeError for any other object.
inline Local& local_from(nb::handle object) {
  Local* const local = try_as<Local>(object);
  if (local == nullptr || local->owner == nullptr) fail_not_local(object);
  return *local;
}
inline Local& block_from(nb::handle object) {
  Local& local = local_from(object);
  if (!local.id.is_block()) fail(PyExc_TypeError, "expected a block");
  return local;
}
Code& code_from(nb::handle object);

Ref make_code(Ref scope, size_t argument_count);

/// Its pickled state.
Ref save_code(Code& code);
void restore_code(Code& code, nb::handle state);

/// `value.type`.
inline Ref type_of(nb::handle value) {
  if (const Local* local = try_as<Local>(value); local && local->owner && local->id.is_local()) {
    return nb::borrow(local->code().type_of(local->id.inst()));
  }
  const Constant* const constant = stock_constant(value);
  return constant && constant->type ? nb::borrow(constant->type) : attribute(value, "type"_str);
}

/// `block.instructions` and `instruction.operands`.
Ref instructions_of(PyObject* block);
Ref shown_operands(PyObject* instruction);

void add_views(const nb::module_& module);
void add_code(const nb::module_& module);
void add_locals(const nb::module_& module);

}  // namespace dropforge::python::front
