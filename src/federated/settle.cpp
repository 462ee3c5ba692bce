#include "federated/settle.h"

#include <bit>

#include "array/plan_log.h"
#include "array/primitives.h"
#include "array/stream/piece.h"
#include "array/stream/store.h"
#include "base/spans.h"
#include "compiler/single_kernels.h"
#include "federated/survey.h"

namespace tempe::federated {
namespace {

/// A program for a site's own engine, which fuses it and streams the files as it would for a user.
struct FormulaJob {
  struct Input {
    int part = -1;  ///< Or else it has the elements.
    Box box;
    Packed elements;
  };

  std::vector<Packed> run() const {
    std::vector<Array> files;
    std::ranges::transform(parts, std::back_inserter(files), open_array);
    std::vector<Array> results;
    const auto work = [&] {
      results = recorded(files);
      compute(results);
    };
    const auto guarded =
        std::ranges::find_if(parts, [](const Part& part) { return !part.rules.allows_rows; });
    guarded != parts.end() ? keeping_errors(*guarded, work) : work();
    std::vector<Packed> packed;
    packed.reserve(results.size());
    for (const Array& result : results) packed.push_back(Packed::of(result.row_major()));
    return packed;
  }

  std::vector<Array> recorded(const std::vector<Array>& files) const {
    std::vector<Array> arrays;
    arrays.reserve(inputs.size());
    for (const auto& [part, box, elements] : inputs)
      arrays.push_back(part < 0 ? Array(elements.elements()) : prim::slice(files[part], box));
    return record_program(program, arrays);
  }

  Program program;
  std::vector<Part> parts;
  std::vector<Input> inputs;
};

/// A box of a value's loops that one site can make alone.
struct Tile {
  int value = 0;
  Box box;
  std::string_view site;
  size_t job = 0;
  size_t first = 0;   ///< Of its fields, among that job's results.
  size_t fields = 0;  ///< As in `stream::Piece`.
};

/// One question to each site, and the merging of their answers.
class Round {
 public:
  explicit Round(const Survey& survey) : survey_(survey), graph_(survey.graph()) {}

  bool is_empty() const { return tiles_.empty(); }

  /// Asks for a value, if its rules let it leave. Where rows may leave and no site can make it, this asks
  /// for its operands instead.
  void request(int wanted) {
    for (std::vector<int> pending = {wanted}; !pending.empty();) {
      const int v = pending.back();
      pending.pop_back();
      const Survey::Value& value = survey_[v];
      if (value.sites.empty() || !requested_.insert(v).second) continue;
      if (!value.rules.allows_rows && !value.is_aggregate)
        refuse(value.obstacle.empty() ? "this needs a value for each row" : value.obstacle);
      if (!value.is_stuck && add_tiles(v)) continue;
      for (const stream::Operand& operand : graph_[v].operands) pending.push_back(operand.value);
    }
  }

  void run() {
    const Span span(Activity::Call, "work at the sites");
    if (is_logging_plans()) note_in_plan_log(describe());
    std::map<std::string_view, std::vector<Tile*>> by_site;
    for (Tile& tile : tiles_) by_site[tile.site].push_back(&tile);
    std::ranges::sort(sent_, {}, &Array::node);
    sent_.erase(std::ranges::unique(sent_, {}, &Array::node).begin(), sent_.end());
    compute(sent_);
    for (const auto& [site, tiles] : by_site) {
      // Tiles share their work, unless the span between them has another site's rows.
      if (add_job(site, tiles)) continue;
      for (Tile* const& tile : tiles) expect(add_job(site, {&tile, 1}), "a tile of one site");
    }
    const std::vector<std::vector<Packed>> replies = ask(std::move(jobs_));
    for (auto first = tiles_.begin(); first != tiles_.end();) {
      const auto end = std::ranges::find_if(first, tiles_.end(),
                                            [&](const Tile& tile) { return tile.value != first->value; });
      finish({first, end}, replies);
      first = end;
    }
  }

  std::string describe() const {
    std::map<std::string_view, int64_t> bytes;
    for (const Tile& tile : tiles_)
      bytes[tile.site] += element_count(shape_of(own_box(tile))) * size_of(graph_.type(tile.value).type);
    std::string text;
    for (const auto& [site, count] : bytes)
      text += fmt::format("site {} works on its own part, for {} bytes of results\n", site, count);
    return text;
  }

