#include "runtime/profiled.h"

#include <algorithm>
#include <unordered_map>

#include "base/settings.h"
#include "runtime/device.h"
#include "runtime/predict.h"
#include "runtime/work.h"

namespace tempe::runtime {
namespace {

/// Without the number that tells apart the functions that Python lends.
std::string name_of_call(std::string_view operation) {
  return std::string(operation.substr(0, operation.find('#')));
}

/// All but its lines.
Subject describe_step(const Plan& plan, const Step& step) {
  Subject subject{.work = work_with_waiting(plan, step)};
  if (const auto* call = std::get_if<Call>(&step.work)) {
    subject.name = name_of_call(call->operation);
    return subject;
  }
  subject.activity = Activity::Pipeline;
  const auto& pipeline = std::get<Pipeline>(step.work);
  for (auto name = pipeline.fused.begin(); name != pipeline.fused.end(); ++name) {
    if (std::find(pipeline.fused.begin(), name, *name) != name) continue;
    if (!subject.name.empty()) subject.name += ", ";
    subject.name += *name;
  }
  if (const Device* device = device_for(plan, pipeline)) subject.device = device->name;
  return subject;
}

/// Counting the work of a small pipeline takes a good part of its time, and loops run the same few.
Subject remembered(const Plan& plan, const Step& step) {
  constexpr size_t kMostKnown = 256;
  struct Known {
    std::weak_ptr<const Formula> formula;  ///< Tells whether the address is still that pipeline's.
    int threads = 0;
    Subject subject;
  };
  const auto* pipeline = std::get_if<Pipeline>(&step.work);
  if (pipeline == nullptr || device_for(plan, *pipeline) != nullptr) return describe_step(plan, step);
  thread_local std::unordered_map<const Step*, Known> all;
  if (all.size() > kMostKnown) all.clear();
  Known& known = all[&step];
  const int threads = settings().num_threads;
  if (!pipeline->formula || known.formula.lock() != pipeline->formula || known.threads != threads)
    known = {pipeline->formula, threads, describe_step(plan, step)};
  return known.subject;
}

}  // namespace

Subject subject_of(const Plan& plan, const Step& step, std::span<const int> lines) {
  Subject subject = remembered(plan, step);
  for (const int value : step.values) {
    const int line = value < std::ssize(lines) ? lines[value] : 0;
    if (subject.lines.empty() || subject.lines.back() != line) subject.lines.push_back(line);
  }
  return subject;
}

Subject subject_of(std::string_view operation, std::span<const ArrayType> operands, const ArrayType& result) {
  return {Activity::Call, name_of_call(operation), work_of(operation, operands, result)};
}

void note_flow(const Span& span, const Step& step, std::span<const Dense> slots) {
  for (const int slot : step.reads) {
    if (slots[slot].size() > 1)
      span.takes(slots[slot].buffer, slots[slot].size() * size_of(slots[slot].type));
  }
  for (const int slot : step.writes) span.gives(slots[slot].buffer);
}

}  // namespace tempe::runtime
