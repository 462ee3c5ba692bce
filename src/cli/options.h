#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tempe::cli {

struct Options {
  bool explain = false;
  bool timing = false;
  std::optional<int> num_threads;
  std::optional<std::string> memory;
  std::string program;
  std::vector<std::string> arguments;  ///< Each is `name=value`.
};

/// None if the command line only asked for help or the version, which is then printed. Raises an error for a
/// mistake.
std::optional<Options> parse_options(int argc, const char* const* argv);

}  // namespace tempe::cli
