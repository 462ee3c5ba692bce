#include "scop.h"

#include "lang/console.h"
#include "lang/source_file.h"
#include "loops/polyhedral.h"

namespace tempe::cli {

void run_with_scop(const Options& options, const lang::RunOptions& run_options,
                   const std::function<void(const lang::RunOptions&)>& run) {
  if (options.command != Command::Scop && !options.schedule) return run(run_options);
  const loops::ScopExchange exchange(options.schedule ? lang::read_source(*options.schedule) : nullptr);
  lang::RunOptions quiet = run_options;
  quiet.effects = false;
  run(quiet);
  if (options.command != Command::Scop) return run(run_options);
  if (!options.schedule) lang::console::write_output(exchange.sections);
  const std::string remarks = exchange.remarks();
  const bool found_none = exchange.sections.empty() && remarks.empty();
  lang::console::write_error(found_none ? "note: no loop of the program was compiled\n" : remarks);
}

}  // namespace tempe::cli
