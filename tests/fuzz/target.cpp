#include "target.h"

#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/settings.h"
#include "catalog/extension.h"
#include "lang/diagnostic.h"

/// A reader waits for the clock's next tick before it trusts a new file, which would be most of the time
/// here.
extern "C" int usleep(useconds_t /*microseconds*/) { return 0; }

namespace tempe::fuzz {
namespace {

namespace fs = std::filesystem;

/// Of CPU time, unlike libFuzzer's own limit, so that a busy machine makes no findings.
constexpr int kMostSeconds = 20;

/// Larger arrays get the usual error, and so cost no time.
constexpr int64_t kMemory = 64 << 20;

const fs::path& folder() {
  static const fs::path path = fs::temp_directory_path() / fmt::format("tempe-fuzz-{}", getpid());
  return path;
}

void set_deadline(int seconds) {
  const itimerval timer = {.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void report_hang(int /*signal*/) {
  constexpr std::string_view kMessage = "this input takes too long\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

const Target& find_target(std::span<char* const> arguments) {
  std::string names;
  for (const auto targets : {text_targets(), table_targets(), array_targets()}) {
    for (const Target& target : targets) {
      for (const char* argument : arguments) {
        if (argument == fmt::format("--target={}", target.name)) return target;
      }
      names += fmt::format("{}\n", target.name);
    }
  }
  fmt::print("{}", names);
  std::exit(arguments.size() == 1 ? 0 : 2);
}

}  // namespace

const Target& set_up(std::span<char* const> arguments) {
  const Target& target = find_target(arguments);
  fs::create_directory(folder());
  std::atexit([] { fs::remove_all(folder()); });
  std::signal(SIGPROF, report_hang);
  configure({.num_threads = 1, .memory = kMemory});
  // libFuzzer follows only the libraries that are there when it starts.
  for (const char* name : {"netcdf", "polyhedral", "solver"}) catalog::require_extension(name);
  return target;
}

std::string run(const Target& target, std::string_view input) {
  std::string message;
  set_deadline(kMostSeconds);
  try {
    target.run(input);
  } catch (const Error& error) {
    message = lang::format_error(error);
  }
  set_deadline(0);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder())) fs::remove_all(entry);
  return message;
}

std::vector<std::string_view> parts_of(std::string_view input, size_t least) {
  constexpr std::string_view kMark = "\n--next--\n";
  std::vector<std::string_view> parts;
  for (size_t end = input.find(kMark); end != std::string_view::npos; end = input.find(kMark)) {
    parts.push_back(input.substr(0, end));
    input.remove_prefix(end + kMark.size());
  }
  parts.push_back(input);
  parts.resize(std::max(parts.size(), least));
  return parts;
}

fs::path scratch(std::string_view name) { return folder() / name; }

fs::path file_of(std::string_view name, std::string_view bytes) {
  fs::path path = scratch(name);
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace tempe::fuzz
