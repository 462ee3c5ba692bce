#include "cluster/sort.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

#include "base/parallel.h"
#include "base/settings.h"
#include "catalog/keys.h"

namespace tempe::cluster {
namespace {

/// An element's key and then its position. No two are equal, so equal elements can fill several buckets.
using Rank = unsigned __int128;

template <class T>
Rank rank_of(T x, int64_t position) {
  return (Rank{catalog::to_key(x)} << 64) | static_cast<uint64_t>(position);
}

Interval scaled(Interval elements, DType type) {
  return {elements.begin * size_of(type), elements.end * size_of(type)};
}

/// A worker's elements, which may lie in a scratch file.
class Segment {
 public:
  Segment(const Operand& operand, const Workplace& workplace)
      : operand_(operand), share_(operand.share(workplace)) {
    if (share_.space->is_in_memory() || operand.strides[0] != 1)
      whole_ = share_.view(operand.offset, {.type = operand.type, .strides = operand.strides});
  }

  Dense read(int64_t first, int64_t count) const {
    const int64_t size = size_of(operand_.type);
    if (whole_.buffer)
      return {whole_.buffer,
              whole_.data + (first * whole_.strides[0] * size),
              whole_.type,
              {count},
              whole_.strides};
    const Dense band = Dense::allocate(operand_.type, {count});
    share_.space->read(operand_.offset + (first * size), count * size, band.data);
    return band;
  }

 private:
  const Operand& operand_;
  Share share_;
  Dense whole_;
};

struct SampleJob {
  std::vector<Rank> run(Workplace& workplace) const {
    const Segment segment(operand, workplace);
    std::mt19937_64 random(range.start);
    std::vector<Rank> samples(count);
    for (Rank& sample : samples) {
      const auto i = static_cast<int64_t>(random() % range.count);
      const Dense one = segment.read(i, 1);
      sample = visit(one.type, [&]<class T>(T) { return rank_of(*one.as<T>(), range.start + i); });
    }
    return samples;
  }

  Operand operand;
  Range range;
  int64_t count = 0;
};

/// Its outputs are the elements, bucket after bucket, and if wanted their positions.
struct DealJob {
  /// Gives where each bucket starts, and the last ends.
  Shape run(Workplace& workplace) const {
    for (const DType type : types) {
      const Interval all = scaled({0, range.count}, type);
      workplace.outputs.push_back({Space::make(all), {all}});
    }
    return visit(operand.type,
                 [&]<class T>(T) { return deal<T>(Segment(operand, workplace), workplace.outputs); });
  }

  /// Calls `f(bucket, element, position)` for each element of a band.
  template <class T>
  void classify(const Segment& segment, const Range& band, auto f) const {
    const Dense x = segment.read(band.start, band.count);
    const catalog::Row<T> row{x.as<T>(), x.strides[0], band.count};
    const Rank* const limit = limits.data();
    const size_t half = limits.size() / 2;
    const int64_t first = range.start + band.start;
    for (int64_t i = 0; i < row.size; ++i) {
      const Rank rank = rank_of(row[i], first + i);
      size_t bucket = 0;
      for (size_t step = half; step > 0; step /= 2)
        bucket += step * static_cast<size_t>(limit[bucket + step] <= rank);
      f(bucket, row[i], first + i);
    }
  }

