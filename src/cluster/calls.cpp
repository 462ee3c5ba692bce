#include "cluster/calls.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "catalog/convolution.h"
#include "cluster/sort.h"
#include "runtime/work.h"

namespace tempe::cluster {
namespace {

using catalog::Convolution;
using runtime::Call;

enum class Way : uint8_t { None, Rows, Line, Filter };

/// Rows of the result come from the same rows of the operands, or of all but the first.
constexpr std::array<std::string_view, 9> kByRows = {
    "sort", "argsort", "select", "cumsum", "cumprod", "cummin", "cummax", "search_left", "search_right"};

bool is_cut(const Call& call, size_t operand) { return operand > 0 || !call.operation.starts_with("search"); }

Way way_of(const Call& call) {
  const Shape& shape = call.result.type.shape;
  const auto is_empty = [](const runtime::View& view) { return element_count(view.type.shape) == 0; };
  if (is_empty(call.result) || std::ranges::any_of(call.operands, is_empty) ||
      !catalog::is_own_operation(call.operation))
    return Way::None;
  if (std::ranges::count(kByRows, call.operation) > 0) {
    if (shape[0] > 1) return Way::Rows;
    return call.operation.ends_with("sort") && shape[1] > 1 ? Way::Line : Way::None;
  }
  const std::optional<Convolution> layer = Convolution::named(call.operation);
  return layer && layer->pass == Convolution::Pass::BackwardFilter ? Way::Filter : Way::None;
}

/// In its slot, which need not have memory.
Lattice lattice_of(const runtime::View& view, std::span<const Dense> slots, int axis, const Range& range) {
  const Dense x{.type = slots[view.slot].type, .shape = view.type.shape, .strides = view.layout.strides};
  Box box = whole_box(x.shape);
  box[axis] = range;
  Lattice lattice = Lattice::of(x, box);
  lattice.offset += view.layout.offset * size_of(x.type);
  return lattice;
}

Dense part_of(const runtime::View& view, std::span<const Dense> slots, int axis, const Range& range) {
  Dense x = slots[view.slot];
  x.data += (view.layout.offset + (range.start * view.layout.strides[axis])) * size_of(x.type);
  x.shape = view.type.shape;
  x.shape[axis] = range.count;
  x.strides = view.layout.strides;
  return x;
}

Range rows_of(const Call& call, size_t operand, const Range& rows) {
  return is_cut(call, operand) ? rows : Range{0, call.operands[operand].type.shape[0]};
}

std::vector<Operand> send_rows(const Turn& turn, Task& task, const Call& call, std::span<const Dense> slots,
                               const Range& rows) {
  std::vector<Operand> operands;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Dense x = part_of(call.operands[i], slots, 0, rows_of(call, i, rows));
    operands.push_back(send(turn, task, x, Lattice::of(x).at_least()));
  }
  return operands;
}

struct RowsJob {
  bool run(Workplace& workplace) const {
    std::vector<Dense> views;
    views.reserve(operands.size());
    for (const Operand& operand : operands) views.push_back(operand.view(workplace));
    const Share& share = workplace.outputs.emplace_back(
        target >= 0 ? workplace.inputs[target].space : Space::with_margin(bytes), Intervals{bytes});
    const Dense result = share.view(
        bytes.begin, {.type = type.type, .shape = type.shape, .strides = row_major_strides(type.shape)});
    catalog::invoke(*catalog::find_operation(operation), views, {&result, 1});
    return true;
  }

