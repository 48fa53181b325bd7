#include "python/ir/scope.h"

#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::python::front {
namespace {

struct Split {
  std::string_view stem;
  uint32_t suffix = 0;  ///< Zero unless a counter could have given it.
};

Split split(std::string_view name) {
  if (name.empty() || !is_digit(name.back())) return {};
  const size_t dot = name.find_last_not_of("0123456789");
  if (dot == std::string_view::npos || name[dot] != '.') return {};
  const std::string_view digits = name.substr(dot + 1);
  Split parts{name.substr(0, dot)};
  if (!digits.starts_with('0')) std::from_chars(digits.begin(), digits.end(), parts.suffix);
  return parts;
}

Names& names_of(const Call& call) { return as<Scope>(call.self).names; }

constexpr Method kMethods[] = {
    {"is_used", "name",
     [](const Call& call) -> Ref { return nb::bool_(names_of(call).is_used(view_of(call[0]))); }},
    {"register", "name, deduplicate=False",
     [](const Call& call) {
       return register_name(as<Scope>(call.self), call[0],
                            is_true(call[1]) ? IfTaken::Deduplicate : IfTaken::Fail);
     }},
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
  std::construct_at(&as<Scope>(made).names);
  if (scope_class == Scope::python_class) PyObject_GC_UnTrack(made.ptr());
  return made;
}

void delete_scope(PyObject* self) {
  Collected<Scope>::deallocate_with(self, as<Scope>(self).names);
}

}  // namespace

StringId Names::look_up(std::string_view name) const {
  const auto matches = [&](StringId id) { return equal_bytes(stem({id}), name); };
  if (entries_.size() > kFew) return index_.find(hash_bytes(name), matches);
  for (const StringId id : entries_.ids()) {
    if (matches(id)) return id;
  }
  return {};
}

StringId Names::intern(std::string_view name) {
  if (name.empty()) return {};
  if (const StringId known = look_up(name)) return known;
  if (letters_.size() + name.size() > UINT32_MAX) fail(PyExc_OverflowError, "too many names");
  if (entries_.empty()) entries_.reserve(kFew / 2);
  const StringId added =
      entries_.add({static_cast<uint32_t>(letters_.size()), static_cast<uint32_t>(name.size())});
  letters_ += name;
  if (added.index < kFew) return added;
  for (StringId id(added.index == kFew ? 0 : added.index); id <= added; ++id.index) {
    index_.intern(hash_bytes(stem({id})), [](StringId) { return false; }, [&] { return id; });
  }
  return added;
}

Names::Entry Names::find(std::string_view name) const {
  return name.empty() ? unnamed_ : entries_.get(look_up(name));
}

bool Names::is_counted(std::string_view name) const {
  const Split parts = split(name);
  return parts.suffix != 0 && parts.suffix <= find(parts.stem).last_suffix;
}

bool Names::is_used(std::string_view name) const {
  const Use use = find(name).use;
  return use == Use::AsCounted ? is_counted(name) : use == Use::Taken;
}

Name Names::next_suffixed(StringId stem) {
  Entry& counter = entry(stem);
  Name name{stem, ++counter.last_suffix};
  while (counter.has_spelled_suffixes && find(spell(name)).use == Use::Taken) {
    name.suffix = ++counter.last_suffix;
  }
  return name;
}

void Names::mark(StringId id, std::string_view name, Use use) {
  entry(id).use = use;
  if (const Split parts = split(name); parts.suffix != 0) {
    entry(intern(parts.stem)).has_spelled_suffixes = true;
  }
}

Name Names::take(std::string_view wanted) {
  const StringId stem = intern(wanted);
  const Use use = entry(stem).use;
  if (use == Use::Taken || (use == Use::AsCounted && is_counted(wanted))) {
    return next_suffixed(stem);
  }
  mark(stem, wanted, Use::Taken);
  return {stem};
}

Name Names::suggest(std::string_view wanted) {
  const StringId stem = intern(wanted);
  if (!is_used(wanted)) return {stem};
  const Name name = next_suffixed(stem);
  const std::string spelled = spell(name);
  mark(intern(spelled), spelled, Use::Free);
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
  for (const StringId id : entries_.ids()) add(stem({id}), entries_[id]);
  return rows;
}

void Names::restore(nb::handle state) {
  for (const nb::handle row : state) {
    const Ref name = row[0];
    const auto last_suffix = nb::cast<uint32_t>(row[1]);
    const StringId id = intern(view_of(name));
    mark(id, view_of(name), static_cast<Use>(nb::cast<uint8_t>(row[2])));
    entry(id).last_suffix = last_suffix;
  }
}

Ref register_name(Scope& scope, nb::handle wanted, IfTaken if_taken) {
  if (if_taken == IfTaken::Fail && scope.names.is_used(view_of(wanted))) {
    const Ref error = nb::module_::import_("dropforge.ir._utils").attr("DuplicatedNameError");
    fail(error.ptr(), "%U", wanted.ptr());
  }
  const Name name = scope.names.take(view_of(wanted));
  return name.suffix == 0 ? nb::borrow(wanted) : str_from(scope.names.spell(name));
}

Ref make_scope() { return new_scope(Scope::python_class, nullptr, nullptr); }

void add_scope(const nb::module_& module) {
  add_class<Scope>(module, "NameScope",
                   {slot(Py_tp_new, kGuarded<new_scope>), slot(Py_tp_dealloc, delete_scope),
                    slot(Py_tp_setattro, track_and_set),
                    slot(Py_tp_methods, MethodTable<kMethods>::definitions())});
}

}  // namespace dropforge::python::front