  template <class T>
  Shape deal(const Segment& segment, std::span<const Share> outputs) const {
    constexpr int64_t kBytesEach = 48;  // Twice what a thread holds for an element of its band.
    const int64_t fitting = (settings().memory - memory_use().current) / settings().num_threads / kBytesEach;
    const int64_t length =
        std::min(std::max<int64_t>(32 << 10, 1024 * buckets), std::max<int64_t>(1024, fitting));
    const int64_t bands = ceil_div(range.count, length);
    const auto band_at = [&](int64_t i) {
      return Range{i * length, std::min(length, range.count - (i * length))};
    };
    std::vector<int64_t> places((buckets * bands) + 1);  // By bucket, and then by band.
    parallel_for(bands, [&](int64_t band) {
      std::vector<int64_t> counts(buckets);
      classify<T>(segment, band_at(band), [&](size_t bucket, T, int64_t) { ++counts[bucket]; });
      for (int64_t bucket = 0; bucket < buckets; ++bucket) places[(bucket * bands) + band] = counts[bucket];
    });
    std::exclusive_scan(places.begin(), places.end(), places.begin(), int64_t{0});
    parallel_for(bands, [&](int64_t band) {
      const auto place = [&](int64_t bucket) {
        return Interval{places[(bucket * bands) + band], places[(bucket * bands) + band + 1]};
      };
      std::vector<int64_t> next(buckets);
      for (int64_t bucket = 1; bucket < buckets; ++bucket)
        next[bucket] = next[bucket - 1] + place(bucket - 1).size();
      std::vector<Dense> dealt;
      dealt.reserve(types.size());
      for (const DType type : types) dealt.push_back(Dense::allocate(type, {band_at(band).count}));
      auto* const positions = dealt.size() > 1 ? dealt[1].as<int64_t>() : nullptr;
      classify<T>(segment, band_at(band),
                  [&, values = dealt[0].as<T>()](size_t bucket, T x, int64_t position) {
                    const int64_t at = next[bucket]++;
                    values[at] = x;
                    if (positions != nullptr) positions[at] = position;
                  });
      for (size_t i = 0; i < types.size(); ++i) {
        for (int64_t bucket = 0; bucket < buckets; ++bucket) {
          const Interval bytes = scaled(place(bucket), types[i]);
          outputs[i].space->write(bytes.begin, bytes.size(),
                                  dealt[i].data + (next[bucket] * size_of(types[i])) - bytes.size());
        }
      }
    });
    Shape starts;
    for (int64_t bucket = 0; bucket <= buckets; ++bucket) starts.push_back(places[bucket * bands]);
    return starts;
  }

  Operand operand;
  Range range;
  std::vector<DType> types;
  int64_t buckets = 0;
  std::vector<Rank> limits;  ///< The least of each bucket, and then the greatest rank, up to a power of two.
};

struct BucketsJob {
  /// What one segment has given.
  struct Source {
    int input = 0;  ///< The first of one for each type.
    Shape starts;
  };

  bool run(Workplace& workplace) const {
    const Interval all = scaled(range, types.back());
    const std::shared_ptr<Space> space = target >= 0 ? workplace.inputs[target].space : Space::make(all);
    workplace.outputs.push_back({space, {all}});
    int64_t next = all.begin;
    for (size_t bucket = 0; bucket + 1 < sources[0].starts.size(); ++bucket) {
      check_interrupt();
      const Dense values = joined_bucket(workplace, bucket, 0);
      if (values.size() == 0) continue;
      const Dense result =
          space->is_in_memory()
              ? Share{space}.view(next,
                                  {.type = types.back(), .shape = values.shape, .strides = values.strides})
              : Dense::allocate(types.back(), values.shape);
      catalog::invoke(*catalog::find_operation(types.size() > 1 ? "argsort" : "sort"), {&values, 1},
                      {&result, 1});
      if (types.size() > 1) {
        const Dense positions = joined_bucket(workplace, bucket, 1);
        const catalog::Row<int64_t> row{positions.as<int64_t>(), 1, positions.size()};
        row.for_each([row, order = result.as<int64_t>()](int64_t i) { order[i] = row[order[i]]; });
      }
      const int64_t bytes = result.size() * size_of(result.type);
      if (!space->is_in_memory()) space->write(next, bytes, result.data);
      next += bytes;
    }
    return true;
  }

  Dense joined_bucket(const Workplace& workplace, size_t bucket, int which) const {
    int64_t count = 0;
    for (const Source& source : sources) count += source.starts[bucket + 1] - source.starts[bucket];
    const Dense all = Dense::allocate(types[which], {1, count});
    std::byte* next = all.data;
    for (const auto& [input, starts] : sources) {
      const Interval bytes = scaled({starts[bucket], starts[bucket + 1]}, all.type);
      workplace.inputs[input + which].space->read(bytes.begin, bytes.size(), next);
      next += bytes.size();
    }
    return all;
  }

