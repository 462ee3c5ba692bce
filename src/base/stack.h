#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>

namespace tempe {

/// The address below which this thread's stack has too little room for one more function and the compiler.
uintptr_t stack_floor();

namespace detail {
bool has_small_stack();
void run_on_spare_stack(const std::function<void()>& work);
}  // namespace detail

/// Gives `work()`. The limits on nesting, and LLVM and DuckDB, count on a stack of the usual size. A thread
/// that has less does the work on a spare one, so its locks and its thread-local values stay its own.
template <class Work>
auto with_ample_stack(const Work& work) {
  using Result = decltype(work());
  if (!detail::has_small_stack()) return work();
  if constexpr (std::is_void_v<Result>) {
    detail::run_on_spare_stack(work);
  } else {
    std::optional<Result> result;
    detail::run_on_spare_stack([&] { result.emplace(work()); });
    return std::move(result).value();
  }
}

}  // namespace tempe
