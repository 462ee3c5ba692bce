#include "array/plan_cache.h"

#include "base/recent.h"
#include "base/spans.h"
#include "base/stack.h"
#include "compiler/compile.h"

namespace tempe {
namespace {

constexpr size_t kMostPlans = 512;

std::shared_ptr<const runtime::Executable> make_executable(const Program& program) {
  const Span span(Activity::Compile, "planning");
  auto executable = std::make_shared<runtime::Executable>(
      with_ample_stack([&] { return compiler::load_plan(compiler::make_plan(program)); }));
  if (executable->plan.guarded) {
    Program plain = program;
    plain.optimise = false;
    for (Program::Value& value : plain.values)
      value.primitive.loan = nullptr;  // Whoever runs it has its own.
    executable->as_written = [plain = std::move(plain)] { return find_executable(plain); };
  }
  return executable;
}

}  // namespace

std::shared_ptr<const runtime::Executable> find_executable(const Program& program) {
  static auto& plans = *new SharedRecent<runtime::Executable>(kMostPlans);
  return plans.find(program.key(), [&] { return make_executable(program); });
}

}  // namespace tempe
