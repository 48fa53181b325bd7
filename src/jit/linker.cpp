// One link of a batch of objects, by a static linker's rules. It lays out the sections, picks one
// definition for each name, makes the stubs and slots that relocations need, and only then takes
// memory and fills it. The image learns of the new symbols last, when nothing can fail any more.
#include "jit/linker.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "jit/architecture.h"
#include "jit/layout.h"
#include "jit/perf_map.h"

namespace dropforge::jit {
namespace {

using object::Object;
using object::Relocation;
using object::Section;
using object::SectionId;
using object::Symbol;
using object::SymbolId;

using TargetId = Id<struct TargetTag>;

constexpr uint64_t kWord = sizeof(uint64_t);

/// What the symbols of one global name, or one local symbol, refer to.
struct Target {
  std::string_view name;
  Location location;
  uint64_t size = 0;
  uint64_t common_alignment = 1;
  Strength strength = Strength::Undefined;  ///< Of its definition in this batch.
  bool is_indirect_function = false;
  bool is_missing = false;  ///< Only weak references may name it.
  const ThreadLocalBlock* block = nullptr;
  Location stub;
  Location address_slot;
  Location variable_index;
  Location block_index;

  Location& helper(Helper kind) {
    if (kind == Helper::Stub) return stub;
    if (kind == Helper::AddressSlot) return address_slot;
    return kind == Helper::VariableIndex ? variable_index : block_index;
  }
};

struct Input {
  const Object& object;
  SideTable<SectionId, Location> sections;
  SideTable<SymbolId, TargetId> targets;
};

Strength strength_of(const Symbol& symbol) {
  if (symbol.is_common) return Strength::Common;
  return symbol.binding == object::Binding::Weak ? Strength::Weak : Strength::Strong;
}

/// `.init_array.101` has priority 101, and a plain `.init_array` comes last.
int64_t priority_of(const Section& section) {
  if (section.type == SHT_PREINIT_ARRAY) return -1;
  const std::string_view suffix =
      std::string_view(section.name).substr(section.name.rfind('.') + 1);
  int64_t priority = INT64_MAX;
  std::from_chars(suffix.data(), suffix.data() + suffix.size(), priority);
  return priority;
}

class Linker {
 public:
  Linker(Image& image, const Architecture& architecture)
      : image_(image), architecture_(architecture) {}

  std::vector<IndirectFunction> link(std::span<const Object> objects) {
    for (const Object& object : objects) inputs_.push_back({object});
    for (Input& input : inputs_) place_sections(input);
    for (Input& input : inputs_) define_symbols(input);
    for (const TargetId id : targets_.ids()) settle_definition(targets_[id]);
    for (Input& input : inputs_) plan_relocations(input);
    if (!missing_names_.empty()) report_missing_names();

    layout_.allocate(image_.memory, own_block_);
    for (const Input& input : inputs_) copy_and_relocate(input);
    write_helpers();
    layout_.seal();
    for (const Input& input : inputs_) describe_to_tools(input);
    return publish();
  }

 private:
  struct BoundCall {
    Location location;
    RuntimeFunction function;
  };
  struct Dispatch {
    Location stub;
    Location slot;
    Location resolver;
  };

  void place_sections(Input& input) {
    const Object& object = input.object;
    SideTable<object::GroupId, bool> is_repeated;
    for (const object::Group& group : object.groups) {
      const std::string_view name = object.names[group.signature];
      is_repeated.add(group.deduplicates && (image_.comdats.find(name) || comdats_.find(name)));
      if (group.deduplicates) comdats_.intern(name);
    }
    input.sections.reserve(object.sections.size());
    for (const Section& section : object.sections) {
      if (section.name.starts_with(".ctors") || section.name.starts_with(".dtors")) {
        unsupported(concat("the obsolete section '", section.name, "' in the JIT"));
      }
      const bool is_loaded = (section.flags & SHF_ALLOC) != 0 && !is_repeated.get(section.group);
      const Location location = is_loaded ? layout_.reserve(section) : Location();
      input.sections.add(location);
      if (location.is_thread_local() && own_block_ == nullptr) own_block_ = &add_block();
    }
  }

