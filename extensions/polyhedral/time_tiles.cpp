#include "time_tiles.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "tempe/base/settings.h"
#include "tempe/loops/affine.h"
#include "tempe/loops/distribute.h"

namespace tempe::polyhedral {
namespace {

using enum ScalarOp;
using loops::Expression;

constexpr double kCacheBytes = 640 << 10;
// Past these the second axis is cut too. Narrow strips let a band have more steps; but strips of planes have
// so few rows that their overlap counts.
constexpr double kWidestRow = 16 << 10;
constexpr double kWidestPlane = 48 << 10;
constexpr double kPieceBytes = 16 << 10;  // That one sweep takes at a time, at least.

/// Where a sweep lies along an axis of its grid: from `first` to `end`, which is `shift` past a loop's
/// counter.
struct Extent {
  const Statement* loop = nullptr;  ///< Null if it is at one position.
  int64_t shift = 0;
  int64_t first = 0;
  int64_t end = 0;
};

/// A statement of the loop over time that stores.
struct Sweep {
  const Statement* statement;
  std::vector<Extent> extents;  ///< Along the outermost axes, at most two.
};

std::optional<int64_t> known(const Program& program, Term term) {
  const std::optional<Scalar> value = program.constant(term);
  return value ? std::optional(value->as<int64_t>()) : std::nullopt;
}

/// Halfway between the nearest and the farthest element that a statement loads along a counter.
int64_t middle_of_loads(const Program& program, const Statement& statement, Term counter, Term target) {
  std::set<int64_t> offsets;
  for (const Term term : loops::parts_of(program, statement.body)) {
    if (program[term].kind != Expression::Kind::Load || term == target) continue;
    for (const Term subscript : program[term].operands) {
      const loops::Affine form = loops::Affine::of(program, subscript);
      if (form.factors == std::map<Term, int64_t>{{counter, 1}}) offsets.insert(form.constant);
    }
  }
  return offsets.empty() ? 0 : std::midpoint(*offsets.begin(), *offsets.rbegin());
}

Sweep locate(const Program& program, const Statement& statement) {
  Term target = -1;
  for_each_within(statement,
                  [&](const Statement& s) { target = s.kind == Kind::Store ? s.terms[1] : target; });
  const Strides& strides = program.memories[program[target].id].strides;
  std::vector<std::pair<int64_t, Term>> subscripts;
  subscripts.reserve(strides.size());
  for (size_t axis = 0; axis < strides.size(); ++axis)
    subscripts.emplace_back(-std::abs(strides[axis]), program[target].operands[axis]);
  std::ranges::sort(subscripts);

  Sweep sweep{&statement};
  const Statement* loop = &statement;
  for (size_t axis = 0; axis < std::min<size_t>(2, subscripts.size()); ++axis) {
    const loops::Affine form = loops::Affine::of(program, subscripts[axis].second);
    if (form.factors.empty()) {
      sweep.extents.push_back({nullptr, 0, form.constant, form.constant + 1});
      continue;
    }
    if (loop == nullptr || loop->kind != Kind::For || !loop->independent) break;
    const auto [atom, factor] = *form.factors.begin();
    const std::optional<int64_t> first = known(program, loop->terms[0]);
    const std::optional<int64_t> end = known(program, loop->terms[1]);
    if (form.factors.size() > 1 || factor != 1 || program[atom].kind != Expression::Kind::Variable ||
        program[atom].id != loop->id || !first || !end) {
      break;
    }
    // A copy of a slice starts at 0, wherever that slice lies in its grid.
    const bool is_copy = program.memories[program[target].id].name.empty();
    const int64_t shift = is_copy ? middle_of_loads(program, statement, atom, target) : form.constant;
    sweep.extents.push_back({loop, shift, *first + shift, *end + shift});
    loop = loop->body.size() == 1 ? &loop->body.front() : nullptr;
  }
  return sweep;
}

class TimeTiler {
 public:
  TimeTiler(loops::Builder& builder, const Statement& loop) : b_(builder), loop_(loop), copier_(builder) {}

