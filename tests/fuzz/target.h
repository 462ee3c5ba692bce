/// Each target gives any bytes to one parser, and uses what comes out. It may throw an `Error` and nothing
/// else.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tempe::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

std::span<const Target> array_targets();
std::span<const Target> table_targets();
std::span<const Target> text_targets();

/// Apart from the others, since it sees the headers that an extension does.
void time_units(const std::string& from, const std::string& to, const std::string& calendar);

/// Prepares the process for the target that `--target=NAME` names. Without one, it lists the names and exits.
const Target& set_up(std::span<char* const> arguments);

/// The message of the target's error, or nothing. It aborts if the input takes too much CPU time.
std::string run(const Target& target, std::string_view input);

/// An input that stands for several texts has a line `--next--` between them. Those that it lacks, up to
/// `least`, are empty.
std::vector<std::string_view> parts_of(std::string_view input, size_t least = 1);

/// A name in a folder that is emptied after each input.
std::filesystem::path scratch(std::string_view name);

/// Makes such a file.
std::filesystem::path file_of(std::string_view name, std::string_view bytes);

}  // namespace tempe::fuzz
