#include "runtime/predict.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/settings.h"
#include "runtime/device.h"
#include "runtime/work.h"
#include "throughput/limits.h"

namespace tempe::runtime {
namespace {

throughput::Bound predict(const Plan& plan, const Step& step) {
  const auto* pipeline = std::get_if<Pipeline>(&step.work);
  const Device* device = pipeline != nullptr ? device_for(plan, *pipeline) : nullptr;
  const throughput::Limits limits = throughput::limits_of(device != nullptr ? device->name : "");
  return {throughput::predict(work_with_waiting(plan, step), limits).seconds,
          throughput::predict(work_of(plan, step), limits).limit};
}

}  // namespace

Work work_with_waiting(const Plan& plan, const Step& step) {
  constexpr double kStartCycles = 8000;  // Its recording and look-up included.
  constexpr double kF64PerCycle = 32;
  constexpr double kCachedBytesPerCycle = 24;
  constexpr double kOwnCache = 2 << 20;
  Work work = work_of(plan, step);
  const auto* pipeline = std::get_if<Pipeline>(&step.work);
  if (pipeline == nullptr || device_for(plan, *pipeline) != nullptr) return work;
  const auto threads = static_cast<double>(settings().num_threads);
  const double busy = std::min(threads, static_cast<double>(pipeline->block_count()));
  const double cycles = std::max(work.cycles + ((work.as_f64 + (work.as_f32 / 2)) / kF64PerCycle),
                                 (work.read + work.written) / kCachedBytesPerCycle);
  work.cycles += (kStartCycles * threads) + (cycles * (threads - busy) / busy);
  // The last step has left its results in the caches of other cores.
  if (busy > 1)
    work.cycles += 2 * std::min(work.read + work.written, kOwnCache * busy) / kCachedBytesPerCycle;
  return work;
}

double predict_seconds(const Plan& plan) {
  double seconds = 0;
  for (const Step& step : plan.steps) seconds += predict(plan, step).seconds;
  return seconds;
}

double predict_seconds(const Work& work) {
  return throughput::predict(work, throughput::cpu_limits()).seconds;
}

std::string describe_time(double seconds) {
  return fmt::format("predicted time: {}\n", throughput::format_seconds(seconds));
}

std::string describe_time(const Plan& plan) {
  throughput::Bound longest;
  std::string name;
  int pipelines = 0;
  for (const Step& step : plan.steps) {
    const auto* call = std::get_if<Call>(&step.work);
    pipelines += call == nullptr ? 1 : 0;
    const throughput::Bound own = predict(plan, step);
    if (own.seconds <= longest.seconds) continue;
    longest = own;
    name = call != nullptr ? call->operation : fmt::format("pipeline {}", pipelines);
  }
  std::string text = describe_time(predict_seconds(plan));
  if (name.empty()) return text;
  text.pop_back();
  if (plan.steps.size() > 1)
    text += fmt::format(", of which {} in {}", throughput::format_seconds(longest.seconds), name);
  return fmt::format("{}, bound by {}\n", text, longest.limit);
}

}  // namespace tempe::runtime