  std::optional<Body> run() {
    if (!find_sweeps()) return std::nullopt;
    measure();
    if (slab_bytes_ <= widest_slab_) axes_ = 1;
    while (axes_ > 0 && !find_reach()) --axes_;
    if (axes_ == 0 || !choose_sizes()) return std::nullopt;
    Body tiled = allocations_of(loop_);
    b_.at(tiled, [&] { write_bands(); });
    return tiled;
  }

 private:
  /// Whether it only works out numbers that no sweep changes. Each tile can then do so itself.
  bool is_preamble(const Statement& s) const {
    if (s.kind != Kind::Declare && s.kind != Kind::Check) return s.kind == Kind::Allocate;
    return std::ranges::none_of(loops::parts_of(b_.program, s.terms), [&](Term term) {
      const Expression& e = b_.program[term];
      return e.kind == Expression::Kind::Load && written_.contains(b_.program.memories[e.id].group);
    });
  }

  bool find_sweeps() {
    if (has_any(loop_, {Kind::Repeat, Kind::Block, Kind::Exit, Kind::Assign, Kind::Routine, Kind::Recur}) ||
        (loop_.rounds > 0 && loop_.rounds < 4))
      return false;
    for_each_within(loop_, [&](const Statement& s) {
      if (s.kind == Kind::Store) written_.insert(b_.program.memories[b_.program[s.terms[1]].id].group);
    });
    for (const Statement& s : loop_.body) {
      if (is_preamble(s)) continue;
      if (!has_any(s, {Kind::Store}) || has_any(s, {Kind::Check, Kind::Allocate})) return false;
      sweeps_.push_back(locate(b_.program, s));
      axes_ = std::min(axes_, static_cast<int>(sweeps_.back().extents.size()));
    }
    return !sweeps_.empty() && axes_ > 0;
  }

  void measure() {
    for (int axis = 0; axis < axes_; ++axis) {
      const auto along = [&](const Sweep& sweep) { return sweep.extents[axis]; };
      first_[axis] =
          along(std::ranges::min(sweeps_, {}, [&](const Sweep& s) { return along(s).first; })).first;
      end_[axis] = along(std::ranges::max(sweeps_, {}, [&](const Sweep& s) { return along(s).end; })).end;
    }
    std::set<int> memories;
    for (const Term term : loops::parts_of(b_.program, loop_.body)) {
      if (b_.program[term].kind == Expression::Kind::Load) memories.insert(b_.program[term].id);
    }
    for (const int id : memories) {
      const loops::Memory& memory = b_.program.memories[id];
      slab_bytes_ += static_cast<double>(element_count(memory.shape) * size_of(memory.type));
      if (memory.shape.size() > 2) widest_slab_ = kWidestPlane;
    }
    slab_bytes_ /= static_cast<double>(std::max<int64_t>(1, end_[0] - first_[0]));
  }

  /// Finds how many rows a dependence can span from one sweep to the next.
  bool find_reach() {
    Notation notation(b_.program, loop_);
    for (size_t number = 0; number < sweeps_.size(); ++number) {
      Points points{"[t, p0, p1]",
                    {fmt::format("t = {}*v{} + {}", sweeps_.size(), loop_.id, number)},
                    {fmt::format("v{}", loop_.id)}};
      if (axes_ == 1) points.constraints.emplace_back("p1 = 0");
      const Statement* innermost = nullptr;
      for (int axis = 0; axis < axes_; ++axis) {
        const auto& [loop, shift, first, end] = sweeps_[number].extents[axis];
        points.constraints.push_back(fmt::format("{} <= p{} < {}", first, axis, end));
        if (loop == nullptr) continue;
        innermost = loop;
        points.hidden.push_back(fmt::format("v{}", loop->id));
        points.constraints.push_back(fmt::format("v{} = p{} - ({})", loop->id, axis, shift));
      }
      if (innermost == nullptr) notation.add_accesses(*sweeps_[number].statement, points);
      if (innermost == nullptr) continue;
      for (const Statement& inner : innermost->body) notation.add_accesses(inner, points);
    }
    const Context context;
    const Relation conflicts = notation.conflicts(context);
    constexpr int64_t kFarthest = 4;
    for (reach_ = 1; reach_ <= kFarthest; reach_ *= 2) {
      const Relation too_far =
          context.relation(fmt::format("{{ [t, p, q] -> [u, r, s] : u >= t and (r - p > {0}*(u - t) or p - r "
                                       "> {0}*(u - t) or q - s > {0}*(u - t)) }}",
                                       reach_));
      if (are_disjoint(conflicts, too_far)) return true;
    }
    return false;
  }

