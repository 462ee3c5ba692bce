// `tempe-fuzz --target=NAME [--seconds=N] [libFuzzer's arguments]`, where the seconds are CPU time.
#include <csignal>
#include <ctime>
#include <limits>

#include "target.h"

namespace {

const tempe::fuzz::Target* target = nullptr;
std::clock_t last_tick = std::numeric_limits<std::clock_t>::max();

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::span arguments(*words, *count);
  target = &tempe::fuzz::set_up(arguments);
  constexpr std::string_view kSeconds = "--seconds=";
  for (const std::string argument : arguments) {
    if (argument.starts_with(kSeconds))
      last_tick = std::stol(argument.substr(kSeconds.size())) * CLOCKS_PER_SEC;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tempe::fuzz::run(*target, {data, size});
  if (std::clock() > last_tick) std::raise(SIGUSR1);  // libFuzzer then prints its counts, and exits.
  return 0;
}
// NOLINTEND(readability-identifier-naming)