  ThreadLocalBlock& add_block() {
    return *image_.blocks.emplace_back(std::make_shared<ThreadLocalBlock>());
  }

  TargetId target_named(std::string_view name) {
    return by_name_.intern(
        hash_bytes(name), [&](TargetId id) { return targets_[id].name == name; },
        [&] { return targets_.add({name}); });
  }

  /// Where this very symbol is defined; nowhere if its section was dropped.
  static Location location_of(const Input& input, const Symbol& symbol) {
    const Location section = input.sections.get(symbol.section);
    return {section.region, section.offset + symbol.offset};
  }

  void define(Target& target, const Input& input, const Symbol& symbol) const {
    target.location = location_of(input, symbol);
    target.size = symbol.size;
    target.block = target.location.is_thread_local() ? own_block_ : nullptr;
    target.is_indirect_function = symbol.kind == object::SymbolKind::IndirectFunction;
  }

  void define_symbols(Input& input) {
    const Object& object = input.object;
    input.targets.resize(object.symbols.size());
    for (const SymbolId id : object.symbols.ids()) {
      const Symbol& symbol = object.symbols[id];
      if (symbol.is_local() || (!symbol.is_common && !location_of(input, symbol))) continue;
      input.targets[id] = target_named(object.names[symbol.name]);
      Target& target = targets_[input.targets[id]];
      const Strength strength = strength_of(symbol);
      if (strength == Strength::Strong && target.strength == Strength::Strong) {
        link_error(concat("symbol '", target.name, "' is defined twice"));
      }
      if (strength > target.strength) {
        target.strength = strength;
        define(target, input, symbol);
      }
      if (strength == Strength::Common && target.strength == Strength::Common) {
        target.size = std::max(target.size, symbol.size);
        target.common_alignment = std::max(target.common_alignment, symbol.offset);
      }
    }
  }

  /// Weighs the batch's best definition against one that an earlier batch has put to use.
  void settle_definition(Target& target) {
    const Export earlier = image_.exports.get(image_.names.find(target.name));
    if (earlier.strength > Strength::Host) {
      const bool outgrows = target.strength == Strength::Common && target.size > earlier.size;
      if (target.strength == Strength::Strong || outgrows) {
        link_error(concat("symbol '", target.name, "' is defined twice, and the first is in use"));
      }
      target = {target.name};
    } else if (target.strength == Strength::Common) {
      target.location = layout_.reserve(Region::Zero, target.size, target.common_alignment);
    } else if (target.is_indirect_function) {
      add_dispatch(target);
    }
  }

  /// Makes a stub the function's one address, as its resolver cannot run until the code is sealed.
  void add_dispatch(Target& target) {
    if (target.location.region != Region::Code) {
      link_error(concat("the resolver of '", target.name, "' is not code"));
    }
    dispatches_.push_back({layout_.reserve(Region::Code, architecture_.stub_size, kWord),
                           layout_.reserve(Region::Data, kWord, kWord), target.location});
    target.location = dispatches_.back().stub;
  }

  void plan_relocations(Input& input) {
    for (const SectionId id : input.sections.ids()) {
      if (!input.sections[id]) continue;
      const Section& section = input.object.sections[id];
      for (const Relocation& relocation : section.relocations) {
        const RelocationKind kind = architecture_.classify(relocation.type);
        if (relocation.offset >= section.bytes.size() ||
            kind.size > section.bytes.size() - relocation.offset) {
          link_error(concat("a relocation lies outside section '", section.name, "'"));
        }
        Target& target = resolve(input, relocation.symbol, kind);
        // The frames of a dropped function keep a null start, which the unwinder skips.
        if (!target.location && is_frame_table(section)) continue;
        check_use(target, input.object.symbols[relocation.symbol], kind);
        add_helper(target, kind.helper);
      }
    }
  }

  Target& resolve(Input& input, SymbolId id, RelocationKind kind) {
    const Symbol& symbol = input.object.symbols[id];
    if (!input.targets[id]) {
      const std::string_view name = input.object.names[symbol.name];
      input.targets[id] = symbol.is_local() ? targets_.add({name}) : target_named(name);
      if (symbol.is_local()) {
        define(targets_.back(), input, symbol);
        if (targets_.back().is_indirect_function) add_dispatch(targets_.back());
      }
    }
    Target& target = targets_[input.targets[id]];
    if (!target.location && !symbol.is_local()) import(target, kind);
    return target;
  }