  bool choose_sizes() {
    constexpr int64_t kMostSteps = 64;
    const int64_t rows = end_[0] - first_[0];
    double slab = slab_bytes_;
    if (axes_ == 2) {
      const auto columns = static_cast<double>(end_[1] - first_[1]);
      piece_[1] = std::max<int64_t>(4, static_cast<int64_t>(columns * widest_slab_ / slab_bytes_));
      slab *= static_cast<double>(piece_[1]) / columns;
    }
    piece_[0] = std::max<int64_t>(axes_ == 2 ? 2 : 4, static_cast<int64_t>(kPieceBytes / slab));
    tiles_ = std::max<int64_t>(2, std::min<int64_t>(settings().num_threads, rows / (16 * reach_)));
    width_ = ceil_div(rows, tiles_);
    const int64_t per_step = reach_ * std::ssize(sweeps_);
    const auto in_cache = static_cast<int64_t>(kCacheBytes / slab) - piece_[0];
    steps_ = std::min({kMostSteps, in_cache / per_step, width_ / (2 * per_step)});
    const double band_work = static_cast<double>(steps_) * loops::work_of(b_.program, loop_.body);
    return steps_ * std::ssize(sweeps_) >= 4 && steps_ >= 2 && band_work >= 16 * loops::kTaskWork;
  }

  /// A variable, so that the machine code does not depend on it.
  Term size(int64_t value) { return b_.declare(b_.number(value)); }

  void loop(Term first, Term end, double rounds, bool independent, const std::function<void(Term)>& body) {
    Body& place = b_.hole();
    b_.at(place, [&] { b_.loop(first, end, independent, body); });
    place.back().rounds = rounds;
  }

  void write_bands() {
    const Term first = loop_.terms[0];
    const Term end = loop_.terms[1];
    const Term steps = size(steps_);
    const Term bands = b_.map(Div, {b_.add(b_.sub(end, first), b_.number(steps_ - 1)), steps});
    loop(b_.number(0), bands, loop_.rounds / static_cast<double>(steps_), false, [&](Term band) {
      const Term start = b_.let(b_.add(first, b_.mul(band, steps)));
      const Term count = b_.let(b_.map(Min, {steps, b_.sub(end, start)}));
      loop(b_.number(0), b_.number(2), 2, false, [&](Term phase) {
        loop(phase, size(tiles_), static_cast<double>(tiles_), true,
             [&](Term tile) { write_tile(start, count, phase, tile); });
      });
    });
  }

