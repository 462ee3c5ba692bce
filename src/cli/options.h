#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tempe::cli {

enum class Command : uint8_t {
  Shell,
  Run,
  Explain,
  Profile,
  Scop,
  Model,
  Devices,
  StoreInfo,
  StoreCheck,
  StoreExport,
  Completion
};

struct Options {
  Command command = Command::Shell;
  bool timing = false;
  bool reports_plans = false;        ///< On standard error, after the run.
  std::optional<std::string> after;  ///< The pass after which `explain` shows the IR, and not the plans.
  std::string input_folder;
  std::optional<std::string> rules;
  std::optional<std::string> dot_file;
  bool prints_code = false;
  bool prints_result = false;
  bool select_formats = false;
  std::optional<std::string> configuration;
  std::vector<std::string> extensions;

  std::optional<std::string> scheduler;
  std::optional<std::string> queues;
  std::optional<std::string> victims;
  std::optional<int> grain;
  bool pin = false;

  std::optional<std::string> device;
  bool cuda = false;
  bool opencl = false;

  std::optional<std::string> schedule;

  bool json = false;
  bool measure = false;
  std::optional<std::string> what_ifs;
  std::map<std::string, std::string> reports;  ///< The file for each format, such as "html".

  std::optional<int> num_threads;
  std::optional<std::string> memory;
  std::string program;  ///< Or whatever else the command works on: a model, a store or a shell.
  std::string output;
  std::vector<std::string> arguments;  ///< Each is `name=value`, or an expression of PhySL.
};

/// None if the command line only asked for help, the version or completions, which is then printed. Raises an
/// error for a mistake.
std::optional<Options> parse_options(int argc, const char* const* argv);

}  // namespace tempe::cli
