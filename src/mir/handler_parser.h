// The declarations in machine IR's text that say what a function's landing pads handle.
#pragma once

#include "mir/operand_parser.h"

namespace dropforge::mir {

class HandlerParser {
 public:
  HandlerParser(Scanner& scanner, OperandParser& operands, Handlers& handlers)
      : scanner_(scanner), operands_(operands), handlers_(handlers) {}

  /// False if the line holds no such declaration.
  bool parse_declaration();
  bool is_pad(BlockId block) const { return is_pad_.get(block); }

 private:
  void parse_filters();
  void parse_pad();

  Scanner& scanner_;
  OperandParser& operands_;
  Handlers& handlers_;
  SideTable<BlockId, bool> is_pad_;
};

}  // namespace dropforge::mir