  void import(Target& target, RelocationKind kind) {
    const auto absolute = [](const void* address) {
      return Location{Region::Absolute, reinterpret_cast<uint64_t>(address)};
    };
    if (const Export earlier = image_.exports.get(image_.names.find(target.name));
        earlier.strength != Strength::Undefined) {
      target.location = {Region::Absolute, earlier.value};
      target.block = earlier.block;
    } else if (target.name == "__dso_handle") {
      target.location = absolute(image_.handle());
    } else if (const auto function = find_runtime_function(target.name)) {
      target.location = {Region::Absolute, function->address};
      if (function->handle_parameter) {
        target.location = layout_.reserve(Region::Code, architecture_.bound_call_size, kWord);
        bound_calls_.push_back({target.location, *function});
      }
    } else {
      const LibrarySymbol found = image_.libraries.find(std::string(target.name));
      target.location = absolute(kind.is_thread_local ? nullptr : found.address);
      target.is_missing = found.address == nullptr;
      if (kind.is_thread_local && !target.is_missing) {
        ThreadLocalBlock& block = add_block();
        block.library = found.library;
        block.library_symbol = target.name;
        target.block = &block;
      }
    }
  }

  void check_use(Target& target, const Symbol& symbol, RelocationKind kind) {
    if (!target.location) {
      link_error(concat("symbol '", target.name, "' lies in a section that is not loaded"));
    }
    if (target.is_missing) {
      if (symbol.binding != object::Binding::Weak) missing_names_.push_back(target.name);
    } else if (kind.is_thread_local != (target.block != nullptr)) {
      link_error(concat("symbol '", target.name, "' is thread-local in one place but not another"));
    }
  }

  [[noreturn]] void report_missing_names() {
    constexpr size_t kMostNamed = 10;
    std::ranges::sort(missing_names_);
    const size_t count = std::ranges::unique(missing_names_).begin() - missing_names_.begin();
    std::string message = count == 1 ? "undefined symbol" : "undefined symbols";
    for (size_t index = 0; index < std::min(count, kMostNamed); ++index) {
      append(message, index == 0 ? " '" : ", '", missing_names_[index], "'");
    }
    if (count > kMostNamed) append(message, " and ", count - kMostNamed, " more");
    link_error(message);
  }

  void add_helper(Target& target, Helper helper) {
    if (helper == Helper::None || target.helper(helper)) return;
    uint64_t size = helper == Helper::AddressSlot ? kWord : sizeof(ThreadLocalIndex);
    if (helper == Helper::Stub) {
      if (target.location.region != Region::Absolute) return;
      add_helper(target, Helper::AddressSlot);
      size = architecture_.stub_size;
    }
    target.helper(helper) = layout_.reserve(Region::Code, size, kWord);
  }

  void copy_and_relocate(const Input& input) {
    for (const SectionId id : input.sections.ids()) {
      const Section& section = input.object.sections[id];
      if (!input.sections[id] || section.type == SHT_NOBITS) continue;
      uint8_t* bytes = layout_.bytes_at(input.sections[id]);
      std::ranges::copy(section.bytes, bytes);
      for (const Relocation& relocation : section.relocations) {
        Target& target = targets_[input.targets[relocation.symbol]];
        if (!target.location) continue;
        const Helper helper = architecture_.classify(relocation.type).helper;
        const Fixup fixup{relocation, bytes + relocation.offset, layout_.value_of(target.location),
                          helper == Helper::None ? 0 : layout_.value_of(target.helper(helper))};
        if (!architecture_.apply(fixup)) {
          link_error(concat("symbol '", target.name, "' is out of reach of a 32-bit reference in '",
                            section.name, "'; the JIT needs position-independent code"));
        }
      }
    }
  }

  template <typename Record>
  void write(Location location, const Record& record) const {
    if (location) std::memcpy(layout_.bytes_at(location), &record, sizeof record);
  }

