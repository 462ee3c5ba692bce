#include "compiler/compile_loop.h"

#include "base/settings.h"
#include "base/stack.h"
#include "catalog/extension.h"
#include "compiler/codegen/emit_loops.h"
#include "loops/distribute.h"
#include "loops/fuse.h"
#include "loops/polyhedral.h"
#include "loops/tidy.h"

namespace tempe::compiler {
namespace {

/// It stores to arrays, and may run for long.
bool is_worth_analysing(const loops::Program& program) {
  bool stores = false;
  bool is_open = false;
  loops::for_each_statement(program.body, [&](const loops::Statement& s) {
    using enum loops::Statement::Kind;
    stores |= s.kind == Store;
    is_open |= s.kind == Repeat || (s.kind == For && s.rounds == 0);
  });
  return stores && (is_open || loops::work_of(program, program.body) >= loops::kTaskWork / 16);
}

}  // namespace

runtime::LoopExecutable compile_loop(loops::Program& program, const std::vector<int>& kept) {
  loops::tidy(program, kept);
  if (loops::ScopExchange* exchange = loops::ScopExchange::current()) {
    catalog::require_extension("polyhedral");
    loops::polyhedral().exchange(program, *exchange);
    loops::tidy(program, kept);
  } else if (settings().optimise && is_worth_analysing(program)) {
    catalog::require_extension("polyhedral");
    loops::polyhedral().optimise(program);
    loops::tidy(program, kept);
  }
  if (settings().optimise) {
    loops::fuse(program);
    loops::tidy(program, kept);
  }
  loops::distribute(program, program.body);
  return load_loop(program);
}

runtime::LoopExecutable load_loop(const loops::Program& program) {
  loops::Code code(program);
  const Target& target = host_target();
  std::shared_ptr<const jit::Kernel> kernel =
      jit::find_kernel(code.key() + target.triple + target.cpu + target.features,
                       [&] { return with_ample_stack([&] { return emit_loops(code, target); }); });
  return {std::move(code), std::move(kernel)};
}

}  // namespace tempe::compiler
