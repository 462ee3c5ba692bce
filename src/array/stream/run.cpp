#include "array/stream/run.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "array/stream/piece.h"
#include "array/stream/remote.h"
#include "array/stream/remote_deal.h"
#include "array/stream/remote_sort.h"
#include "array/stream/shared.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/stack.h"
#include "compiler/compile.h"
#include "compiler/regroup.h"
#include "data/residence.h"
#include "io/file.h"
#include "runtime/describe.h"
#include "runtime/predict.h"

namespace tempe::stream {
namespace {

using Kind = Primitive::Kind;
using Sources = std::vector<std::shared_ptr<const BlockSource>>;

Graph graph_of(const Job& job) {
  std::vector<Graph::Input> inputs;
  inputs.reserve(job.inputs.size());
  for (const Input& input : job.inputs) inputs.push_back({input.source != nullptr, input.chunk()});
  return {job.program, inputs};
}

std::vector<Pass> passes_of(const Job& job, const Graph& graph) {
  std::vector<bool> is_stored;
  is_stored.reserve(job.outputs.size());
  for (const Output& output : job.outputs) is_stored.push_back(output.keep != Output::Keep::No);
  return plan_passes(graph, is_stored);
}

std::string size_text(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// Before any work is done.
void check_results_fit(const Job& job, const Graph& graph) {
  int64_t bytes = 0;
  for (size_t i = 0; i < job.outputs.size(); ++i)
    bytes += job.outputs[i].keep == Output::Keep::InMemory ? graph.bytes(job.program.results[i]) : 0;
  if (bytes <= free_memory()) return;
  throw Error(
      ErrorKind::Memory,
      fmt::format("cannot allocate {}: {} is in use and the memory limit is {}", size_text(bytes),
                  size_text(memory_use().current), size_text(settings().memory)),
      "write the array to a file or take part of it, or raise the limit with --memory, TEMPE_MEMORY or "
      "tp.config");
}

std::string value_text(const Graph& graph, int value) {
  return fmt::format("{} {} ({})", to_string(graph.shape(value)), name_of(graph.type(value).type),
                     size_text(graph.bytes(value)));
}

/// "a, b (3 times)": in order of first appearance.
std::string listed(const std::vector<std::string>& texts) {
  std::vector<std::string> parts;
  for (auto text = texts.begin(); text != texts.end(); ++text) {
    if (std::find(texts.begin(), text, *text) != text) continue;
    const auto count = std::count(text, texts.end(), *text);
    parts.push_back(count == 1 ? *text : fmt::format("{} times {}", count, *text));
  }
  return fmt::to_string(fmt::join(parts, "\n          "));
}

/// Reading a piece copies it, after decoding it if it lies in chunks.
double predict_reading(const Graph& graph, const Piece& piece) {
  Work work;
  for (const Piece::Input& input : piece.inputs) {
    if (input.leaf < 0 || graph.stays_in_memory(input.leaf)) continue;
    const auto bytes =
        static_cast<double>(element_count(shape_of(input.box)) * size_of(graph.type(input.leaf).type));
    work += {.read = bytes,
             .written = bytes,
             .file = bytes,
             .cycles = graph[input.leaf].chunk.empty() ? 0 : io::kInflatingCycles * bytes};
  }
  return runtime::predict_seconds(work);
}

/// Adds the pass's predicted time to `seconds`.
std::string pass_text(const Job& job, const Graph& graph, const Pass& pass, double& seconds) {
  const Piece piece = make_piece(graph, pass, wants_at(graph, pass, Shape(pass.grid.size())));
  std::vector<std::string> reads;
  for (const Piece::Input& input : piece.inputs) {
    if (input.leaf < 0 || graph.stays_in_memory(input.leaf)) continue;
    const Graph::Value& leaf = graph[input.leaf];
    reads.push_back(fmt::format("{} {}{}{}", leaf.is_source ? "source" : "held",
                                value_text(graph, input.leaf),
                                pass.is_long ? "" : " in pieces of " + to_string(shape_of(input.box)),
                                leaf.chunk.empty() ? "" : ", from chunks of " + to_string(leaf.chunk)));
  }
  std::vector<std::string> makes;
  for (const Root& root : pass.roots) {
    const auto result = std::ranges::find(job.program.results, root.value);
    const bool is_result = result != job.program.results.end();
    const bool is_written = is_result && !job.outputs[result - job.program.results.begin()].sinks.empty();
    makes.push_back(fmt::format("{} {}{}", is_written ? "written" : (is_result ? "result" : "held"),
                                value_text(graph, root.value), root.is_partial ? ", merged" : ""));
  }
  std::string text = pass.is_long ? "one operation, in bands if it does not fit\n"
                                  : fmt::format("{} piece{}\n", pass.pieces(), pass.pieces() == 1 ? "" : "s");
  if (!reads.empty()) text += fmt::format("  reads   {}\n", listed(reads));
  text += fmt::format("  makes   {}\n", listed(makes));
  const runtime::Plan made = with_ample_stack([&] { return compiler::make_plan(piece.program); });
  seconds +=
      static_cast<double>(pass.pieces()) * (predict_reading(graph, piece) + runtime::predict_seconds(made));
  const std::string plan = runtime::describe(made);
  for (size_t start = 0, end = 0; start < plan.size(); start = end) {
    end = plan.find('\n', start) + 1;
    text += "    " + plan.substr(start, end - start);
  }
  return text;
}

std::vector<Place> places_of(Job job, const Graph& graph) {
  std::vector<Place> places(graph.size());
  auto input = job.inputs.begin();
  auto site = job.sites.begin();
  for (int v = 0; v < graph.size(); ++v) {
    if (graph.primitive(v).kind == Kind::Input) places[v].input = std::move(*input++);
    if (graph.primitive(v).kind == Kind::Call) places[v].site = *site++;
    if (v < std::ssize(job.lines)) places[v].line = job.lines[v];
  }
  for (size_t i = 0; i < job.outputs.size(); ++i) places[job.program.results[i]].output = job.outputs[i];
  return places;
}

Sources run_as_written(Job job);

void write_out(std::shared_ptr<const BlockSource> source, const std::vector<BlockSink*>& sinks) {
  const ArrayType type = source->type();
  // One fetch from all the workers is quicker than one for each piece.
  if (dynamic_cast<const SpreadSource*>(source.get()) != nullptr &&
      element_count(type.shape) * size_of(type.type) <= std::min(Sizes().waiting(), free_memory() / 4))
    source = std::make_shared<Store>(source->read(whole_box(type.shape)));
  const Program copy{.values = {{{.kind = Kind::Input, .strides = row_major_strides(type.shape)}, type}},
                     .results = {0}};
  run_as_written(
      {copy, {{.source = source, .ranges = whole_box(type.shape)}}, {}, {{Output::Keep::No, sinks}}});
}

/// The first of the passes.
Sources run_pass(const Graph& graph, std::span<const Pass> passes, std::span<Place> places, int64_t reserve,
                 Progress& progress) {
  const Pass& pass = passes[0];
  for (const Leaf& leaf : pass.leaves) {
    Input& from = places[leaf.value].input;
    if (from.source && graph.is_small(leaf.value)) {
      if (const Dense* memory = memory_of(from)) to_host(*memory);
      from = {.elements = in_row_major(from.source->read(from.ranges))};
    } else if (!leaf.is_last && from.decodes() && !keep_on_cluster(from) &&
               graph.bytes(leaf.value) <= (free_memory() - reserve) / 2) {
      from = {.source = from.load(), .ranges = whole_box(graph.shape(leaf.value))};
    }
  }
  const std::shared_ptr<const BlockSource> sorted = sort_on_cluster(graph, pass, places);
  if (std::optional<Sources> roots = sorted ? Sources{sorted} : sweep_on_cluster(graph, passes, places)) {
    progress.start_step(0);
    for (size_t i = 0; i < roots->size(); ++i) {
      const std::vector<BlockSink*>& sinks = places[pass.roots[i].value].output.sinks;
      if (!sinks.empty()) write_out((*roots)[i], sinks);
    }
    return std::move(*roots);
  }
  for (const Leaf& leaf : pass.leaves) {
    if (const Dense* memory = memory_of(places[leaf.value].input)) to_host(*memory);
  }
  const std::vector<std::shared_ptr<Store>> stores = sweep(graph, passes, places, reserve, progress);
  return {stores.begin(), stores.end()};
}

Sources run_as_written(Job job) {
  const Graph graph = graph_of(job);
  check_results_fit(job, graph);
  const std::vector<Pass> passes = passes_of(job, graph);
  const std::vector<int>& results = job.program.results;
  std::vector<Place> places = places_of(std::move(job), graph);
  int64_t reserve = graph.sizes().largest();
  for (const int result : results)
    reserve += places[result].output.keep == Output::Keep::InMemory ? graph.bytes(result) : 0;

  Sources kept(results.size());
  Progress progress(std::ssize(passes));
  for (const Pass& pass : passes) {
    const Sources stores = run_pass(graph, {&pass, passes.data() + passes.size()}, places, reserve, progress);
    for (const Leaf& leaf : pass.leaves) {
      if (leaf.is_last) places[leaf.value].input = {};
    }
    for (size_t i = 0; i < stores.size(); ++i) {
      const Root& root = pass.roots[i];
      Place& place = places[root.value];
      if (root.is_held && graph.is_small(root.value)) {
        place.input = {.elements = elements_of(*stores[i])};
      } else if (root.is_held) {
        place.input = {.source = stores[i], .ranges = whole_box(graph.shape(root.value))};
      }
      const Output::Keep keep = std::exchange(place.output, {Output::Keep::No}).keep;
      if (keep != Output::Keep::No)
        kept[std::ranges::find(results, root.value) - results.begin()] = stores[i];
      if (keep == Output::Keep::InMemory) reserve -= graph.bytes(root.value);
    }
  }
  return kept;
}

std::string describe_as_written(const Job& job) {
  const Graph graph = graph_of(job);
  const std::vector<Pass> passes = passes_of(job, graph);
  std::string text;
  double seconds = 0;
  std::vector<int> sweeps(graph.size());
  for (size_t i = 0; i < passes.size(); ++i) {
    text += fmt::format("pass {} of {}: {}", i + 1, passes.size(), pass_text(job, graph, passes[i], seconds));
    for (const Leaf& leaf : passes[i].leaves) ++sweeps[leaf.value];
  }
  text += describe_on_cluster(graph, passes, places_of(job, graph)) + runtime::describe_time(seconds);
  for (int v = 0; v < graph.size(); ++v) {
    if (graph[v].is_source && !graph.is_small(v))
      text += fmt::format("{} pass{} over source {}\n", sweeps[v], sweeps[v] == 1 ? "" : "es",
                          value_text(graph, v));
  }
  return text;
}

/// Nothing may reach a sink before the guard is known to hold.
Job job_for(const Program& regrouped, const Job& job) {
  Job result{regrouped, job.inputs, job.sites, job.outputs};
  if (regrouped.results.size() == job.outputs.size()) return result;
  for (Output& output : result.outputs)
    output = {output.keep == Output::Keep::No ? Output::Keep::Anywhere : output.keep};
  result.outputs.push_back({Output::Keep::InMemory});
  return result;
}

}  // namespace

bool is_large(int64_t bytes) { return bytes > 2 * Sizes().piece; }

bool is_worthwhile(const Program& program, std::span<const Dense> inputs, bool is_written, bool in_memory) {
  constexpr double kFarMore = 8;
  const auto bytes = [](const ArrayType& type) {
    return static_cast<double>(element_count(type.shape)) * static_cast<double>(size_of(type.type));
  };
  const auto is_many = [](double count) { return is_large(static_cast<int64_t>(std::min(count, 0x1p62))); };
  if (!settings().fuse) return false;
  double unread = 0;
  double there = 0;
  double made = 0;
  bool only_views = true;
  auto input = inputs.begin();
  for (const auto& [primitive, type, operands] : program.values) {
    if (primitive.kind == Kind::Input) (input++->buffer ? there : unread) += bytes(type);
    only_views &= primitive.kind == Kind::Input || primitive.kind == Kind::View;
  }
  for (const int result : program.results) made += bytes(program.values[result].type);
  if (is_written && is_many(made)) return true;
  return is_many(unread) && kFarMore * unread >= there && !(only_views && in_memory);
}

Sources run(Job job) {
  const std::optional<Program> regrouped =
      with_ample_stack([&] { return compiler::regroup_products(job.program); });
  if (!regrouped) return run_as_written(std::move(job));
  Sources stores = run_as_written(job_for(*regrouped, job));
  if (stores.size() == job.outputs.size()) return stores;
  if (!*elements_of(*stores.back()).as<bool>()) {
    stores.clear();
    return run_as_written(std::move(job));
  }
  stores.pop_back();
  for (size_t i = 0; i < stores.size(); ++i) {
    if (!job.outputs[i].sinks.empty()) write_out(stores[i], job.outputs[i].sinks);
  }
  return stores;
}

const Dense& elements_of(const BlockSource& result) { return *dynamic_cast<const Store&>(result).elements(); }

std::string describe(const Job& job) {
  const std::optional<Program> regrouped =
      with_ample_stack([&] { return compiler::regroup_products(job.program); });
  if (!regrouped) return describe_as_written(job);
  return fmt::format("rewrites: {}\n{}", fmt::join(regrouped->rewrites, ", "),
                     describe_as_written(job_for(*regrouped, job)));
}

}  // namespace tempe::stream