  std::vector<DType> types;
  std::vector<Source> sources;  ///< In the order of the line.
  Interval range;               ///< Of the result's elements.
  int target = -1;
};

/// So that each is quick to sort, and has room for its keys.
int64_t buckets_for(int64_t elements) {
  constexpr int64_t kBytesEach = 320;
  return ceil_div(elements, std::clamp<int64_t>(settings().memory / kBytesEach, 1 << 12, 1 << 23));
}

std::vector<Rank> limits_of(std::span<const std::vector<Rank>> samples, int64_t buckets) {
  std::vector<Rank> all;
  for (const std::vector<Rank>& some : samples) all.insert(all.end(), some.begin(), some.end());
  std::ranges::sort(all, [](Rank a, Rank b) { return a < b; });
  std::vector<Rank> limits(std::bit_ceil<uint64_t>(buckets), ~Rank{0});
  for (int64_t bucket = 0; bucket < buckets; ++bucket)
    limits[bucket] = all[bucket * std::ssize(all) / buckets];
  return limits;
}

}  // namespace

Range LineSort::segment(size_t position) const {
  const auto edge = [&](size_t i) { return ceil_div(static_cast<int64_t>(i) * length, std::ssize(workers)); };
  const int64_t count = edge(position + 1) - edge(position);
  return {is_backwards ? length - edge(position + 1) : edge(position), count};
}

int64_t LineSort::exchanged() const {
  return (length - (length / std::ssize(workers))) *
         (size_of(type) + (gives_positions ? size_of(DType::I64) : 0));
}

std::vector<Part> LineSort::run(const Turn& turn, const Handle& target) const {
  const int64_t each = buckets_for(segment(0).count);
  const int64_t buckets = each * std::ssize(workers);
  std::vector<DType> types = {type};
  if (gives_positions) types.push_back(DType::I64);

  std::vector<Task> dealers;
  std::vector<Operand> operands;
  for (size_t i = 0; i < workers.size(); ++i) {
    operands.push_back(supply(dealers.emplace_back(workers[i]), segment(i)));
    dealers[i].assign(SampleJob{operands[i], segment(i), std::max<int64_t>(1024, 64 * each)});
  }
  const std::vector<Rank> limits = limits_of(turn.run<std::vector<Rank>>(dealers), buckets);
  for (size_t i = 0; i < workers.size(); ++i) {
    dealers[i].assign(DealJob{operands[i], segment(i), types, buckets, limits});
    while (dealers[i].outputs.size() < types.size()) dealers[i].outputs.push_back(turn.new_share(workers[i]));
  }
  std::vector<Shape> starts = turn.run<Shape>(dealers);
  if (is_backwards) {
    std::ranges::reverse(dealers);
    std::ranges::reverse(starts);
  }

  std::vector<Task> sorters;
  std::vector<Part> parts;
  int64_t done = 0;
  for (int64_t i = 0; i < std::ssize(workers); ++i) {
    Task task{workers[i]};
    BucketsJob job{.types = types, .range = {done, done}};
    for (size_t from = 0; from < dealers.size(); ++from) {
      const Shape own(starts[from].begin() + (i * each), starts[from].begin() + ((i + 1) * each) + 1);
      if (own.front() == own.back()) continue;
      job.range.end += own.back() - own.front();
      job.sources.push_back({static_cast<int>(task.inputs.size()), own});
      for (size_t which = 0; which < types.size(); ++which) {
        const Part part{dealers[from].outputs[which], {scaled({own.front(), own.back()}, types[which])}};
        task.add_input(part.from->worker == task.worker ? part.from
                                                        : turn.assemble(task.worker, nullptr, {&part, 1}));
      }
    }
    if (job.sources.empty()) continue;
    done = job.range.end;
    if (task.worker == kHere && target) job.target = task.add_input(target);
    parts.push_back(
        {task.outputs.emplace_back(turn.new_share(task.worker)), {scaled(job.range, types.back())}});
    task.assign(job);
    sorters.push_back(std::move(task));
  }
  dealers.clear();
  turn.run<bool>(sorters);
  return parts;
}

Handle room_here(const Turn& turn, const Dense& result) {
  return Spread::of(turn, result)->bring(turn, kHere, {});
}

void note_parts(const Turn& turn, const Dense& result, std::span<const Part> parts) {
  const std::shared_ptr<Spread> spread = Spread::of(turn, result);
  for (const auto& [share, bytes] : parts) {
    if (share->worker == kHere || bytes.empty()) continue;
    spread->add(share, bytes);
    spread->lose(bytes);
  }
}

}  // namespace tempe::cluster
