#include "mir/descriptor.h"

namespace dropforge::mir {
namespace {

constexpr auto kDescriptors = make_generic_descriptors();

}  // namespace

const Descriptor& describe(Opcode opcode) { return kDescriptors[opcode]; }

}  // namespace dropforge::mir
