#include "options.h"

#include <CLI/CLI.hpp>
#include <sstream>

#include "lang/console.h"
#include "lang/diagnostic.h"

namespace tempe::cli {
namespace {

void add_flags(CLI::App& command, Options& options, std::vector<std::string>& listed) {
  command.add_option("PROGRAM", options.program, "A DaphneDSL script");
  command.add_option("ARGUMENTS", options.arguments, "name=value, for the script's $name")->type_name("");
  command.add_option("--args", listed, "The same, as a=1,b=2")->delimiter(',')->allow_extra_args(false);
  command.add_option("--num-threads", options.num_threads, "Threads to use (default: every core)")
      ->type_name("N");
  command.add_option("--memory", options.memory, "Most memory for data, such as 2G")->type_name("SIZE");
  command.add_flag("--timing", options.timing, "Print the time of each phase to standard error, as JSON");
}

/// Raises an error for the first word that `command` did not understand.
void refuse_extras(const CLI::App& command) {
  if (command.remaining_size() == 0) return;
  const std::string word = command.remaining().front();
  const bool is_flag = word.starts_with('-');
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
  for (const CLI::App* inner : command.get_subcommands({})) known.push_back(inner->get_name());
  const std::string help = lang::did_you_mean(word.substr(0, word.find('=')), known);
  const std::string usage =
      is_flag ? "`tempe run --help` lists the flags" : "`tempe run PROGRAM` runs a script";
  throw Error(ErrorKind::Name, fmt::format("unknown {} `{}`", is_flag ? "flag" : "command", word),
              help.empty() ? usage : help);
}

}  // namespace

std::optional<Options> parse_options(int argc, const char* const* argv) {
  Options options;
  std::vector<std::string> listed;
  CLI::App app("Runs data analyses as fused, tiled vector code on every core.", "tempe");
  app.set_version_flag("--version", "tempe " TEMPE_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  CLI::App* run = app.add_subcommand("run", "Run a program");
  CLI::App* explain =
      app.add_subcommand("explain", "Run it without prints and writes, and show its pipelines");
  for (CLI::App* command : {run, explain}) add_flags(*command, options, listed);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    lang::console::write_output(text.str());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::Value, error.what());
  }
  for (const CLI::App* command : {&app, run, explain}) refuse_extras(*command);
  if (options.program.empty()) {
    throw Error(ErrorKind::Value, "no program was given",
                "`tempe run PROGRAM` runs one, and `tempe --help` says more");
  }
  options.explain = explain->parsed();
  options.arguments.insert(options.arguments.end(), listed.begin(), listed.end());
  return options;
}

}  // namespace tempe::cli