 private:
  const std::shared_ptr<Node>& node(int v) const { return survey_.outline().nodes[v]; }

  Box own_box(const Tile& tile) const {
    return {tile.box.begin(), tile.box.begin() + graph_.rank(tile.value)};
  }

  std::vector<stream::Want> wants_of(const Tile& tile) const {
    if (!survey_.is_bincount(tile.value)) return {{tile.value, tile.box}};
    const std::vector<stream::Operand>& operands = graph_[tile.value].operands;
    return {{operands[0].value, {tile.box[1]}},
            {operands[1].value, {tile.box[1]}},
            {operands[2].value, {tile.box[0]}}};
  }

  /// Those of one box of the result follow each other. False if one needs the rows of two sites.
  bool add_tiles(int v) {
    const Survey::Value& value = survey_[v];
    const size_t before = tiles_.size();
    const auto range_from = [&](size_t loop, int64_t start) {
      const auto cut = value.cuts[loop].upper_bound(start);
      return Range{start, (cut == value.cuts[loop].end() ? value.loops[loop] : *cut) - start};
    };
    Box box;
    for (size_t loop = 0; loop < value.loops.size(); ++loop) box.push_back(range_from(loop, 0));
    for (bool has_more = true; has_more;) {
      if (!place(tiles_.emplace_back(v, box))) {
        tiles_.resize(before);
        return false;
      }
      has_more = false;
      for (size_t loop = box.size(); !has_more && loop-- > 0;) {
        const int64_t end = box[loop].start + box[loop].count;
        has_more = end < value.loops[loop];
        box[loop] = range_from(loop, has_more ? end : 0);
      }
    }
    return true;
  }

  /// Finds its site, and checks it against the rules.
  bool place(Tile& tile) {
    const Survey::Value& value = survey_[tile.value];
    std::vector<stream::Piece::Input> reads = stream::reads_of_piece(graph_, survey_.pass(), wants_of(tile));
    std::erase_if(reads, [&](const stream::Piece::Input& read) {
      const bool is_here = survey_[read.leaf].part == nullptr;
      if (is_here) sent_.emplace_back(node(read.leaf));
      return is_here;
    });
    tile.site = reads.empty() ? *value.sites.begin() : survey_[reads[0].leaf].part->site;
    int64_t width = 0;
    for (const stream::Piece::Input& read : reads) {
      width += element_count(shape_of(read.box)) / read.box[0].count;
      const std::string& site = survey_[read.leaf].part->site;
      if (site == tile.site) continue;
      if (value.rules.allows_rows) return false;
      refuse(fmt::format("this combines single values of sites {} and {}", tile.site, site));
    }
    const Shape result = shape_of(own_box(tile));
    for (const stream::Piece::Input& read : reads) {
      const Part& part = *survey_[read.leaf].part;
      const int64_t rows = read.box[0].count;
      if (part.rules.allows_rows) continue;
      if (rows < part.rules.min_rows) refuse_few(part, "this aggregate");
      // As in a product with the identity, which reduces the rows only in form.
      if (std::ranges::any_of(result, [&](int64_t extent) { return extent >= rows && extent > width; })) {
        refuse(fmt::format("a result of shape {} has a value for each of the {} rows of {}",
                           to_string(result), rows, name_of(part)));
      }
    }
    return true;
  }

  bool add_job(std::string_view site, std::span<Tile* const> tiles) {
    std::vector<stream::Want> wants;
    for (const Tile* tile : tiles) std::ranges::move(wants_of(*tile), std::back_inserter(wants));
    stream::Piece piece = stream::make_piece(graph_, survey_.pass(), wants);
    const auto is_elsewhere = [&](const stream::Piece::Input& input) {
      return input.leaf >= 0 && survey_[input.leaf].part != nullptr && survey_[input.leaf].part->site != site;
    };
    if (std::ranges::any_of(piece.inputs, is_elsewhere)) return false;

    FormulaJob job{std::move(piece.program)};
    for (const stream::Piece::Input& input : piece.inputs) add_input(job, input);
    const std::vector<int> made = std::exchange(job.program.results, {});
    auto next = made.begin();
    auto fields = piece.fields.begin();
    for (Tile* tile : tiles) {
      tile->job = jobs_.size();
      tile->first = job.program.results.size();
      if (survey_.is_bincount(tile->value)) {
        job.program.results.push_back(static_cast<int>(job.program.values.size()));
        job.program.values.push_back(
            {graph_.primitive(tile->value), graph_.type(tile->value), std::vector<int>(next, next + 3)});
        next += 3;
        fields += 3;
      } else {
        job.program.results.insert(job.program.results.end(), next, next + *fields);
        next += *fields++;
      }
      tile->fields = job.program.results.size() - tile->first;
    }
    jobs_.emplace_back(site, std::move(job));
    return true;
  }

