#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "array/complex.h"
#include "array/ir_text.h"
#include "array/node.h"
#include "array/plan_log.h"
#include "array/push_down.h"
#include "array/push_slices.h"
#include "array/site_source.h"
#include "array/snapshot.h"
#include "array/sparse/rules.h"
#include "array/streaming.h"
#include "array/tape.h"
#include "array/write.h"
#include "base/spans.h"
#include "cluster/blocks.h"
#include "compiler/compile.h"
#include "data/residence.h"
#include "prim/box.h"
#include "runtime/accelerator.h"
#include "runtime/describe.h"
#include "runtime/predict.h"

namespace tempe {

struct PlanLog::Entries {
  struct Entry {
    std::string text;
    Location needed_at;
    int64_t runs = 0;
  };

  void note(std::string text) {
    const auto [known, is_new] = positions.try_emplace(text, in_order.size());
    if (is_new) in_order.push_back({std::move(text), LocationScope::current()});
    ++in_order[known->second].runs;
  }

  Entries* outer = nullptr;
  std::vector<Entry> in_order;
  std::map<std::string, size_t> positions;
};

namespace {

constexpr std::string_view kNoPlan =
    "no pipelines: the values are computed already, or small enough to be at once\n";

/// Fusion compares each result with the others, so very many are planned in batches.
constexpr size_t kMostAtOnce = 256;

thread_local PlanLog::Entries* current_log = nullptr;

std::string describe_with_time(const runtime::Plan& plan, std::span<const Dense> inputs) {
  const runtime::Accelerator* accelerator = runtime::chosen_accelerator();
  const bool is_on_cpu = accelerator == nullptr || accelerator->room() == 0;
  return runtime::describe(plan) + cluster::describe_blocks(plan, inputs) +
         (is_on_cpu ? runtime::describe_time(plan) : "");
}

void load(const std::shared_ptr<Node>& node) {
  std::unique_lock lock = lock_graph();
  if (node->is_computed) return;
  const Recipe recipe = *node->recipe;
  lock.unlock();
  Dense elements = recipe.source->read(recipe.ranges);
  store({&node, 1}, {&elements, 1});
}

bool has_complex(std::span<const Array> arrays) {
  return std::ranges::any_of(arrays, is_complex, &Array::type);
}

std::vector<Array> as_reals(std::span<const Array> arrays) {
  std::vector<Array> reals;
  for (const Array& x : arrays) reals.push_back(is_complex(x.type()) ? prim::as_reals(x) : x);
  return reals;
}

void compute_as_reals(std::span<const Array> arrays) {
  const std::vector<Array> reals = as_reals(arrays);
  compute_in_memory(reals);
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].is_computed()) continue;
    Dense elements = complex_elements(reals[i]);
    store({&arrays[i].node(), 1}, {&elements, 1});
  }
}

/// Whether a source had an answer for any of them.
bool ask_sources(std::span<const std::shared_ptr<Node>> totals) {
  bool answered = false;
  for (const std::shared_ptr<Node>& node : totals) {
    const std::optional<Scalar> answer = push_down(*node);
    if (!answer) continue;
    Dense elements = Dense::allocate(answer->type(), node->elements.shape);
    answer->store(elements.data);
    store({&node, 1}, {&elements, 1});
    answered = true;
  }
  return answered;
}

/// Of arrays that are real and dense. False if they have not gone to their sinks yet.
bool evaluate(std::span<const Array> arrays, const Purpose& purpose, std::span<BlockSink* const> sinks = {}) {
  compute(push_slices(arrays, true));
  const bool plan_is_enough =
      !has_residents && runtime::chosen_accelerator() == nullptr && !IrLog::is_listening();
  const auto take = [&] { return take_snapshot(arrays, purpose, plan_is_enough); };
  Snapshot snapshot = take();
  if (ask_sources(snapshot.totals)) {
    snapshot = {};  // It would count as a holder.
    snapshot = take();
  }
  while (!snapshot.streams && !snapshot.unread.empty()) {
    sparse::check_dense_work(snapshot.unread, arrays);
    std::ranges::for_each(std::exchange(snapshot, {}).unread, load);
    snapshot = take();
  }
  if (snapshot.results.empty()) return false;  // Another thread was quicker.
  const runtime::HomeScope home(snapshot.inputs);
  if (snapshot.streams || outgrows_device(snapshot)) {
    sparse::check_dense_work(snapshot.unread, sinks.empty() ? arrays : std::span<const Array>());
    if (current_log != nullptr) current_log->note(describe_streamed(snapshot, arrays, purpose));
    try {
      run_streamed(snapshot, arrays, purpose, sinks);
    } catch (const Error& error) {
      sparse::blame_dense_work(snapshot.unread, error);
      throw;
    }
    return true;
  }
  const std::shared_ptr<const runtime::Executable> executable = executable_of(snapshot);
  if (current_log != nullptr) current_log->note(describe_with_time(executable->plan, snapshot.inputs));
  IrLog::note(snapshot.program, snapshot.inputs);
  std::vector<Dense> results = runtime::run(*executable, snapshot.inputs, snapshot.sites, snapshot.lines);
  home.pass_on(results);
  store(snapshot.results, results);
  return false;
}

