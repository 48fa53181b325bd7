#include "driver/public_access.h"

namespace dropforge::detail {

void usage_error(std::string_view message) {
  throw InvalidInput({}, "UsageError", std::string(message));
}

}  // namespace dropforge::detail
