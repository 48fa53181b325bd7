// Compiles Viper into this process, and calls it. Each function is entered through the thunk that
// the front end makes for it, and a panic comes back by `longjmp`, past only Viper's frames and
// C's.
#include "python/viper/interface.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <csetjmp>
#include <cstdio>

#include "driver/application.h"
#include "driver/viper_compiler.h"
#include "dropforge/dropforge.h"
#include "python/binding/locking.h"
#include "python/viper/values.h"
#include "viper/check/checker.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;

struct Landing {
  std::jmp_buf place;
  std::string message;
};
thread_local Landing* landing = nullptr;

/// On a thread that Python did not enter by, this returns, and the panic ends the process.
void on_panic(const char* message) {
  if (landing == nullptr) return;
  landing->message = message;
  std::longjmp(landing->place, 1);  // NOLINT(cert-err52-cpp): it skips no C++ frame.
}

/// Whether `action` ended without a panic.
template <typename Action>
bool survives(Landing& mine, const Action& action) {
  if (setjmp(mine.place) != 0) return false;  // NOLINT(cert-err52-cpp)
  action();
  return true;
}

template <typename Action>
void guarded(const Action& action) {
  Landing mine;
  const viper::Scoped current(landing, &mine);
  if (survives(mine, action)) return static_cast<void>(std::fflush(stdout));
  const nb::object type = nb::module_::import_("dropforge.viper").attr("Panic");
  PyErr_SetObject(type.ptr(), nb::steal(PyUnicode_DecodeUTF8(mine.message.data(),
                                                             std::ssize(mine.message), "replace"))
                                  .ptr());
  throw nb::python_error();
}

