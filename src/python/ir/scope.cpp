#include "python/ir/scope.h"

#include "support/text.h"

namespace dropforge::python::front {
namespace {

struct Split {
  std::string_view stem;
  uint32_t suffix = 0;  ///< Zero unless a counter could have given it.
};

Split split(std::string_view name) {
  const size_t dot = name.find_last_not_of("0123456789");
  if (dot == std::string_view::npos || name[dot] != '.') return {};
  const std::string_view digits = name.substr(dot + 1);
  Split parts{name.substr(0, dot)};
  if (!digits.starts_with('0')) std::from_chars(digits.begin(), digits.end(), parts.suffix);
  return parts;
}

Names& names_of(const Call& call) { return *as<Scope>(call.self).names; }

Ref register_name(const Call& call) {
  const bool deduplicates = is_true(call[1]);
  Names& names = names_of(call);
  if (!deduplicates && names.is_used(view_of(call[0]))) {
    const Ref error = nb::module_::import_("dropforge.ir._utils").attr("DuplicatedNameError");
    fail(error.ptr(), "%U", call[0]);
  }
  const Name name = names.take(view_of(call[0]));
  return name.suffix == 0 ? nb::borrow(call[0]) : str_from(names.spell(name));
}

constexpr Method kMethods[] = {
    {"is_used", "name",
     [](const Call& call) -> Ref { return nb::bool_(names_of(call).is_used(view_of(call[0]))); }},
    {"register", "name, deduplicate=False", register_name},
    {"deduplicate", "name",
     [](const Call& call) {
       return str_from(names_of(call).spell(names_of(call).suggest(view_of(call[0]))));
     }},
    {"__reduce__", "",
     [](const Call& call) -> Ref {
       return nb::make_tuple(object_of(Py_TYPE(call.self)), nb::tuple(), names_of(call).save());
     }},
    {"__setstate__", "state",
     [](const Call& call) -> Ref {
       names_of(call).restore(call[0]);
       return nb::none();
     }},
};

Ref new_scope(PyTypeObject* scope_class, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  Ref made = owned(scope_class->tp_alloc(scope_class, 0));
  as<Scope>(made).names = new Names;
  return made;
}

void delete_scope(PyObject* self) {
  const Names* const names = as<Scope>(self).names;
  Collected<Scope>::deallocate(self);
  delete names;
}

}  // namespace

Names::Entry& Names::entry(StringId stem) {
  if (!stem) return unnamed_;
  if (!entries_.contains(stem)) entries_.set(stem, {});
  return entries_[stem];
}

Names::Entry Names::find(std::string_view name) const {
  return name.empty() ? unnamed_ : entries_.get(stems_.find(name));
}

bool Names::is_used(std::string_view name) const {
  if (const Use use = find(name).use; use != Use::AsCounted) return use == Use::Taken;
  const Split parts = split(name);
  return parts.suffix != 0 && parts.suffix <= find(parts.stem).last_suffix;
}

Name Names::next_suffixed(StringId stem) {
  Entry& counter = entry(stem);
  Name name{stem, ++counter.last_suffix};
  while (counter.has_spelled_suffixes && find(spell(name)).use == Use::Taken) {
    name.suffix = ++counter.last_suffix;
  }
  return name;
}

StringId Names::mark(std::string_view name, Use use) {
  if (const Split parts = split(name); parts.suffix != 0) {
    entry(stems_.intern(parts.stem)).has_spelled_suffixes = true;
  }
  const StringId id = stems_.intern(name);
  entry(id).use = use;
  return id;
}

Name Names::take(std::string_view wanted) {
  if (wanted.empty()) return next_suffixed({});
  const StringId stem = stems_.intern(wanted);
  if (entry(stem).use == Use::Taken || is_used(wanted)) return next_suffixed(stem);
  return {mark(wanted, Use::Taken)};
}

Name Names::suggest(std::string_view wanted) {
  const StringId stem = stems_.intern(wanted);
  if (!is_used(wanted)) return {stem};
  const Name name = next_suffixed(stem);
  mark(spell(name), Use::Free);
  return name;
}

std::string Names::spell(Name name) const {
  return name.suffix == 0 ? std::string(stem(name)) : concat(stem(name), '.', name.suffix);
}

Ref Names::save() const {
  nb::list rows;
  const auto add = [&](std::string_view name, Entry saved) {
    rows.append(nb::make_tuple(str_from(name), saved.last_suffix, static_cast<int>(saved.use)));
  };
  add("", unnamed_);
  for (const StringId id : entries_.ids()) add(stems_[id], entries_[id]);
  return rows;
}

void Names::restore(nb::handle state) {
  for (const nb::handle row : state) {
    const Ref name = row[0];
    const auto last_suffix = nb::cast<uint32_t>(row[1]);
    const StringId id = mark(view_of(name), static_cast<Use>(nb::cast<uint8_t>(row[2])));
    entry(id).last_suffix = last_suffix;
  }
}

Ref make_scope() { return new_scope(Scope::python_class, nullptr, nullptr); }

void add_scope(const nb::module_& module) {
  add_class<Scope>(module, "NameScope",
                   {slot(Py_tp_new, kGuarded<new_scope>), slot(Py_tp_dealloc, delete_scope),
                    slot(Py_tp_methods, MethodTable<kMethods>::definitions())});
}

}  // namespace dropforge::python::front
