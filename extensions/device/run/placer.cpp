#include "run/placer.h"

#include <algorithm>

#include "emit/lower.h"
#include "run/choice.h"
#include "run/loop.h"
#include "run/machine.h"
#include "run/residents.h"
#include "run/step.h"
#include "tempe/base/once.h"
#include "tempe/base/spans.h"
#include "tempe/prim/serial.h"
#include "tempe/runtime/work.h"

namespace tempe::device {
namespace {

using runtime::Plan;
using runtime::Step;

// In seconds.
constexpr double kOpening = 0.3;
constexpr double kCompiling = 0.15;  // One kernel.

constexpr double kLittleWork = 1 << 20;  // Bytes and operations that no device gains on.

/// Work in the form that one processor runs, or the reason why there is none.
template <class Form>
struct Prepared {
  std::shared_ptr<const Form> form;
  std::string refusal;
};

/// What is remembered of a pipeline or a loop, for as long as that lives.
template <class Form>
struct Record {
  std::weak_ptr<const void> owner;
  std::mutex mutex;
  std::map<const Processor*, Prepared<Form>> forms;
  double credit = 0;  ///< The seconds that it has lost by now for want of kernels.
  std::vector<double> shares;
  std::vector<double> taken;

  template <class Make>
  Prepared<Form> prepare(Processor& processor, const Make& make) {
    const std::scoped_lock lock(mutex);
    if (const auto known = forms.find(&processor); known != forms.end()) return known->second;
    const Span span(Activity::Compile, "writing kernels for a device");
    try {
      return forms[&processor] = {make(processor.driver.traits())};
    } catch (const Declined& reason) {
      return forms[&processor] = {nullptr, reason.what()};
    }
  }

  /// False if the driver declines one, or has no room for it now.
  bool load(Processor& processor, const std::vector<const Launch*>& launches) {
    std::string refusal;
    // After a refusal the others are still asked for, so that all their sources are written.
    for (const Launch* launch : launches) {
      try {
        processor.load(*launch);
      } catch (const Declined& reason) {
        refusal = reason.what();
      } catch (const Full&) {
        vacate(processor);
        return false;
      }
    }
    if (refusal.empty()) return true;
    const std::scoped_lock lock(mutex);
    forms[&processor] = {nullptr, refusal};
    return false;
  }
};

template <class Form>
class Records {
 public:
  /// With no owner, one that is not kept.
  std::shared_ptr<Record<Form>> of(const std::shared_ptr<const void>& owner) {
    if (!owner) return std::make_shared<Record<Form>>();
    const std::scoped_lock lock(mutex_);
    if (const auto known = all_.find(owner.get()); known != all_.end() && !known->second->owner.expired())
      return known->second;
    std::erase_if(all_, [](const auto& entry) { return entry.second->owner.expired(); });
    const auto record = all_[owner.get()] = std::make_shared<Record<Form>>();
    record->owner = owner;
    return record;
  }

 private:
  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<Record<Form>>> all_;
};

std::shared_ptr<const runtime::Formula> formula_of(const Step& step) {
  const auto* pipeline = std::get_if<runtime::Pipeline>(&step.work);
  return pipeline != nullptr ? pipeline->formula : nullptr;
}

Axes results_of(const Step& step) {
  const std::shared_ptr<const runtime::Formula> formula = formula_of(step);
  if (!formula) return {std::get<runtime::Call>(step.work).result.slot};
  Axes slots;
  for (const runtime::View& result : formula->results) slots.push_back(result.slot);
  return slots;
}

std::string kernels_text(size_t count) { return fmt::format("{} kernel{}", count, count == 1 ? "" : "s"); }

class Placer : public runtime::Accelerator {
 public:
  explicit Placer(std::string_view name) : name_(name), is_auto_(name == "auto") {
    if (!is_auto_) opened_([&] { open(processors_named(name)); });
  }

  bool run(const Plan& plan, const Step& step, std::span<const Dense> slots,
           const Starting& starting) override {
    if (is_unusable()) return false;
    const std::shared_ptr<Record<Lowered>> record = steps_.of(formula_of(step));
    Demand demand{.work = runtime::work_of(plan, step)};
    for (const int slot : step.reads) demand.operands.push_back(&slots[slot]);
    const bool is_piece = std::ranges::count(plan.rewrites, kOneThreadEach) > 0;
    Processor* processor = choose(*record, demand, is_piece);
    if (processor == nullptr) return false;
    const std::shared_ptr<const Lowered> lowered = prepare(*record, *processor, plan, step).form;
    if (!lowered) return false;
    const std::vector<const Launch*> launches = launches_of(*lowered);
    if (!has_paid(*record, *processor, demand, launches, is_piece) || !record->load(*processor, launches))
      return false;
    starting(processor->driver.name);
    return run_step(*processor, *lowered, slots, results_of(step), is_piece);
  }

