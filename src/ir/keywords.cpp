#include "ir/keywords.h"

#include "support/text.h"

namespace dropforge::ir {

uint32_t default_address_space(std::string_view data_layout, char use) {
  uint32_t space = 0;
  while (!data_layout.empty()) {
    const std::string_view part = take_until(data_layout, '-');
    if (part.starts_with(use)) std::from_chars(part.data() + 1, part.data() + part.size(), space);
  }
  return space;
}

}  // namespace dropforge::ir