  std::string operation;
  std::vector<Operand> operands;
  ArrayType type;
  Interval bytes;
  int target = -1;
};

void run_rows(const Turn& turn, const Call& call, std::span<const Dense> slots, const Deal& deal) {
  const Dense& result = slots[call.result.slot];
  std::vector<Task> tasks;
  std::vector<Part> parts;
  for (size_t i = 0; i < deal.parts.size(); ++i) {
    Task& task = tasks.emplace_back(deal.workers[i]);
    const Range& rows = deal.parts[i].blocks[0];
    const Intervals& kept = deal.parts[i].uses.back().kept;
    RowsJob job{call.operation, send_rows(turn, task, call, slots, rows), call.result.type, kept[0]};
    job.type.shape[0] = rows.count;
    if (task.worker == kHere) job.target = task.add_input(room_here(turn, result));
    parts.push_back({task.outputs.emplace_back(turn.new_share(task.worker)), kept});
    task.assign(job);
  }
  turn.run<bool>(tasks);
  note_parts(turn, result, parts);
}

int64_t images_in_share(const Call& call) {
  const ArrayType& images = call.operands[0].type;
  return catalog::convolution_library().share(Convolution::named(call.operation).value(), images.type,
                                              images.shape[0]);
}

/// The largest runs of a worker's shares that are whole subtrees of the sum, in images.
std::vector<Range> subtrees_of(const Range& images, int64_t share) {
  std::vector<Range> subtrees;
  const int64_t end = images.start + images.count;
  for (int64_t first = images.start; first < end; first += subtrees.back().count) {
    auto shares = static_cast<int64_t>(std::bit_floor<uint64_t>(ceil_div(end - first, share)));
    while (first / share % shares != 0) shares /= 2;
    subtrees.push_back({first, std::min(shares * share, end - first)});
  }
  return subtrees;
}

struct FilterJob {
  /// Gives the gradient of each subtree.
  std::vector<std::string> run(Workplace& workplace) const {
    const std::array all = {operands[0].view(workplace), operands[1].view(workplace)};
    std::vector<std::string> sums;
    for (const Range& subtree : subtrees_of(images, share)) {
      std::array parts = all;
      for (Dense& part : parts) {
        part.data += (subtree.start - images.start) * part.strides[0] * size_of(part.type);
        part.shape[0] = subtree.count;
      }
      const Dense sum = Dense::allocate(type.type, type.shape);
      catalog::convolution_library().correlate(Convolution::named(operation).value(), parts[0], parts[1],
                                               share, sum);
      sums.emplace_back(sum.as<char>(), sum.size() * size_of(sum.type));
    }
    return sums;
  }

  std::string operation;
  std::vector<Operand> operands;
  ArrayType type;
  Range images;
  int64_t share = 1;
};

void run_filter(const Turn& turn, const Call& call, std::span<const Dense> slots, const Deal& deal) {
  const int64_t share = images_in_share(call);
  std::vector<Task> tasks;
  for (size_t i = 0; i < deal.parts.size(); ++i) {
    Task& task = tasks.emplace_back(deal.workers[i]);
    const Range& images = deal.parts[i].blocks[0];
    task.assign(FilterJob{call.operation, send_rows(turn, task, call, slots, images), call.result.type,
                          images, share});
  }
  auto replies = turn.run<std::vector<std::string>>(tasks);
  std::vector<std::byte*> sums(ceil_div(call.operands[0].type.shape[0], share));
  for (size_t i = 0; i < replies.size(); ++i) {
    auto sum = replies[i].begin();
    for (const Range& subtree : subtrees_of(deal.parts[i].blocks[0], share))
      sums[subtree.start / share] = reinterpret_cast<std::byte*>(sum++->data());
  }
  catalog::add_in_pairs(sums, slots[call.result.slot]);
}

LineSort line_sort(const Call& call, std::vector<int> workers) {
  const runtime::View& line = call.operands[0];
  workers.resize(std::min(std::ssize(workers), line.type.shape[1]));
  return {line.type.type, line.type.shape[1], call.operation == "argsort", std::move(workers),
          line.layout.strides[1] < 0};
}

void add(Deal& deal, const Lacking& lacking, int worker, Assignment part) {
  for (const SlotUse& use : part.uses) deal.to_workers += count_of(lacking(worker, use.slot, use.read));
  deal.workers.push_back(worker);
  deal.parts.push_back(std::move(part));
}

Deal deal_line(const Call& call, std::span<const Dense> slots, const Lacking& lacking,
               std::vector<int> workers) {
  const LineSort sort = line_sort(call, std::move(workers));
  Deal deal{.to_workers = sort.exchanged()};
  int64_t done = 0;  // The buckets come out about as long as the segments.
  for (size_t i = 0; i < sort.workers.size(); ++i) {
    const Range segment = sort.segment(i);
    const Range made = {std::exchange(done, done + segment.count), segment.count};
    const SlotUse from{call.operands[0].slot, lattice_of(call.operands[0], slots, 1, segment).at_least()};
    const SlotUse to{.slot = call.result.slot, .kept = lattice_of(call.result, slots, 1, made).at_least()};
    add(deal, lacking, sort.workers[i], {{made}, {from, to}});
  }
  return deal;
}

/// Where each worker's units start, and the last ones end. If the operand is spread about evenly, the cuts
/// follow it.
Shape edges_of(int64_t units, const runtime::View& operand, std::span<const Dense> slots,
               const Lacking& lacking, std::span<const int> workers) {
  const Intervals all = lattice_of(operand, slots, 0, {0, operand.type.shape[0]}).at_least();
  const auto bytes = static_cast<double>(count_of(all));
  const auto count = static_cast<double>(workers.size());
  std::vector<double> held;
  held.reserve(workers.size());
  for (const int worker : workers)
    held.push_back(1 - (static_cast<double>(count_of(lacking(worker, operand.slot, all))) / bytes));
  const double total = std::accumulate(held.begin(), held.end(), 0.0);
  const bool follows = std::abs(total - 1) < 0.1 && std::ranges::max(held) * count < 1.6;
  Shape edges = {0};
  double done = 0;
  for (const double part : held) {
    done += follows ? part / total : 1 / count;
    edges.push_back(std::llround(done * static_cast<double>(units)));
  }
  return edges;
}

Deal deal_rows(const Call& call, std::span<const Dense> slots, const Lacking& lacking,
               const std::vector<int>& workers) {
  const bool is_filter = way_of(call) == Way::Filter;
  const int64_t count = (is_filter ? call.operands[0] : call.result).type.shape[0];
  const int64_t unit = is_filter ? images_in_share(call) : 1;
  const runtime::View& lead = call.operands[is_cut(call, 0) ? 0 : 1];
  const Shape edges = edges_of(ceil_div(count, unit), lead, slots, lacking, workers);
  Deal deal;
  for (size_t i = 0; i < workers.size(); ++i) {
    const Range rows = {edges[i] * unit, std::min(count, edges[i + 1] * unit) - (edges[i] * unit)};
    if (rows.count <= 0) continue;
    Assignment part{{rows}};
    for (size_t k = 0; k < call.operands.size(); ++k) {
      const runtime::View& operand = call.operands[k];
      part.uses.push_back({operand.slot, lattice_of(operand, slots, 0, rows_of(call, k, rows)).at_least()});
    }
    if (!is_filter) {
      part.uses.push_back(
          {.slot = call.result.slot, .kept = lattice_of(call.result, slots, 0, rows).at_least()});
    } else if (workers[i] != kHere) {
      const auto& [type, shape] = call.result.type;
      deal.returned += std::ssize(subtrees_of(rows, unit)) * element_count(shape) * size_of(type);
    }
    add(deal, lacking, workers[i], std::move(part));
  }
  return deal;
}

}  // namespace

