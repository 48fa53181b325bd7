#include "jit/libraries.h"

#include <cxxabi.h>
#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>

#include "jit/link_error.h"
#include "jit/thread_locals.h"

// What the C library's static stubs call.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int __cxa_at_quick_exit(void (*handler)(void*), void* handle);
extern "C" int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(),
                                 void* handle);
extern "C" void __stack_chk_fail();
// NOLINTEND(readability-identifier-naming)

namespace dropforge::jit {
namespace {

/// A library is never unloaded: its threads and handlers may outlive the engine.
void* open_library(const std::string& file) {
  return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

/// The folders that the dynamic loader searches.
std::vector<std::string> library_folders() {
  std::vector<std::string> folders;
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes;
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) == 0) {
    std::vector<Dl_serinfo> buffer(sizes.dls_size / sizeof sizes + 1, sizes);
    if (dlinfo(program, RTLD_DI_SERINFO, buffer.data()) == 0) {
      const Dl_serpath* paths = buffer.front().dls_serpath;
      for (unsigned index = 0; index < sizes.dls_cnt; ++index) {
        folders.emplace_back(paths[index].dls_name);
      }
    }
  }
  dlclose(program);
  folders.emplace_back("/usr/local/lib");
  return folders;
}

/// Opens the highest-numbered `file.N` of a folder, if any.
void* open_newest_version(const std::string& folder, std::string_view file) {
  DIR* entries = opendir(folder.c_str());
  if (entries == nullptr) return nullptr;
  const std::string prefix = concat(file, '.');
  std::string newest;
  while (const dirent* entry = readdir(entries)) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(prefix) &&
        name.find_first_not_of("0123456789.", prefix.size()) == std::string_view::npos &&
        strverscmp(entry->d_name, newest.c_str()) > 0) {
      newest = name;
    }
  }
  closedir(entries);
  return newest.empty() ? nullptr : open_library(concat(folder, '/', newest));
}

int at_exit(void (*handler)(void*), void* handle) {
  return abi::__cxa_atexit(handler, nullptr, handle);
}

/// The C library's `on_exit` has no handle, so its handlers would outlive their code.
int on_exit_of_image(void (*handler)(int, void*), void* argument, void* handle) {
  using Call = std::pair<void (*)(int, void*), void*>;
  // The C library passes every exit handler the status too, after its own argument.
  void (*run)(void*, int) = [](void* pending, int status) {
    const std::unique_ptr<Call> call(static_cast<Call*>(pending));
    call->first(status, call->second);
  };
  return abi::__cxa_atexit(reinterpret_cast<void (*)(void*)>(reinterpret_cast<uint64_t>(run)),
                           new Call(handler, argument), handle);
}

}  // namespace

void Libraries::Closer::operator()(void* library) const { dlclose(library); }

void Libraries::load(std::string_view name) {
  const bool is_file = name.find('/') != name.npos || name.find(".so") != name.npos;
  std::string file = is_file ? std::string(name) : concat("lib", name, ".so");
  if (is_file && name.find('/') == name.npos && access(file.c_str(), F_OK) == 0) file = "./" + file;

  void* library = open_library(file);
  const std::string problem = library == nullptr ? dlerror() : "";
  if (library == nullptr) {
    // libm.so is a linker script, and libpthread.so is gone; the loader's own file has a version.
    const size_t slash = file.rfind('/');
    for (const std::string& folder :
         slash == file.npos ? library_folders() : std::vector{file.substr(0, slash)}) {
      if (library == nullptr) library = open_newest_version(folder, file.substr(slash + 1));
    }
  }
  if (library == nullptr) link_error(concat("cannot load library '", name, "': ", problem));
  loaded_.emplace_back(library);
}

LibrarySymbol Libraries::SystemLibrary::find(const std::string& name) {
  if (!handle) handle.emplace(open_library(file));
  if (*handle == nullptr) return {};
  return {dlsym(handle->get(), name.c_str()), handle->get()};
}

LibrarySymbol Libraries::find(const std::string& name) {
  if (name.find('\0') != name.npos) return {};
  for (const Handle& library : loaded_) {
    // A library also yields the C library's symbols, but the process may have replaced those:
    // its own `environ` or `malloc` is the one in use.
    void* address = dlsym(library.get(), name.c_str());
    if (address != nullptr && address != c_.find(name).address) return {address, library.get()};
  }
  LibrarySymbol symbol{dlsym(RTLD_DEFAULT, name.c_str()), RTLD_DEFAULT};
  if (symbol.address == nullptr && name.starts_with("__")) symbol = compiler_runtime_.find(name);
  if (symbol.address == nullptr && name.starts_with("__atomic_")) symbol = atomic_.find(name);
  if (symbol.address == nullptr) symbol = math_.find(name);
  return symbol;
}

std::optional<RuntimeFunction> find_runtime_function(std::string_view name) {
  const auto address = [](auto* function) { return reinterpret_cast<uint64_t>(function); };
  if (name == "atexit") return {{address(at_exit), 1}};
  if (name == "on_exit") return {{address(on_exit_of_image), 2}};
  if (name == "__cxa_atexit") return {{address(abi::__cxa_atexit), 2}};
  if (name == "at_quick_exit") return {{address(__cxa_at_quick_exit), 1}};
  if (name == "pthread_atfork") return {{address(__register_atfork), 3}};
  if (name == "__stack_chk_fail_local") return {{address(__stack_chk_fail)}};
  if (name == "__tls_get_addr") return {{address(thread_local_address)}};
  return std::nullopt;
}

}  // namespace dropforge::jit