  std::optional<std::vector<Scalar>> run(const runtime::LoopSource& source, std::span<const Scalar> inputs,
                                         std::span<Dense> memories, const Starting& starting) override {
    Demand demand;
    for (const Dense& memory : memories) {
      if (memory.buffer) demand.operands.push_back(&memory);
    }
    const auto is_large = [](const Dense* x) { return static_cast<double>(x->size()) >= kLittleWork; };
    if (is_unusable() || (is_auto_ && std::ranges::none_of(demand.operands, is_large)) ||
        processors().empty())
      return std::nullopt;
    Processor* holder = holder_of(demand);
    Processor& processor = holder != nullptr ? *holder : *processors()[0];
    const std::shared_ptr<Record<DeviceLoop>> record = loops_.of(source.program);
    const std::shared_ptr<const DeviceLoop> loop = prepare(*record, processor, source).form;
    if (!loop) return std::nullopt;
    demand.work = loop->work;
    demand.launches = loop->launch_count;
    if (!has_paid(*record, processor, demand, loop->launches(), false) ||
        !record->load(processor, loop->launches()))
      return std::nullopt;
    starting(processor.driver.name);
    return loop->run(processor, inputs, memories);
  }

  Verdict explain(const Plan& plan, const Step& step) override {
    if (is_unusable() || processors().empty()) return {};
    Processor& processor = *processors()[0];
    const auto [lowered, refusal] = prepare(*steps_.of(formula_of(step)), processor, plan, step);
    if (!lowered) return refused(refusal);
    double bytes = 0;
    for (const int64_t temporary : lowered->temporaries) bytes += static_cast<double>(temporary);
    std::vector<int> slots = results_of(step);
    slots.insert(slots.end(), step.reads.begin(), step.reads.end());
    for (const int slot : slots)
      bytes += static_cast<double>(element_count(plan.slots[slot].shape) * size_of(plan.slots[slot].type));
    if (bytes > static_cast<double>(processor.capacity()))
      return refused(fmt::format("it lacks {} of memory", format_bytes(bytes)));
    const auto any = [&]<class T>(const T&) {
      return std::ranges::any_of(lowered->work, [](const auto& w) { return std::holds_alternative<T>(w); });
    };
    return accepted({runtime::work_of(plan, step)}, kernels_text(launches_of(*lowered).size()) +
                                                        (any(Product()) ? " and cuBLAS" : "") +
                                                        (any(Factorisation()) ? " and cuSOLVER" : ""));
  }

  Verdict explain(const runtime::LoopSource& source) override {
    if (is_unusable() || processors().empty()) return {.remark = "there is no device"};
    const auto [loop, refusal] = prepare(*loops_.of(source.program), *processors()[0], source);
    return loop ? accepted({loop->work, {}, loop->launch_count}, kernels_text(loop->launches().size()))
                : refused(refusal);
  }

  int64_t room() const override {
    if (is_auto_ || is_forked) return 0;
    return std::min(processors_[0]->capacity() / 4 * 3, processors_[0]->largest());
  }

  void wait() override {
    for (size_t i = 0; is_open_ && !is_forked && i < processors_.size(); ++i) processors_[i]->wait();
  }

  std::optional<runtime::DeviceSpan> lend(const Dense& x) override {
    if (is_unusable() || !name_.starts_with("cuda")) return std::nullopt;
    Processor& processor = *processors_[0];
    const Located there = bring(processor, x);
    if (!there.block) fail(ErrorKind::Memory, "{} has no room for the array", processor.driver.name);
    return runtime::DeviceSpan{processor.driver.ordinal,
                               std::bit_cast<void*>(there.block->memory + there.offset),
                               processor.lend(there.block)};
  }

  void borrow(const Dense& x, runtime::DeviceSpan memory) override {
    Processor& processor = *processors_[0];
    const Located there{std::make_shared<Block>(processor, std::bit_cast<Memory>(memory.data), 0, 0,
                                                std::move(memory.owner))};
    // Its owner may still be making it, on the queue of the kernels.
    if (!is_unusable()) processor.take_turn({&there, 1}, [] {});
    adopt(x, there.block);
  }

 private:
  void open(std::vector<Processor*> processors) {
    processors_ = std::move(processors);
    is_open_ = true;
  }

  const std::vector<Processor*>& processors() {
    opened_([&] { open(processors_for_auto()); });
    return processors_;
  }

  /// Those that take pieces.
  const std::vector<Processor*>& sharers() {
    shared_([&] {
      sharers_ = {processors_[0]};
      std::copy_if(processors_.begin() + 1, processors_.end(), std::back_inserter(sharers_), is_available);
    });
    return sharers_;
  }

