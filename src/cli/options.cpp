#include "options.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "commands.h"
#include "completion.h"
#include "lang/console.h"
#include "mistakes.h"

namespace tempe::cli {
namespace {

/// DAPHNE's flags that ask for what Tempe always does, or tune what it does not have.
constexpr auto kIgnoredSwitches = std::to_array<std::string_view>({"vec",
                                                                   "vec-restricted",
                                                                   "columnar",
                                                                   "codegen",
                                                                   "mlir-codegen",
                                                                   "mlir-hybrid-codegen",
                                                                   "distributed",
                                                                   "enable-hdfs",
                                                                   "pre-partition",
                                                                   "hyperthreading",
                                                                   "debug-mt",
                                                                   "no-obj-ref-mgnt",
                                                                   "no-ipa-const-propa",
                                                                   "no-phy-op-selection",
                                                                   "optimistic-splitting",
                                                                   "matmul-tile",
                                                                   "matmul-invert-loops",
                                                                   "enable-property-recording",
                                                                   "enable-property-insert",
                                                                   "enable-profiling"});
constexpr auto kIgnoredSettings = std::to_array<std::string_view>(
    {"libdir", "dist_backend", "max-distr-chunk-size", "hdfs-ip", "hdfs-username", "phy-batch-size",
     "matmul-vec-size-bits", "matmul-unroll-factor", "matmul-unroll-jam-factor", "matmul-num-vec-registers",
     "matmul-fixed-tile-sizes", "properties-file-path"});

/// CLI11 would split such a word at its commas, so it goes through with a space at its end.
bool is_bracketed(std::string_view word) { return word.starts_with('[') && word.ends_with(']'); }

/// Without the ignored flags. DAPHNE's flags may have one dash, and `help X` stands for `X --help`.
std::vector<std::string> words_of(std::span<const char* const> given) {
  std::vector<std::string> words;
  for (size_t i = 0; i < given.size(); ++i) {
    std::string word = given[i];
    if (word.size() > 2 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1])) != 0)
      word.insert(0, "-");
    if (is_bracketed(word)) word += ' ';
    const size_t equals = word.find('=');
    const std::string name = word.starts_with("--") ? word.substr(0, equals).substr(2) : "";
    if (std::ranges::count(kIgnoredSettings, name) > 0) {
      i += equals == std::string::npos ? 1 : 0;
    } else if (std::ranges::count(kIgnoredSwitches, name) == 0) {
      words.push_back(std::move(word));
    }
  }
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  return words;
}

/// Puts one word that a flag was given where it belongs.
struct Setter {
  Options& options;
  const Flag& flag;
  const std::string& word;

  void operator()(bool Options::* field) const { options.*field = true; }
  void operator()(std::string Options::* field) const { options.*field = word; }
  void operator()(std::optional<std::string> Options::* field) const { options.*field = word; }
  void operator()(ReportFile /*target*/) const { options.reports[std::string(flag.names.substr(2))] = word; }
  void operator()(ListedArguments /*target*/) const { options.arguments.push_back(word); }

  void operator()(std::vector<std::string> Options::* field) const {
    const std::string trimmed = word.substr(0, word.size() - 1);
    (options.*field).push_back(word.ends_with(' ') && is_bracketed(trimmed) ? trimmed : word);
  }

  void operator()(std::optional<int> Options::* field) const {
    options.*field = parse_all<int>(word);
    if (!(options.*field)) fail(ErrorKind::Value, "{} takes a count, not `{}`", flag.names, word);
  }
};

CLI::Option* declare(CLI::App& app, const Flag& flag, Options& options) {
  const std::string names(flag.names);
  if (!flag.is_positional() && flag.value.empty())
    return app.add_flag(names, options.*std::get<bool Options::*>(flag.target));
  CLI::Option* option = app.add_option(names, CLI::callback_t([&](const CLI::results_t& words) {
                                         for (const std::string& word : words)
                                           std::visit(Setter{options, flag, word}, flag.target);
                                         return true;
                                       }));
  option->type_name(std::string(flag.value));
  if (flag.takes_many() || std::holds_alternative<bool Options::*>(flag.target)) option->take_all();
  if (flag.takes_many() && flag.is_positional()) option->expected(1, -1)->allow_extra_args();
  if (std::holds_alternative<ListedArguments>(flag.target)) option->delimiter(',');
  return option;
}