  void add_input(FormulaJob& job, const stream::Piece::Input& input) const {
    if (input.leaf < 0) return job.inputs.push_back({.elements = Packed::of(Dense::of(input.number))});
    const Survey::Value& leaf = survey_[input.leaf];
    if (leaf.part == nullptr) {
      const Array part = prim::slice(Array(node(input.leaf)), input.box);
      return job.inputs.push_back({.elements = Packed::of(part.elements())});
    }
    job.inputs.push_back(
        {static_cast<int>(job.parts.size()), survey_.outline().reads[input.leaf].in_source(input.box)});
    job.parts.push_back(*leaf.part);
  }

  /// Merges the tiles of one value, in their order, and stores it.
  void finish(std::span<const Tile> tiles, std::span<const std::vector<Packed>> replies) const {
    const int v = tiles[0].value;
    const Primitive& primitive = graph_.primitive(v);
    const Reduction kind = primitive.kind == Primitive::Kind::Reduce ? primitive.reduction : Reduction::Sum;
    Dense whole = Dense::allocate(graph_.type(v).type, graph_.shape(v));
    std::vector<Dense> fields;
    for (size_t i = 0; i < tiles.size(); ++i) {
      const Tile& tile = tiles[i];
      for (const Packed& field : std::span(replies[tile.job]).subspan(tile.first, tile.fields))
        fields.push_back(field.elements());
      if (fields.size() > tile.fields) {
        std::vector<int64_t> arguments = {fields[0].size()};
        for (const Dense& field : fields) arguments.push_back(std::bit_cast<int64_t>(field.data));
        compiler::find_merge_kernel(kind, fields.back().type)(arguments.data());
        fields.resize(tile.fields);
      }
      const Box box = own_box(tile);
      if (i + 1 < tiles.size() && contains(box, own_box(tiles[i + 1]))) continue;
      stream::copy(prim::cast(Array(fields[0]), whole.type).elements(), stream::part_of(whole, box));
      fields.clear();
    }
    store({&node(v), 1}, {&whole, 1});
  }

  const Survey& survey_;
  const stream::Graph& graph_;
  std::set<int> requested_;
  std::vector<Tile> tiles_;
  std::vector<Array> sent_;  ///< Values of this process that the sites need.
  std::vector<std::pair<std::string, FormulaJob>> jobs_;
};

void request_aggregates(const Survey& survey, Round& round) {
  for (const int v : survey.pass().operations) {
    if (survey[v].is_aggregate && !survey[v].waits) round.request(v);
  }
}

}  // namespace

std::vector<Array> PartSource::settle(std::span<const Array> arrays, bool needs_elements) const {
  for (;;) {
    const Survey survey(arrays);
    Round round(survey);
    request_aggregates(survey, round);
    if (round.is_empty() && needs_elements) {
      for (const int root : survey.roots()) round.request(root);
    }
    if (!round.is_empty()) {
      round.run();
      continue;
    }
    std::vector<Array> here;
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (survey[survey.roots()[i]].sites.empty()) here.push_back(arrays[i]);
    }
    return here;
  }
}

std::string PartSource::describe(std::span<const Array> arrays) const {
  const Survey survey(arrays);
  Round round(survey);
  request_aggregates(survey, round);
  const auto later = std::ranges::count_if(survey.pass().operations,
                                           [&](int v) { return survey[v].is_aggregate && survey[v].waits; });
  if (round.is_empty()) return "no pipelines: federated rows stay at their sites until they are aggregated\n";
  return round.describe() + (later > 0 ? fmt::format("aggregates that wait for those: {}\n", later) : "");
}

}  // namespace tempe::federated
