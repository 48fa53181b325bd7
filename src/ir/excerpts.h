// Single items of a module as text, numbered as they are when the whole module is printed.
#pragma once

#include <string>
#include <vector>

#include "ir/module.h"

namespace dropforge::ir {

class Printer;

class Excerpts {
 public:
  /// `function` is the one that arguments, blocks and instructions belong to, or none.
  Excerpts(const Module& module, GlobalId function);
  ~Excerpts();

  /// A global, block or instruction as it is defined; any other value with its type.
  std::string value(Value value);

  /// An identified struct prints with its body.
  std::string type(TypeId id);

  std::vector<std::string> attributes(AttributeSetId set);

  enum class Detail : bool { Labels, Instructions };
  /// Its control flow in Graphviz's language. It becomes the function that values belong to.
  std::string flow_graph(GlobalId function, Detail detail);

 private:
  void number_values();
  void write_instructions(BlockId block);
  std::string take();

  const Module& module_;
  GlobalId function_;
  std::unique_ptr<Printer> printer_;
};

}  // namespace dropforge::ir
