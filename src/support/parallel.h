#pragma once

#include <cstddef>
#include <functional>

namespace dropforge {

/// Calls `work(index, thread)` for each index below `count`, on the calling thread, which is number
/// 0, and on up to `threads` - 1 more. Indices are handed out in order, and all threads have ended
/// on return. If any call throws, this throws what the lowest such index did, so that errors do not
/// depend on timing.
void for_each_in_parallel(size_t count, size_t threads,
                          const std::function<void(size_t, size_t)>& work);

}  // namespace dropforge