bool can_be_cut(const Call& call) { return way_of(call) != Way::None; }

std::optional<Deal> deal_call(const Turn& turn, const runtime::Plan& plan, const runtime::Step& step,
                              std::span<const Dense> slots, const Lacking& lacking, bool will_run) {
  const auto& call = std::get<Call>(step.work);
  Estimate estimate{.seconds = seconds_of(runtime::work_of(plan, step))};
  for (const runtime::View& operand : call.operands) {
    const Intervals all = lattice_of(operand, slots, 0, {0, operand.type.shape[0]}).at_least();
    estimate.fetched += count_of(lacking(kHere, operand.slot, all));
  }
  if (estimate.fetched == 0 && !Turn::could_be_worth(estimate.seconds)) return std::nullopt;
  Deal deal = way_of(call) == Way::Line ? deal_line(call, slots, lacking, turn.workers())
                                        : deal_rows(call, slots, lacking, turn.workers());
  estimate.workers = static_cast<int>(deal.workers.size());
  estimate.moved = deal.to_workers + deal.returned;
  return turn.is_worth(estimate, will_run) ? std::optional(std::move(deal)) : std::nullopt;
}

void run_call(const Turn& turn, const Call& call, std::span<const Dense> slots, const Deal& deal) {
  if (way_of(call) == Way::Rows) return run_rows(turn, call, slots, deal);
  if (way_of(call) == Way::Filter) return run_filter(turn, call, slots, deal);
  LineSort sort = line_sort(call, deal.workers);
  sort.supply = [&](Task& task, const Range& range) {
    Dense x = part_of(call.operands[0], slots, 1, range);
    x.shape = {range.count};
    x.strides = {x.strides[1]};
    return send(turn, task, x, Lattice::of(x).at_least());
  };
  const Dense& result = slots[call.result.slot];
  note_parts(turn, result, sort.run(turn, room_here(turn, result)));
}

}  // namespace tempe::cluster
