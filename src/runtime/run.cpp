#include "runtime/run.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "catalog/operation.h"
#include "data/residence.h"
#include "runtime/accelerator.h"
#include "runtime/device.h"
#include "runtime/pipeline_run.h"
#include "runtime/profiled.h"
#include "runtime/run_into.h"
#include "runtime/spreader.h"

namespace tempe::runtime {
namespace {

Dense resolve(const View& view, std::span<const Dense> slots) {
  const Dense& slot = slots[view.slot];
  return {slot.buffer, slot.data + (view.layout.offset * size_of(slot.type)), slot.type, view.type.shape,
          view.layout.strides};
}

void run_call(const Call& call, std::span<const Dense> slots, const Location& site) {
  std::vector<Dense> operands;
  operands.reserve(call.operands.size());
  for (const View& operand : call.operands) operands.push_back(resolve(operand, slots));
  const Dense result = resolve(call.result, slots);
  try {
    catalog::invoke(*catalog::find_operation(call.operation), operands, {&result, 1});
  } catch (Error& error) {
    if (!error.location.source) error.location = site;
    throw;
  }
}

bool runs_on_accelerator(const Plan& plan, const Step& step, std::span<const Dense> slots,
                         std::span<const int> lines) {
  Accelerator* accelerator = chosen_accelerator();
  const auto* pipeline = std::get_if<Pipeline>(&step.work);
  if (accelerator == nullptr || (pipeline != nullptr && device_for(plan, *pipeline) != nullptr)) return false;
  for (const int slot : step.reads) leave_cluster(slots[slot]);
  std::optional<Span> span;
  const auto starting = [&](const std::string& device) {
    span.emplace([&] {
      Subject subject = subject_of(plan, step, lines);
      subject.device = device;
      return subject;
    });
    if (*span) note_flow(*span, step, slots);
  };
  if (!accelerator->run(plan, step, slots, std::ref(starting))) return false;
  if (is_profiling()) accelerator->wait();  // Or a later step would get its time.
  return true;
}

void run_step(const Executable& executable, const Step& step, std::span<const Dense> slots,
              std::span<const Location> sites, std::span<const int> lines, Spreader spread,
              Progress& progress) {
  if (runs_on_accelerator(executable.plan, step, slots, lines)) return progress.start_step(0);
  const Span span([&] { return subject_of(executable.plan, step, lines); });
  if (span) note_flow(span, step, slots);
  if (spread != nullptr && spread(executable, step, slots, sites)) return progress.start_step(0);
  for (const int slot : step.reads) to_host(slots[slot]);
  if (const auto* call = std::get_if<Call>(&step.work)) {
    progress.start_step(0);
    return run_call(*call, slots, sites[call->site]);
  }
  const PipelineRun pipeline(std::get<Pipeline>(step.work), executable.kernels, slots, sites);
  pipeline.run_blocks(executable.plan, progress);
  pipeline.merge();
}

int64_t bytes_of(const Plan& plan, const std::vector<int>& slots) {
  int64_t bytes = 0;
  for (const int slot : slots)
    bytes += element_count(plan.slots[slot].shape) * size_of(plan.slots[slot].type);
  return bytes;
}

/// The threads that a step keeps busy. It counts as all of them unless it may run beside others.
int64_t width_of(const Plan& plan, const Step& step, int threads) {
  constexpr int64_t kWorthWaking = 128 << 10;
  const auto* pipeline = std::get_if<Pipeline>(&step.work);
  if (pipeline == nullptr || pipeline->block_count() >= threads || chosen_accelerator() != nullptr ||
      spreader != nullptr)
    return threads;
  const bool calls = std::ranges::count(pipeline->stages, Stage::Kind::Call, &Stage::kind) > 0;
  const bool is_brief = !calls && bytes_of(plan, step.reads) + bytes_of(plan, step.writes) < kWorthWaking;
  return is_brief || device_for(plan, *pipeline) != nullptr ? threads : pipeline->block_count();
}

/// Step `first`, and the later ones that are ready and fit on the threads that it leaves idle. Each keeps its
/// own blocks, so no bit changes.
std::vector<size_t> wave_from(const Plan& plan, size_t first, std::span<const Dense> slots,
                              const std::vector<bool>& is_done) {
  constexpr size_t kLookAhead = 64;
  const Settings limits = settings();
  std::vector<size_t> wave = {first};
  int64_t idle = limits.num_threads - width_of(plan, plan.steps[first], limits.num_threads);
  int64_t room = idle > 0 ? (limits.memory - memory_use().current) / 4 : 0;
  for (size_t i = first + 1; idle > 0 && i < std::min(plan.steps.size(), first + kLookAhead); ++i) {
    const Step& step = plan.steps[i];
    const auto is_made = [&](int slot) {
      return slot < plan.inputs || slots[slot].buffer != nullptr || std::ranges::count(step.writes, slot) > 0;
    };
    if (is_done[i] || !std::ranges::all_of(step.reads, is_made)) continue;
    const int64_t width = width_of(plan, step, limits.num_threads);
    const int64_t bytes = bytes_of(plan, step.writes);
    if (width > idle || bytes > room) continue;
    wave.push_back(i);
    idle -= width;
    room -= bytes;
  }
  return wave;
}

/// Whether it can stand for the whole slot behind a result. Kernels take slots to begin on a cache line.
bool can_hold(const Dense& target, const View& result, const ArrayType& slot) {
  constexpr uintptr_t kLine = 64;
  return target.buffer && target.is_row_major() && std::bit_cast<uintptr_t>(target.data) % kLine == 0 &&
         target.type == slot.type && target.size() == element_count(slot.shape) &&
         result.layout.offset == 0 &&
         Dense{.type = slot.type, .shape = target.shape, .strides = result.layout.strides}.is_row_major();
}

Dense room_for(const Plan& plan, int slot, std::span<const Dense> targets) {
  const auto& [type, shape] = plan.slots[slot];
  for (size_t i = 0; i < targets.size(); ++i) {
    if (plan.results[i].slot != slot || !can_hold(targets[i], plan.results[i], plan.slots[slot])) continue;
    // Others write the rest of its buffer meanwhile, so a device must keep no copy of that.
    const auto& [buffer, data] = std::tie(targets[i].buffer, targets[i].data);
    return {has_residents ? Buffer::borrow(data, buffer) : buffer, data, type, shape,
            row_major_strides(shape)};
  }
  return Dense::allocate(type, shape);
}

std::vector<Dense> run_plan(const Executable& executable, std::span<const Dense> inputs,
                            std::span<const Location> sites, std::span<const Dense> targets,
                            std::span<const int> lines, Spreader spread) {
  const Plan& plan = executable.plan;
  std::vector<Dense> slots;
  slots.reserve(plan.slots.size());
  slots.assign(inputs.begin(), inputs.end());
  slots.resize(plan.slots.size());
  Progress progress(std::ssize(plan.steps));
  std::vector<bool> is_done(plan.steps.size());
  for (size_t next = 0; next < plan.steps.size(); ++next) {
    const std::vector<size_t> wave =
        is_done[next] ? std::vector<size_t>() : wave_from(plan, next, slots, is_done);
    for (const size_t i : wave) {
      is_done[i] = true;
      for (const int slot : plan.steps[i].writes) slots[slot] = room_for(plan, slot, targets);
    }
    if (wave.size() == 1) {
      run_step(executable, plan.steps[next], slots, sites, lines, spread, progress);
    } else {
      progress.start_step(0);
      parallel_for(std::ssize(wave), [&](int64_t i) {
        const DeviceScope here("cpu");
        Progress own;
        run_step(executable, plan.steps[wave[i]], slots, sites, lines, nullptr, own);
      });
    }
    for (const int slot : plan.steps[next].release) slots[slot] = {};
  }
  std::vector<Dense> results;
  results.reserve(plan.results.size());
  for (const View& result : plan.results) results.push_back(resolve(result, slots));
  if (!plan.guarded) return results;
  to_host(results.back());
  const bool held = *results.back().as<bool>();
  results.pop_back();
  if (held || !executable.as_written) return results;
  results.clear();
  slots.clear();
  return run_plan(*executable.as_written(), inputs, sites, {}, lines, spread);
}

}  // namespace

std::atomic<Spreader> spreader = nullptr;

std::vector<Dense> run(const Executable& executable, std::span<const Dense> inputs,
                       std::span<const Location> sites, std::span<const int> lines) {
  return run_plan(executable, inputs, sites, {}, lines, spreader);
}

std::vector<Dense> run_into(const Executable& executable, std::span<const Dense> inputs,
                            std::span<const Location> sites, std::span<const Dense> targets,
                            std::span<const int> lines) {
  return run_plan(executable, inputs, sites, targets, lines, nullptr);
}

}  // namespace tempe::runtime
