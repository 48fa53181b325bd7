#include "mir/handler_parser.h"

namespace dropforge::mir {

bool HandlerParser::parse_declaration() {
  if (scanner_.accept("personality")) {
    handlers_.personality = operands_.symbol();
  } else if (scanner_.accept("types")) {
    do {
      handlers_.types.push_back(scanner_.accept("_") ? SymbolId() : operands_.symbol());
    } while (scanner_.accept(','));
  } else if (scanner_.accept("filters")) {
    parse_filters();
  } else if (scanner_.accept("pad")) {
    parse_pad();
  } else {
    return false;
  }
  return true;
}

void HandlerParser::parse_filters() {
  do {
    handlers_.filters.push_back(scanner_.integer(0, std::ssize(handlers_.types)));
  } while (scanner_.accept(','));
  if (handlers_.filters.back() != 0) scanner_.expected("the 0 that ends a filter");
}

void HandlerParser::parse_pad() {
  if (!handlers_.personality)
    scanner_.fail(scanner_.position(), "SyntaxError", "`personality` must come before a pad");
  const BlockId block = operands_.block().first;
  scanner_.expect('=');
  is_pad_.set(block, true);
  handlers_.actions_of_block.set(block, static_cast<uint32_t>(handlers_.actions.size()));
  std::vector<int32_t>& actions = handlers_.actions.emplace_back();
  do {
    actions.push_back(static_cast<int32_t>(
        scanner_.integer(-std::ssize(handlers_.filters), std::ssize(handlers_.types))));
  } while (scanner_.accept(','));
}

}  // namespace dropforge::mir