/// The extension exports nothing, so `mlirlite` would not find these by itself.
void define_c_interface(jit::Engine& engine) {
#define DEFINE(name) \
  engine.define("dropforge_" #name, reinterpret_cast<const void*>(dropforge_##name))
  DEFINE(create), DEFINE(free), DEFINE(error), DEFINE(clear_error), DEFINE(parse), DEFINE(print);
  DEFINE(object), DEFINE(jit), DEFINE(type), DEFINE(array_type), DEFINE(struct_type);
  DEFINE(function_type), DEFINE(integer), DEFINE(real), DEFINE(zero), DEFINE(global), DEFINE(block);
  DEFINE(position), DEFINE(argument), DEFINE(build), DEFINE(extend);
#undef DEFINE
}

struct Library {
  Library(std::vector<std::string> folders, const driver::Options& options)
      : compiler(std::move(folders), options) {}

  driver::ViperCompiler compiler;  ///< Owns the types.
  jit::Engine engine;
};

struct Function {
  std::string_view text(StringId name) const { return library->compiler.store().names[name]; }
  std::vector<nb::handle> match(const nb::args& positional, const nb::kwargs& keywords) const;
  nb::object call(const nb::args& positional, const nb::kwargs& keywords) const;
  std::string signature() const;

  std::shared_ptr<Library> library;
  const viper::Function* declared;
  void (*thunk)(std::byte** arguments, std::byte* result);
};

/// For each parameter its argument, or nothing for its default.
std::vector<nb::handle> Function::match(const nb::args& positional,
                                        const nb::kwargs& keywords) const {
  const std::vector<viper::Parameter>& parameters = declared->parameters;
  const auto refuse = [&](const auto&... words) {
    throw nb::type_error(concat(declared->name, "() ", words...).c_str());
  };
  if (positional.size() > parameters.size())
    refuse("takes ", parameters.size(), " arguments, not ", positional.size());
  std::vector<nb::handle> given(parameters.size());
  std::ranges::copy(positional, given.begin());
  for (const auto [key, object] : keywords) {
    const std::string name = nb::str(key).c_str();
    const auto found =
        std::ranges::find_if(parameters, [&](const auto& each) { return text(each.name) == name; });
    if (found == parameters.end()) refuse("has no parameter '", name, "'");
    if (std::exchange(given[found - parameters.begin()], object)) refuse("got '", name, "' twice");
  }
  for (size_t index = 0; index < given.size(); ++index) {
    if (!given[index] && parameters[index].fallback == nullptr)
      refuse("needs an argument for '", text(parameters[index].name), "'");
    if (given[index] && !crosses_to_python(parameters[index].type->plain))
      refuse("takes a '", spell(parameters[index].type), "', which Python cannot give");
  }
  if (!crosses_to_python(declared->result()))
    refuse("returns a '", spell(declared->result()), "', which Python cannot take");
  return given;
}

nb::object Function::call(const nb::args& positional, const nb::kwargs& keywords) const {
  const std::vector<nb::handle> given = match(positional, keywords);
  const auto blocks_for = [](viper::TypeRef type) {
    return size_of(type) / sizeof(std::max_align_t) + 1;
  };
  size_t blocks = blocks_for(declared->result());
  for (const viper::TypeRef each : declared->type->parameters) blocks += blocks_for(each);
  std::vector<std::max_align_t> memory(blocks);
  auto* const result = reinterpret_cast<std::byte*>(memory.data());

  ViperArguments arguments;
  std::vector<std::byte*> addresses(given.size());
  for (size_t index = 0, next = blocks_for(declared->result()); index < given.size(); ++index) {
    const viper::TypeRef type = declared->type->parameters[index];
    if (!given[index]) continue;
    addresses[index] = reinterpret_cast<std::byte*>(&memory[next]);
    arguments.write(given[index], type, addresses[index]);
    next += blocks_for(type);
  }
  guarded([&] { thunk(addresses.data(), result); });
  return read_viper_value(result, declared->result());
}

std::string Function::signature() const {
  std::string list;
  for (const viper::Parameter& each : declared->parameters) {
    append(list, list.empty() ? "" : ", ", text(each.name), ": ", spell(each.type),
           each.fallback != nullptr ? " = ..." : "");
  }
  return concat(declared->name, "(", list, ") -> ", spell(declared->result()));
}

/// The functions and the warnings' text. The first error gives the exception its kind and place.
nb::tuple compile(const std::string& source, const std::string& file,
                  std::vector<std::string> folders, unsigned level,
                  const std::vector<std::string>& libraries) {
  const driver::Options options{.optimisation_level = level};
  const auto library = std::make_shared<Library>(std::move(folders), options);
  driver::ViperCompiler& compiler = library->compiler;
  jit::Engine& engine = library->engine;
  {
    const WithoutGil released;
    auto program = compiler.compile(source, file, driver::ViperProduct::Hosted);
    if (!program) compiler.throw_diagnostics();
    if (program->module.find_global("dropforge_create")) define_c_interface(engine);
    for (const std::string& each : libraries) engine.load_library(each);
    driver::compile_into(engine, std::move(*program), options);
  }
  if (void* handler = engine.find("dropforge_panic_handler"))
    *static_cast<decltype(&on_panic)*>(handler) = on_panic;
  for (const std::string& name : compiler.initialisers())
    guarded(reinterpret_cast<void (*)()>(engine.address_of(name)));
  nb::dict functions;
  for (const auto& [declared, thunk] : compiler.unit().entries) {
    functions[declared->name.c_str()] =
        Function{library, declared,
                 reinterpret_cast<decltype(Function::thunk)>(engine.address_of(thunk->symbol))};
  }
  return nb::make_tuple(functions, compiler.take_diagnostics(viper::DiagnosticStyle::Plain));
}

}  // namespace

void init_viper(nb::module_ module) {
  nb::class_<Function>(module, "Function")
      .def("__call__", &Function::call)
      .def("__repr__",
           [](const Function& function) {
             return concat("<viper function ", function.signature(), ">");
           })
      .def_prop_ro("name", [](const Function& function) { return function.declared->name; })
      .def_prop_ro("signature", &Function::signature);
  module.def("compile", compile);
}

}  // namespace dropforge::python
