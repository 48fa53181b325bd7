#include "format/fragments.h"

#include "format/parse_state.h"

namespace dropforge::format {

Value parse_constant(std::string_view text, TypeId type, Module& module) {
  return Parser(text, module.file, module).parse_lone_constant(type);
}

AttributeSetId parse_attributes(std::string_view text, uint8_t position, Module& module) {
  return Parser(text, module.file, module).parse_lone_attributes(position);
}

Value Parser::parse_lone_constant(TypeId type) {
  const Value value = parse_constant(type);
  finish_fragment();
  return value;
}

AttributeSetId Parser::parse_lone_attributes(uint8_t position) {
  const FunctionAttributes attributes = position == kOnFunction
                                            ? parse_function_attributes()
                                            : FunctionAttributes{parse_value_attributes(position)};
  // A function's alignment is no attribute once it is read.
  if (attributes.groups ||
      (position == kOnFunction && module_.attributes.has(attributes.set, AttributeKind::Align))) {
    refuse(here(), "an attribute group or an alignment in a fragment");
  }
  finish_fragment();
  return attributes.set;
}

void Parser::finish_fragment() {
  if (!at_end()) fail_expecting("the end of the text");
  if (!addressed_.empty()) refuse(here(), "blockaddress in a fragment");
  for (const auto& [sigil, uses] :
       {std::pair('%', &types_.early_uses), std::pair('@', &globals_.early_uses)}) {
    if (uses->empty()) continue;
    fail_type(uses->front().where,
              concat("use of undefined ", describe(sigil, uses->front().name)));
  }
}

}  // namespace dropforge::format