std::string help_of(const CommandRow& row) {
  constexpr size_t kWidth = 110;
  constexpr size_t kNamesWidth = 40;
  Options unused;
  CLI::App app(std::string(row.help), row.typed());
  app.get_formatter()->column_width(row.command ? kNamesWidth : kNamesWidth / 2);
  app.get_formatter()->right_column_width(kWidth - kNamesWidth);
  app.get_formatter()->footer_paragraph_width(kWidth);
  app.set_help_flag("-h,--help", "Show this help")->group("Flags");
  if (row.words.empty()) app.add_flag("--version", "Show the version")->group("Flags");
  std::string usage = fmt::format("Usage: {} {}", row.typed(), row.command ? "[FLAGS]" : "COMMAND ...");
  for (const FlagGroup& group : row.groups) {
    for (const Flag& flag : group.flags) {
      std::string help(flag.help);
      if (flag.choices != nullptr) help += fmt::format(": {}", fmt::join(flag.choices(), ", "));
      declare(app, flag, unused)->description(help)->group(std::string(group.title));
      if (!flag.is_positional()) continue;
      usage += flag.takes_many() ? fmt::format(" [{}...]", flag.names) : fmt::format(" {}", flag.names);
    }
  }
  for (const CommandRow* inner : row.subcommands())
    app.add_subcommand(inner->name(), std::string(inner->help))->group("Commands");
  app.get_formatter()->label("POSITIONALS", "Arguments");
  return app.usage(usage)->footer(std::string(row.footer))->help();
}

Options parse_flags(const CommandRow& row, Command command, const std::vector<std::string>& words) {
  if (const Flag* last = words.empty() ? nullptr : row.find_flag(words.back()); last && !last->value.empty())
    throw Error(ErrorKind::Value, fmt::format("{} needs its {}", words.back(), last->value), see_help(row));
  Options options{.command = command};
  CLI::App app;
  app.allow_extras()->set_help_flag();
  std::vector<const Flag*> needed;
  for (const Flag* flag : row.flags()) {
    declare(app, *flag, options);
    if (flag->is_positional() && !flag->takes_many()) needed.push_back(flag);
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::Value, error.what(), see_help(row));
  }
  for (const std::string& word : app.remaining()) {
    if (word != "--") refuse_word(row, word);
  }
  for (const Flag* flag : needed) {
    if (app.count(std::string(flag->names)) == 0) refuse_missing(row, *flag, words);
  }
  return options;
}

void refuse_reports_over_program(const Options& options) {
  for (const auto& [format, file] : options.reports) {
    if (std::error_code absent; std::filesystem::equivalent(file, options.program, absent))
      fail(ErrorKind::Value, "--{} would write over {}, which is the input", format, file);
  }
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  const std::span given = std::span(argv, argc).subspan(1);
  if (!given.empty() && std::string_view(given.front()) == "complete") {
    lang::console::write_output(complete({given.begin() + 1, given.end()}));
    return std::nullopt;
  }
  std::vector<std::string> words = words_of(given);
  if (words.empty()) return Options();
  const CommandRow& row = take_command(words);
  const std::span flags(words.begin(), std::ranges::find(words, "--"));
  if (std::ranges::count(flags, "--help") + std::ranges::count(flags, "-h") > 0) {
    lang::console::write_output(help_of(row));
    return std::nullopt;
  }
  if (row.words.empty() && words.front() == "--version") {
    lang::console::write_output("tempe " TEMPE_VERSION "\n");
    return std::nullopt;
  }
  if (!row.command && words.empty()) throw Error(ErrorKind::Value, "no command was given", see_help(row));
  if (!row.command) refuse_word(row, words.front());

  Options options = parse_flags(row, *row.command, words);
  if (!options.input_folder.empty() && !options.after)
    fail(ErrorKind::Value, "--save-inputs requires --after");
  refuse_reports_over_program(options);
  return options;
}

}  // namespace tempe::cli
