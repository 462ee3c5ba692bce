#include "mistakes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "lang/diagnostic.h"

namespace tempe::cli {
namespace {

std::string help_for_flag(const CommandRow& row, const std::string& name) {
  std::vector<std::string> known = {"--help"};
  if (row.words.empty()) known.emplace_back("--version");
  for (const Flag* flag : row.flags()) {
    if (!flag->is_positional()) std::ranges::copy(flag->spellings(), std::back_inserter(known));
  }
  for (const CommandRow& other : all_commands()) {
    if (other.find_flag(name) == nullptr) continue;
    if (!row.command) return fmt::format("flags go after the command, as in `{} {}`", other.typed(), name);
    return fmt::format("it is a flag of `{}`", other.typed());
  }
  if (std::string near = lang::did_you_mean(name, known); !near.empty()) return near;
  for (const std::string& flag : known) {
    if (name.starts_with("--") && flag.ends_with(name.substr(1)))
      return fmt::format("did you mean `{}`?", flag);
  }
  if (!name.starts_with("--") || row.find_flag("--args") == nullptr) return see_help(row);
  return fmt::format("a script's argument is written {}=VALUE; {}", name.substr(2), see_help(row));
}

std::string help_for_command(const CommandRow& row, const std::string& word) {
  std::vector<std::string> known;
  for (const CommandRow* inner : row.subcommands()) known.push_back(inner->name());
  if (row.words.empty() && word == "version") return "did you mean `--version`?";
  if (std::string near = lang::did_you_mean(word, known); !near.empty()) return near;
  if (row.words.empty() && word.find('.') != std::string::npos)
    return fmt::format("`tempe run {}` runs a program", word);
  return fmt::format("the commands are {}", fmt::join(known, ", "));
}

}  // namespace

std::string see_help(const CommandRow& row) { return fmt::format("`{} --help` says more", row.typed()); }

void refuse_word(const CommandRow& row, const std::string& word) {
  if (word.starts_with('-')) {
    const std::string name = word.substr(0, word.find('='));
    throw Error(ErrorKind::Name, fmt::format("unknown flag `{}`", name), help_for_flag(row, name));
  }
  if (row.command) throw Error(ErrorKind::Name, fmt::format("unknown argument `{}`", word), see_help(row));
  throw Error(ErrorKind::Name, fmt::format("unknown command `{}`", word), help_for_command(row, word));
}

void refuse_missing(const CommandRow& row, const Flag& wanted, std::span<const std::string> words) {
  std::string help = see_help(row);
  if (words.size() >= 2) {
    const std::string& name = words[words.size() - 2];
    if (const Flag* flag = row.find_flag(name); flag != nullptr && !flag->value.empty())
      help = fmt::format("`{}` took `{}` as its {}", name, words.back(), flag->value);
  }
  throw Error(ErrorKind::Value, fmt::format("no {} was given", lower_case(wanted.names)), help);
}

void refuse_other_file(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  const auto refuse = [&](std::string_view what, const std::string& help) {
    throw Error(ErrorKind::Syntax, fmt::format("{} is {}, and not a program in DaphneDSL", path, what), help);
  };
  constexpr auto kData = std::to_array<std::string_view>({".csv", ".tsv", ".npy", ".parquet", ".nc", ".mtx"});
  if (extension == ".py") refuse("Python", fmt::format("`python {}` runs it", path));
  if (extension == ".yaml" || extension == ".yml")
    refuse("YAML", fmt::format("`tempe model {}` solves a throughput model", path));
  if (std::ranges::count(kData, extension) > 0)
    refuse("data", fmt::format("a script that reads $data takes it as `tempe run SCRIPT data={}`", path));
}

}  // namespace tempe::cli