  bool is_unusable() const {
    if (is_forked && !is_auto_) {
      throw Error(
          ErrorKind::Value,
          fmt::format("the {} device cannot be used in a process that was forked after it was opened", name_),
          "start processes with the spawn method, or choose the device cpu or auto in this one");
    }
    return is_forked || (is_open_ && processors_.empty());
  }

  static Prepared<Lowered> prepare(Record<Lowered>& record, Processor& processor, const Plan& plan,
                                   const Step& step) {
    return record.prepare(processor, [&](const Traits& traits) {
      const auto* call = std::get_if<runtime::Call>(&step.work);
      return std::make_shared<Lowered>(call != nullptr ? lower(*call, traits)
                                                       : lower(plan, *formula_of(step), traits));
    });
  }

  static Prepared<DeviceLoop> prepare(Record<DeviceLoop>& record, Processor& processor,
                                      const runtime::LoopSource& source) {
    return record.prepare(processor,
                          [&](const Traits& traits) { return std::make_shared<DeviceLoop>(source, traits); });
  }

  Verdict refused(std::string_view reason) const {
    return {.remark = fmt::format("not on {}, since {}", processors_[0]->driver.name, reason)};
  }

  Verdict accepted(const Demand& demand, const std::string& how) {
    if (!is_auto_) return {name_, how};
    const bool gains =
        demand.work.read + demand.work.operations >= kLittleWork && gain_on(*processors_[0], demand) > 0;
    if (!gains) return refused("it would take longer there");
    return {"cpu or " + processors_[0]->driver.name,
            how + ", once the time that they would have saved pays for the copies"};
  }

  /// The one of its own that alone has the largest of the operands that the host lacks.
  Processor* holder_of(const Demand& demand) const {
    Whereabouts largest;
    for (size_t i = 0; is_open_ && i < demand.operands.size(); ++i) {
      const Whereabouts place = whereabouts(*demand.operands[i]);
      if (place.is_stale && place.bytes > largest.bytes &&
          std::ranges::count(processors_, place.processor) > 0)
        largest = place;
    }
    return largest.processor;
  }

  /// Null for the CPU.
  Processor* choose(Record<Lowered>& record, const Demand& demand, bool is_piece) {
    if (Processor* holder = holder_of(demand)) return holder;
    if (is_auto_) {
      if (demand.work.read + demand.work.written + demand.work.operations < kLittleWork) return nullptr;
      if (!is_open_) spent_ += seconds_on_cpu(demand);
      if (!is_open_ && spent_ < kOpening) return nullptr;
      if (processors().empty()) return nullptr;
    }
    if (!is_piece || (!is_auto_ && processors_.size() == 1)) return processors_[0];

    std::unique_lock lock(record.mutex);
    if (record.shares.empty()) {
      lock.unlock();  // Measuring looks for interrupts.
      std::vector<double> shares = best_shares(sharers(), demand.work, is_auto_);
      lock.lock();
      record.shares = std::move(shares);
      record.taken.resize(record.shares.size());
    }
    // Each piece goes to the one that is furthest behind its share.
    for (size_t i = 0; i < record.taken.size(); ++i) record.taken[i] -= record.shares[i];
    const auto next = std::ranges::min_element(record.taken);
    *next += 1;
    return std::next(next) == record.taken.end() ? nullptr : sharers_[next - record.taken.begin()];
  }

  /// Whether "auto" has lost as much time without the kernels, and without the operands, as getting them
  /// takes.
  template <class Form>
  bool has_paid(Record<Form>& record, Processor& processor, const Demand& demand,
                const std::vector<const Launch*>& launches, bool is_piece) {
    if (!is_auto_) return true;
    const double gain = is_piece ? seconds_on_cpu(demand) : gain_on(processor, demand);
    if (gain <= 0) return false;
    const auto missing =
        std::ranges::count_if(launches, [&](const Launch* launch) { return !processor.has_loaded(*launch); });
    const bool moves = is_piece || is_worth_moving(processor, demand, gain);
    const std::scoped_lock lock(record.mutex);
    record.credit += gain;
    return moves && record.credit >= kCompiling * static_cast<double>(missing);
  }

  std::string name_;
  bool is_auto_;
  Once opened_;
  std::atomic<bool> is_open_ = false;
  std::vector<Processor*> processors_;
  Once shared_;
  std::vector<Processor*> sharers_;
  std::atomic<double> spent_ = 0;  ///< The seconds of large work that the CPU has done, before any was open.
  Records<Lowered> steps_;
  Records<DeviceLoop> loops_;
};

}  // namespace

runtime::Accelerator* make_placer(std::string_view name) { return new Placer(name); }

}  // namespace tempe::device
