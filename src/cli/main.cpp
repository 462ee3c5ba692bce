#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "array/ir_text.h"
#include "base/progress.h"
#include "base/stack.h"
#include "cluster/mpi.h"
#include "completion.h"
#include "ir.h"
#include "lang/console.h"
#include "lang/daphne/parser.h"
#include "lang/diagnostic.h"
#include "lang/evaluator.h"
#include "lang/prepare.h"
#include "load.h"
#include "model.h"
#include "options.h"
#include "profile.h"
#include "runtime/accelerator.h"
#include "scop.h"
#include "set_up.h"
#include "shell.h"
#include "signals.h"
#include "store.h"

namespace tempe::cli {
namespace {

using Clock = std::chrono::steady_clock;

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

void show_progress(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

/// The plans are shown even if the script fails: the last one may be the one that did not fit in memory.
template <class Log>
void run_and_report(const lang::Program& program, const lang::RunOptions& options, const Log& log) {
  const auto write = options.effects ? lang::console::write_error : lang::console::write_output;
  try {
    lang::Evaluator(*program.language, options).run(program.main);
  } catch (const Error&) {
    write(log.report());
    throw;
  }
  write(log.report());
}

void run_program(const Options& options, const ScriptSettings& script, Clock::time_point started) {
  if (isatty(STDERR_FILENO) != 0) set_progress_hook(show_progress);
  if (is_ir(options)) return run_ir(options);
  if (options.command == Command::Shell) {
    lang::daphne::ScriptArguments arguments;
    for (const std::string& argument : options.arguments) arguments.add(argument);
    return run_shell(arguments, script.import_paths, script.run);
  }
  const auto ready = Clock::now();

  lang::Program program = is_physl(options) ? load_physl(options) : load_daphne(options, script.import_paths);
  const auto parsed = Clock::now();
  if (!is_physl(options)) lang::prepare(program);
  const auto prepared = Clock::now();

  run_with_scop(options, script.run, [&](const lang::RunOptions& run_options) {
    if (options.after) {
      run_and_report(program, run_options, IrLog(*options.after, options.input_folder));
    } else if (options.command == Command::Explain || options.reports_plans) {
      run_and_report(program, run_options, PlanLog());
    } else {
      lang::Evaluator(*program.language, run_options).run(program.main);
    }
  });
  runtime::wait_for_accelerators();
  const auto finished = Clock::now();

  if (options.timing) {
    lang::console::write_error(fmt::format(
        R"({{"startup_seconds": {:.6f}, "parsing_seconds": {:.6f}, "compilation_seconds": {:.6f}, )"
        R"("execution_seconds": {:.6f}, "total_seconds": {:.6f}}})"
        "\n",
        seconds(ready - started), seconds(parsed - ready), seconds(prepared - parsed),
        seconds(finished - prepared), seconds(finished - started)));
  }
}

void run(const Options& options, Clock::time_point started) {
  if (options.command == Command::Model) return run_model(options);
  if (options.command == Command::Completion)
    return lang::console::write_output(completion_script(options.program));
  const ScriptSettings script = set_up(options);
  if (is_about_store(options.command)) return run_store_command(options);
  if (options.command == Command::Devices) return show_devices(options);
  run_with_profile(options, [&] { run_program(options, script, started); });
}

/// What to tell the user; empty if nothing went wrong.
std::string run_command(int argc, const char* const* argv) {
  const auto started = Clock::now();
  try {
    if (cluster::serve_under_mpi()) return {};
    if (const std::optional<Options> options = parse_options(argc, argv)) run(*options, started);
    lang::console::flush_output();
  } catch (const Error& error) {
    return lang::format_error(error);
  } catch (const std::exception& error) {
    return fmt::format("error: {}\n", error.what());
  } catch (const Interrupted&) {
    return {};
  }
  return {};
}

}  // namespace
}  // namespace tempe::cli

int main(int argc, char** argv) {
  tempe::cli::handle_signals();
  const std::string message = tempe::with_ample_stack([&] { return tempe::cli::run_command(argc, argv); });
  std::fflush(stdout);
  tempe::cli::exit_if_interrupted();
  std::fwrite(message.data(), 1, message.size(), stderr);
  try {
    // A driver that is still at work crashes when its libraries shut down.
    tempe::runtime::wait_for_accelerators();
  } catch (const tempe::Error&) {
    return 1;
  }
  return message.empty() ? 0 : 1;
}