  /// A front moves along each axis that is cut. Each later sweep lags behind it by its reach.
  void write_tile(Term start, Term count, Term phase, Term tile) {
    const int64_t lag = reach_ * steps_ * std::ssize(sweeps_);
    const Term is_wedge = b_.let(b_.map(Eq, {phase, b_.number(1)}));
    const Term left = b_.let(b_.add(b_.number(first_[0]), b_.mul(tile, size(width_))));
    const int64_t fronts = ceil_div(width_ + lag, piece_[0]);
    const int64_t strips = axes_ == 2 ? ceil_div(end_[1] - first_[1] + lag, piece_[1]) : 1;
    const std::array pieces = {size(piece_[0]), size(piece_[1])};
    loop(b_.number(0), b_.number(strips), static_cast<double>(strips), false, [&](Term strip) {
      const Term own_fronts =
          b_.map(Select, {is_wedge, b_.number(ceil_div(2 * lag, piece_[0])), b_.number(fronts)});
      loop(b_.number(0), own_fronts, static_cast<double>(fronts), false, [&](Term front) {
        const std::array places = {b_.let(b_.add(left, b_.mul(front, pieces[0]))),
                                   b_.let(b_.add(b_.number(first_[1]), b_.mul(strip, pieces[1])))};
        loop(b_.number(0), count, static_cast<double>(steps_), false, [&](Term step) {
          copier_.replacements[loop_.id] = b_.add(start, step);
          int64_t number = 0;
          for (const Statement& s : loop_.body) {
            if (is_preamble(s)) {
              copier_.statement(s);
              continue;
            }
            const Term behind = b_.mul(
                b_.add(b_.mul(step, b_.number(std::ssize(sweeps_))), b_.number(number)), b_.number(reach_));
            Box box;
            for (const int axis : {0, 1})
              box[axis] = {b_.sub(places[axis], behind), b_.sub(b_.add(places[axis], pieces[axis]), behind)};
            clip_to_tile(box[0], is_wedge, tile, left, behind);
            write_sweep(sweeps_[number++], box, 0, nullptr);
          }
        });
      });
    });
  }

  using Box = std::array<std::pair<Term, Term>, 2>;

  /// The outer sides of the first and the last trapezoid do not slope.
  void clip_to_tile(std::pair<Term, Term>& rows, Term is_wedge, Term tile, Term left, Term behind) {
    const Term is_first = b_.map(Eq, {tile, b_.number(0)});
    const Term is_last = b_.map(Eq, {b_.add(tile, b_.number(1)), size(tiles_)});
    const Term from =
        b_.map(Select, {b_.map(Or, {is_wedge, is_first}), b_.sub(left, behind), b_.add(left, behind)});
    const Term right = b_.add(left, b_.number(width_));
    const Term to = b_.map(
        Select, {is_wedge, b_.add(left, behind), b_.map(Select, {is_last, right, b_.sub(right, behind)})});
    rows = {b_.map(Max, {rows.first, from}), b_.map(Min, {rows.second, to})};
  }

  void write_sweep(const Sweep& sweep, const Box& box, int axis, const Statement* innermost) {
    if (axis == axes_)
      return innermost != nullptr ? copier_.body(innermost->body) : copier_.statement(*sweep.statement);
    const Extent& extent = sweep.extents[axis];
    const Term first =
        b_.sub(b_.map(Max, {box[axis].first, b_.number(extent.first)}), b_.number(extent.shift));
    const Term end = b_.sub(b_.map(Min, {box[axis].second, b_.number(extent.end)}), b_.number(extent.shift));
    if (extent.loop == nullptr)
      return b_.branch(
          b_.map(Lt, {first, end}), [&] { write_sweep(sweep, box, axis + 1, innermost); }, [] {});
    loop(first, end, static_cast<double>(std::min(piece_[axis], extent.end - extent.first)), true,
         [&](Term counter) {
           copier_.replacements[extent.loop->id] = counter;
           write_sweep(sweep, box, axis + 1, extent.loop);
         });
  }

  loops::Builder& b_;
  const Statement& loop_;
  Copier copier_;
  std::set<int> written_;
  std::vector<Sweep> sweeps_;
  int axes_ = 2;  ///< How many are cut.
  std::array<int64_t, 2> first_{};
  std::array<int64_t, 2> end_{};
  std::array<int64_t, 2> piece_{};
  double slab_bytes_ = 0;  ///< Of one row of all the grids.
  double widest_slab_ = kWidestRow;
  int64_t reach_ = 0;
  int64_t steps_ = 0;  ///< Of a band.
  int64_t tiles_ = 0;
  int64_t width_ = 0;
};

}  // namespace

std::optional<Body> tile_in_time(loops::Builder& builder, const Statement& loop) {
  return TimeTiler(builder, loop).run();
}

}  // namespace tempe::polyhedral
