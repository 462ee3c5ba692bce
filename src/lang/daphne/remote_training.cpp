#include "lang/daphne/remote_training.h"

#include <algorithm>

#include "array/node.h"
#include "array/plan_log.h"
#include "array/resident.h"
#include "base/parallel.h"
#include "base/recent.h"
#include "base/settings.h"
#include "cluster/partition.h"
#include "lang/daphne/portable_functions.h"
#include "lang/objects.h"

namespace tempe::lang::daphne {
namespace {

using cluster::Lattice;
using cluster::Operand;

/// Calls `f` on each of its arrays. False if it holds anything but numbers, strings, dense matrices and
/// lists.
bool for_each_array(const Value& value, const std::function<void(const Dense&)>& f) {
  if (const auto* list = value.object<List>())
    return std::ranges::all_of(list->items, [&](const Value& item) { return for_each_array(item, f); });
  const Array* x = value.array();
  if (x == nullptr) return value.is_nothing() || value.number() != nullptr || value.text() != nullptr;
  if (!x->is_computed() || x->node()->sparse || x->node()->storage) return false;
  f(placed_elements(*x));
  return true;
}

/// Such a value on its way.
struct Parcel {
  static Parcel of(const Value& value, const std::function<Operand(const Array&)>& send) {
    Parcel parcel{.marked = value.marked};
    if (value.number() != nullptr) parcel.number = *value.number();
    if (value.text() != nullptr) parcel.text = *value.text();
    if (value.array() != nullptr) parcel.array = send(*value.array());
    if (const auto* list = value.object<List>()) {
      parcel.list_element = list->element;
      for (const Value& item : list->items) parcel.items.push_back(of(item, send));
    }
    return parcel;
  }

  Value open(const cluster::Workplace& workplace) const {
    Value value;
    if (number) value = *number;
    if (text) value = Value(*text);
    if (array) value = Array(array->view(workplace));
    if (list_element) {
      List list;
      list.element = *list_element;
      for (const Parcel& item : items) list.items.push_back(item.open(workplace));
      value = object_value(std::move(list));
    }
    value.marked = marked;
    return value;
  }

  bool marked = false;
  std::optional<Scalar> number;
  std::optional<std::string> text;
  std::optional<Operand> array;
  std::optional<std::string> list_element;
  std::vector<Parcel> items;
};

Operand packed(const Array& array) {
  const Dense& x = array.elements();
  Operand operand{.type = x.type, .shape = x.shape, .strides = x.strides, .bytes = Lattice::of(x).at_least()};
  operand.packed =
      cluster::pack(cluster::Space(nullptr, x.data, cluster::span_of(operand.bytes)), operand.bytes);
  return operand;
}

struct GradientsJob {
  std::vector<Parcel> run(cluster::Workplace& workplace) const {
    static auto& recent = *new SharedRecent<std::deque<Function>>(16);
    const Dense code = functions.view(workplace);
    const std::string key(code.as<char>(), code.size());
    const auto known =
        recent.find(key, [&] { return std::make_shared<std::deque<Function>>(unpack_functions(key)); });
    const RunOptions options{.sparsity_threshold = sparsity_threshold};
    const Training training{&known->at(0),
                            &known->at(1),
                            options,
                            hyperparameters.open(workplace),
                            features.open(workplace),
                            labels.open(workplace),
                            batch,
                            is_per_epoch};
    const Value now = model.open(workplace);
    std::vector<Parcel> gradients(shares.size());
    parallel_for(std::ssize(shares),
                 [&](int64_t i) { gradients[i] = Parcel::of(training.work(shares[i], round, now), packed); });
    return gradients;
  }

