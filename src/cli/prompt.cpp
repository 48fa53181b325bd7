// The Viper prompt. Each entry is compiled as one more object of a single JIT engine.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "cli/viper.h"
#include "driver/application.h"

namespace dropforge::cli {
namespace {

std::jmp_buf after_panic;

[[noreturn]] void on_panic(const char* message) {
  std::fprintf(stderr, "%s\n", message);
  std::longjmp(after_panic, 1);
}

/// libedit is loaded only here, so that the other commands do not wait for it and its libraries.
class LineReader {
 public:
  LineReader() {
    void* library = isatty(STDIN_FILENO) != 0 ? dlopen("libedit.so.2", RTLD_NOW) : nullptr;
    if (library == nullptr) return;
    edit_ = reinterpret_cast<decltype(edit_)>(dlsym(library, "readline"));
    remember_ = reinterpret_cast<decltype(remember_)>(dlsym(library, "add_history"));
  }

  std::optional<std::string> read(const char* prompt) const {
    char* line = nullptr;
    size_t size = 0;
    if (edit_ == nullptr && isatty(STDIN_FILENO) != 0) std::fputs(prompt, stderr);
    const bool has_line =
        edit_ != nullptr ? (line = edit_(prompt)) != nullptr : getline(&line, &size, stdin) >= 0;
    const std::unique_ptr<char, void (*)(void*)> owner(line, std::free);
    if (!has_line) return {};
    if (remember_ != nullptr && *line != '\0') remember_(line);
    std::string text = line;
    text.erase(text.find_last_not_of(" \t\r\n") + 1);
    return text;
  }

 private:
  char* (*edit_)(const char*) = nullptr;
  int (*remember_)(const char*) = nullptr;
};

bool starts_with_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text.substr(0, text.find_first_of(" \t:(\n"))) != words.end();
}

enum class Entry : uint8_t {
  Whole,
  Broken,  ///< Inside brackets or a long string, or before the line that a decorator belongs to.
  Open,    ///< A block, which the next line may continue.
};

Entry classify(std::string_view text) {
  int open = 0;
  bool has_block = starts_with_word(text, {"if", "cif", "try", "for", "while"});
  char last = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#') {
      at = text.find('\n', at) - 1;
    } else if (letter == '"' || letter == '\'') {
      const std::string_view quote =
          text.substr(at, text.substr(at, 3) == std::string(3, letter) ? 3 : 1);
      for (at += quote.size(); at < text.size() && !text.substr(at).starts_with(quote);)
        at += text[at] == '\\' ? 2 : 1;
      if (at >= text.size()) return quote.size() == 3 ? Entry::Broken : Entry::Whole;
      at += quote.size() - 1;
      last = letter;
    } else if (letter == '\n') {
      has_block |= last == ':' && open == 0;
    } else if (letter != ' ') {
      if (letter == '(' || letter == '[') ++open;
      if (letter == ')' || letter == ']') --open;
      last = letter;
    }
  }
  const std::string_view last_line = text.substr(text.rfind('\n', text.size() - 2) + 1);
  if (open > 0 || text.ends_with("\\\n") || last_line.starts_with('@')) return Entry::Broken;
  return has_block && !text.ends_with("\n\n") ? Entry::Open : Entry::Whole;
}

/// A block ends at a blank line, or at one that starts another statement.
class EntryReader {
 public:
  std::optional<std::string> read() {
    std::string entry;
    for (Entry state = Entry::Broken; state != Entry::Whole; state = classify(entry)) {
      if (!next_ && !has_ended_) next_ = lines_.read(entry.empty() ? ">>> " : "... ");
      has_ended_ = !next_;
      if (has_ended_) return entry.empty() ? std::nullopt : std::optional(entry);
      const bool continues =
          next_->empty() || next_->find_first_of(" \t#") == 0 ||
          starts_with_word(*next_, {"elif", "else", "celif", "celse", "except", "finally"});
      if (state == Entry::Open && !continues) break;
      entry += *std::exchange(next_, {}) + "\n";
    }
    return entry;
  }

 private:
  LineReader lines_;
  std::optional<std::string> next_;
  bool has_ended_ = false;
};

void run_entry(jit::Engine& engine, const std::vector<std::string>& initialisers) {
  if (void* handler = engine.find("dropforge_panic_handler"))
    *static_cast<decltype(&on_panic)*>(handler) = on_panic;
  if (setjmp(after_panic) != 0) return;  // NOLINT(cert-err52-cpp): it skips no C++ frame.
  for (const std::string& name : initialisers)
    reinterpret_cast<void (*)()>(engine.address_of(name))();
}

}  // namespace

void run_prompt(const Invocation& invocation, const driver::Options& options) {
  EntryReader reader;
  driver::ViperCompiler compiler({""}, options);
  jit::Engine engine;
  for (const std::string& library : invocation.libraries) engine.load_library(library);
  while (const std::optional<std::string> entry = reader.read()) {
    if (*entry == "\n") continue;
    try {
      auto program = compiler.compile(*entry, "<prompt>", driver::ViperProduct::PromptEntry);
      print_diagnostics(compiler, invocation);
      if (!program) continue;
      driver::compile_into(engine, std::move(*program), options);
      run_entry(engine, compiler.initialisers());
    } catch (const Error& error) {
      engine.discard_pending();
      std::fprintf(stderr, "%s\n", error.what());
    }
    std::fflush(stdout);
  }
}

}  // namespace dropforge::cli