  void write_helpers() {
    for (const Target& target : targets_) {
      const uint64_t value = layout_.value_of(target.location);
      write(target.address_slot, value);
      write(target.variable_index, ThreadLocalIndex{target.block, value});
      write(target.block_index, ThreadLocalIndex{target.block, 0});
      if (!target.stub) continue;
      architecture_.write_stub(layout_.bytes_at(target.stub),
                               layout_.value_of(target.address_slot));
    }
    for (const Dispatch& dispatch : dispatches_) {
      architecture_.write_stub(layout_.bytes_at(dispatch.stub), layout_.value_of(dispatch.slot));
    }
    for (const auto& [location, function] : bound_calls_) {
      architecture_.write_bound_call(layout_.bytes_at(location), function.address,
                                     *function.handle_parameter,
                                     reinterpret_cast<uint64_t>(image_.handle()));
    }
  }

  void describe_to_tools(const Input& input) {
    const bool is_debugged = has_line_table(input.object);
    const bool is_profiled = wants_perf_map();
    if (!is_debugged && !is_profiled) return;
    object::Addresses addresses;
    for (const Location section : input.sections)
      addresses.add(section && !section.is_thread_local() ? layout_.value_of(section) : 0);
    if (is_profiled) add_to_perf_map(input.object, addresses);
    if (!is_debugged) return;
    image_.debugger_entries.push_back(
        std::make_unique<DebuggerEntry>(object::write_elf(input.object, addresses)));
  }

  std::vector<IndirectFunction> publish() {
    for (const Target& target : targets_) {
      if (target.strength == Strength::Undefined) continue;
      image_.exports.set(
          image_.names.intern(target.name),
          {layout_.value_of(target.location), target.size, target.block, target.strength});
    }
    for (const StringId id : IdRange<StringId>(comdats_.size())) {
      image_.comdats.intern(comdats_[id]);
    }
    publish_sections();

    std::vector<IndirectFunction> functions;
    functions.reserve(dispatches_.size());
    for (const Dispatch& dispatch : dispatches_) {
      functions.push_back(
          {reinterpret_cast<IndirectFunction::Resolver>(layout_.value_of(dispatch.resolver)),
           reinterpret_cast<uint64_t*>(layout_.value_of(dispatch.slot))});
    }
    return functions;
  }

  /// Hands over the unwind tables, and the lists of constructors and destructors.
  void publish_sections() {
    for (const Input& input : inputs_) {
      for (const SectionId id : input.sections.ids()) {
        const Section& section = input.object.sections[id];
        if (!input.sections[id] || section.bytes.empty()) continue;
        uint8_t* bytes = layout_.bytes_at(input.sections[id]);
        if (is_frame_table(section)) image_.register_frames(bytes);
        if (section.type < SHT_INIT_ARRAY || section.type > SHT_PREINIT_ARRAY) continue;
        auto& list = section.type == SHT_FINI_ARRAY ? image_.destructors : image_.constructors;
        for (size_t at = 0; at + kWord <= section.bytes.size(); at += kWord) {
          list.push_back({priority_of(section), load_unaligned<uint64_t>(bytes + at)});
        }
      }
    }
  }

  Image& image_;
  const Architecture& architecture_;
  Layout layout_;
  std::vector<Input> inputs_;
  SideTable<TargetId, Target> targets_;
  HashIndex<TargetId> by_name_;
  StringTable comdats_;
  ThreadLocalBlock* own_block_ = nullptr;
  std::vector<BoundCall> bound_calls_;
  std::vector<Dispatch> dispatches_;
  std::vector<std::string_view> missing_names_;
};

const Architecture* host_architecture() {
#if defined(__x86_64__)
  return &kX86Architecture;
#elif defined(__aarch64__)
  return &kAArch64Architecture;
#else
  return nullptr;
#endif
}

}  // namespace

std::vector<IndirectFunction> link_objects(Image& image, std::span<const Object> objects) {
  const Architecture* architecture = host_architecture();
  if (architecture == nullptr) unsupported("the JIT on this processor");
  for (const Object& object : objects) {
    if (object.arch != architecture->arch) link_error("the object is for another processor");
  }
  return Linker(image, *architecture).link(objects);
}

}  // namespace dropforge::jit
