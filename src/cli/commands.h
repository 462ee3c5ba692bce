#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "options.h"

/// The commands and their flags, as tables. Parsing, help and completion all read them.
namespace tempe::cli {

/// The file of the report in the format that the flag is named after.
struct ReportFile {};

/// Script arguments that come as one list.
struct ListedArguments {};

struct Flag {
  std::string_view names;  ///< Set off by commas. A name with no dashes is a positional word.
  std::string_view value;  ///< What follows a flag, such as "FILE"; empty for a switch.
  std::variant<bool Options::*, std::string Options::*, std::optional<std::string> Options::*,
               std::optional<int> Options::*, std::vector<std::string> Options::*, ReportFile,
               ListedArguments>
      target;
  std::string_view help;
  std::vector<std::string> (*choices)() = nullptr;

  bool is_positional() const { return !names.starts_with('-'); }
  bool takes_many() const;
  std::vector<std::string> spellings() const;
};

struct FlagGroup {
  std::string_view title;
  std::span<const Flag> flags;
};

struct CommandRow {
  std::string_view words;  ///< As typed after `tempe`, such as "store info".
  std::string_view help;
  std::optional<Command> command;  ///< None if it only holds further commands.
  std::vector<FlagGroup> groups;
  std::string_view footer;

  /// Its last word.
  std::string name() const;

  /// Such as "tempe store info".
  std::string typed() const;

  std::vector<const Flag*> flags() const;
  const Flag* find_flag(std::string_view spelling) const;
  std::vector<const CommandRow*> subcommands() const;
};

/// `tempe` itself comes first.
std::span<const CommandRow> all_commands();

/// The command that the first words name. They are removed.
const CommandRow& take_command(std::vector<std::string>& words);

}  // namespace tempe::cli
