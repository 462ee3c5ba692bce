#include "array/plan_cache.h"

#include "array/recent.h"
#include "base/mutex.h"
#include "base/spans.h"
#include "compiler/compile.h"

namespace tempe {
namespace {

constexpr size_t kMostPlans = 512;

struct PlanCache {
  ForkSafeMutex mutex;
  Recent<std::shared_ptr<const runtime::Executable>> executables{kMostPlans};
};

}  // namespace

std::shared_ptr<const runtime::Executable> find_executable(const Program& program) {
  static PlanCache& cache = *new PlanCache;
  std::string key = program.key();
  std::unique_lock<std::mutex> lock(cache.mutex);
  if (const auto* found = cache.executables.find(key)) return *found;
  lock.unlock();
  const Span span(Activity::Compile, "planning");
  auto executable = std::make_shared<runtime::Executable>(compiler::load_plan(compiler::make_plan(program)));
  if (executable->plan.guarded) {
    Program plain = program;
    plain.optimise = false;
    for (Program::Value& value : plain.values)
      value.primitive.loan = nullptr;  // Whoever runs it has its own.
    executable->as_written = [plain = std::move(plain)] { return find_executable(plain); };
  }

  lock.lock();
  cache.executables.add(std::move(key), executable);
  return executable;
}

}  // namespace tempe
