// The command's own tuning of the C library's allocator. The library leaves that to its host.
#pragma once

#include <span>
#include <string>

namespace dropforge::cli {

/// If the inputs are large, asks for huge pages for the heap that compiling them will need.
/// Otherwise page faults take a quarter of the time of an unoptimised build.
void prepare_heap(std::span<const std::string> inputs);

}  // namespace dropforge::cli