void compute_for(std::span<const Array> arrays, const Purpose& purpose) {
  if (std::ranges::all_of(arrays, &Array::is_computed)) return;
  const tape::Pause pause;
  if (arrays.size() > kMostAtOnce) {
    for (size_t i = 0; i < arrays.size(); i += kMostAtOnce)
      compute_for(arrays.subspan(i, std::min(kMostAtOnce, arrays.size() - i)), purpose);
    return;
  }
  if (sparse::any_has_form(arrays)) return compute_for(sparse::stored_arrays(arrays), purpose);
  if (has_complex(arrays)) return compute_as_reals(arrays);
  if (const auto site = SiteSource::behind(arrays))
    return compute_for(site->settle(arrays, purpose.in_memory), purpose);
  if (purpose.in_memory || std::ranges::none_of(arrays, is_large_read)) {
    evaluate(arrays, purpose);
    return;
  }
  std::vector<Array> others;
  for (const Array& x : arrays) {
    if (is_large_read(x)) {
      keep_if_affordable(x.node());
    } else {
      others.push_back(x);
    }
  }
  evaluate(others, purpose);
}

/// Takes the floats of `prim::as_reals`.
class ComplexSink : public BlockSink {
 public:
  explicit ComplexSink(BlockSink& sink) : sink_(sink) {}

  void write(std::span<const Range> ranges, const Dense& elements) override {
    sink_.write(ranges.first(ranges.size() - 1), complex_elements(Array(elements)));
  }

  Shape chunk() const override {
    Shape chunk = sink_.chunk();
    if (!chunk.empty()) chunk.push_back(2);
    return chunk;
  }

 private:
  BlockSink& sink_;
};

}  // namespace

void store(std::span<const std::shared_ptr<Node>> nodes, std::span<Dense> results) {
  // Freed outside the lock, since borrowed memory calls its owner.
  std::vector<std::unique_ptr<Recipe>> history;
  history.reserve(results.size());
  const std::unique_lock lock = lock_graph();
  for (size_t i = 0; i < results.size(); ++i) {
    Node& node = *nodes[i];
    if (node.is_computed) continue;
    node.elements.buffer = std::move(results[i].buffer);
    node.elements.data = results[i].data;
    node.elements.strides = std::move(results[i].strides);
    node.is_computed = true;
    history.push_back(std::move(node.recipe));
  }
}

void compute(std::span<const Array> arrays) { compute_for(arrays, {}); }

void compute_in_memory(std::span<const Array> arrays) { compute_for(arrays, {.in_memory = true}); }

void compute_into(std::span<const Array> arrays, std::span<BlockSink* const> sinks) {
  for (const Array& x : arrays) tape::check_untraced(x, "a write to a file");
  const tape::Pause pause;
  std::vector<Array> reals;
  std::vector<BlockSink*> real_sinks;
  std::deque<ComplexSink> complex_sinks;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Array x = sparse::dense(arrays[i], "a conversion");
    if (x.size() == 0) continue;
    const bool is_pair = is_complex(x.type()) && !x.is_computed();
    reals.push_back(is_pair ? prim::as_reals(x) : x);
    real_sinks.push_back(is_pair ? &complex_sinks.emplace_back(*sinks[i]) : sinks[i]);
  }
  if (const auto site = SiteSource::behind(reals)) site->settle(reals, true);
  if (evaluate(reals, {.is_written = true}, real_sinks)) return;
  const Span span(Span::current(Activity::Write));
  for (const Array& x : reals) span.takes(x.elements().buffer, x.size() * size_of(x.type()));
  for (size_t i = 0; i < reals.size(); ++i)
    real_sinks[i]->write(whole_box(reals[i].shape()), reals[i].elements());
}

std::string explain(std::span<const Array> arrays) {
  const tape::Pause pause;
  if (sparse::any_has_form(arrays)) return explain(sparse::stored_arrays(arrays));
  if (has_complex(arrays)) return explain(as_reals(arrays));
  if (const auto site = SiteSource::behind(arrays)) return site->describe(arrays);
  push_slices(arrays, false);
  const Purpose purpose{.will_run = false};
  const Snapshot snapshot = take_snapshot(arrays, purpose);
  if (snapshot.results.empty()) return std::string(kNoPlan);
  const runtime::HomeScope home(snapshot.inputs);
  return snapshot.streams || outgrows_device(snapshot)
             ? describe_streamed(snapshot, arrays, purpose)
             : describe_with_time(compiler::make_plan(snapshot.program), snapshot.inputs);
}

PlanLog::PlanLog() : entries_(std::make_unique<Entries>()) {
  entries_->outer = std::exchange(current_log, entries_.get());
}

PlanLog::~PlanLog() { current_log = entries_->outer; }

bool is_logging_plans() { return current_log != nullptr; }

void note_in_plan_log(std::string text) { current_log->note(std::move(text)); }

Array noted(Array x, const char* rule) {
  const std::unique_lock lock = lock_graph();
  Recipe* recipe = x.node()->recipe.get();
  if (recipe != nullptr && recipe->rewrite == nullptr) recipe->rewrite = rule;
  return x;
}

std::string PlanLog::report() const {
  std::string report;
  int number = 0;
  for (const auto& [text, at, runs] : entries_->in_order) {
    report += fmt::format("{}plan {}", number == 0 ? "" : "\n", number + 1);
    ++number;
    if (at.source) {
      const std::string_view before = std::string_view(at.source->text).substr(0, at.caret);
      report += fmt::format(", for {}:{}", at.source->name, std::ranges::count(before, '\n') + 1);
    }
    report += fmt::format("{}\n{}", runs > 1 ? fmt::format(", run {} times", runs) : "", text);
  }
  return report.empty() ? std::string(kNoPlan) : report;
}

}  // namespace tempe
