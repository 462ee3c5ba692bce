#pragma once

#include <functional>

namespace tempe {

/// Has another thread call `work` as soon as one is free, out of a pool that makes `threads` with the caller.
/// That may be late or never, so the caller must be able to finish alone. `work` must not throw.
void offer_to_pool(int threads, const std::function<void()>& work);

/// Has the sleeping threads call `finish_trim`.
void wake_pool();

}  // namespace tempe