  Operand functions;
  Parcel features;
  Parcel labels;
  Parcel hyperparameters;
  Parcel model;
  std::vector<Range> shares;
  int64_t round = 0;
  int64_t batch = 1;
  bool is_per_epoch = false;
  double sparsity_threshold = 0;
};

cluster::Intervals bytes_of(const Dense& x, const Range& rows) {
  Box box = whole_box(x.shape);
  box[0] = rows;
  return Lattice::of(x, box).at_least();
}

}  // namespace

RemoteTraining::RemoteTraining(const Training& training, std::vector<Range> shares, double rounds_in_all)
    : training_(training),
      shares_(std::move(shares)),
      rounds_left_(rounds_in_all),
      cluster_(cluster::Cluster::current()) {
  const auto is_plain = [](const Value& value) { return for_each_array(value, cluster::leave_device); };
  std::optional<std::string> code;
  if (cluster_ && shares_.size() > 1 && !training.is_store && is_plain(training.features) &&
      is_plain(training.labels) && is_plain(training.hyperparameters))
    code = pack_functions(std::array{training.update, training.aggregation}, sites_);
  if (!code) {
    cluster_ = nullptr;
    return;
  }
  functions_ = Dense::allocate(DType::U8, {std::ssize(*code)});
  std::ranges::copy(*code, functions_.as<char>());
}

Range RemoteTraining::rows_of(const Range& workers) const {
  const Range& last = shares_[workers.start + workers.count - 1];
  return {shares_[workers.start].start, last.start + last.count - shares_[workers.start].start};
}

void RemoteTraining::took(double seconds) {
  // The first round compiles.
  if (++timed_rounds_ > 1) seconds_ = timed_rounds_ == 2 ? seconds : std::min(seconds_, seconds);
}

bool RemoteTraining::start(const cluster::Turn& turn, int64_t model_bytes) {
  const std::vector<int> workers = turn.workers();
  const std::vector<Box> parts =
      cluster::partition({std::ssize(shares_)}, static_cast<int>(workers.size()), {});
  const std::array data = {placed_elements(*training_.features.array()),
                           placed_elements(*training_.labels.array())};
  cluster::Estimate estimate{.workers = static_cast<int>(parts.size())};
  int64_t out = 0;
  int64_t back = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Dense& x : data) {
      const cluster::Intervals bytes = bytes_of(x, rows_of(parts[i][0]));
      estimate.moved += cluster::count_of(cluster::lacking(turn, workers[i], x, bytes));
      estimate.fetched += cluster::count_of(cluster::lacking(turn, cluster::kHere, x, bytes));
    }
    if (workers[i] == cluster::kHere) continue;
    out += model_bytes;
    back += model_bytes * parts[i][0].count;
  }
  // Each row meets each weight at least twice.
  const int64_t rows = training_.is_per_epoch ? data[0].shape[0] : training_.batch * std::ssize(shares_);
  Work least;
  least.add_multiply_adds(2.0 * static_cast<double>(rows) * static_cast<double>(model_bytes) / 8, DType::F64);
  const double saved = 1 - (1.0 / std::max(2, estimate.workers));
  constexpr int64_t kCopies = 4;  // Messages are packed and unpacked too.
  const double cost = turn.transport().costs().round + turn.seconds_for(kCopies * (out + back));
  estimate.seconds = rounds_left_ * (std::max(seconds_, cluster::seconds_of(least)) - (cost / saved));

  // Rounds that lose more than fetching the rows would cost do not follow them.
  if (-estimate.seconds * saved > turn.seconds_for(estimate.fetched)) estimate.fetched = 0;
  if (!turn.is_worth(estimate)) return false;

  for (size_t i = 0; i < parts.size(); ++i) {
    Post& post = posts_.emplace_back(cluster::Task{workers[i]}, parts[i][0]);
    post.fixed.push_back(cluster::send_once(turn, post.task, functions_, Lattice::of(functions_).at_least()));
    for (const Dense& x : data)
      post.fixed.push_back(cluster::send_once(turn, post.task, x, bytes_of(x, rows_of(post.workers))));
  }
  if (is_logging_plans()) {
    note_in_plan_log(fmt::format("cluster: each round of `paramserv` {}, after {} of rows once\n",
                                 cluster::deal_text(parts, out, back),
                                 format_bytes(static_cast<double>(estimate.moved))));
  }
  return true;
}

std::optional<std::vector<Value>> RemoteTraining::run(int64_t round, const Value& model) {
  int64_t model_bytes = 0;
  const auto count = [&](const Dense& x) {
    cluster::leave_device(x);
    model_bytes += x.size() * size_of(x.type);
  };
  if (!cluster_ || !for_each_array(model, count)) return std::nullopt;
  const cluster::Turn turn(cluster_);
  if (!turn.transport().is_ready()) return std::nullopt;
  const bool is_started = !posts_.empty() || start(turn, model_bytes);
  --rounds_left_;
  if (!is_started) return std::nullopt;

  std::vector<cluster::Task> tasks;
  for (const Post& post : posts_) {
    cluster::Task& task = tasks.emplace_back(post.task);
    const auto send = [&](const Array& x) {
      return cluster::send(turn, task, placed_elements(x), Lattice::of(placed_elements(x)).at_least());
    };
    const auto first = shares_.begin() + post.workers.start;
    task.assign(GradientsJob{post.fixed[0],
                             {.marked = training_.features.marked, .array = post.fixed[1]},
                             {.marked = training_.labels.marked, .array = post.fixed[2]},
                             Parcel::of(training_.hyperparameters, send),
                             Parcel::of(model, send),
                             {first, first + post.workers.count},
                             round,
                             training_.batch,
                             training_.is_per_epoch,
                             training_.options.sparsity_threshold});
  }
  std::vector<Value> gradients;
  for (const std::vector<Parcel>& reply : turn.run<std::vector<Parcel>>(tasks, sites_)) {
    for (const Parcel& parcel : reply) gradients.push_back(parcel.open({}));
  }
  return gradients;
}

}  // namespace tempe::lang::daphne
