#include "loops/slabs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "loops/affine.h"
#include "loops/distribute.h"
#include "loops/within.h"
#include "prim/index_map.h"

namespace tempe::loops {
namespace {

using Kind = Statement::Kind;

bool stores(const Statement& statement) { return has_any(statement, {Kind::Store}); }

/// The variables from outside that it changes; none if it may jump out.
std::optional<std::set<int>> changed_by(const Statement& statement) {
  std::set<int> declared;
  std::set<int> labels;
  std::set<int> changed;
  bool stays = !has_any(statement, {Kind::Routine, Kind::Recur});
  for_each_within(statement, [&](const Statement& s) {
    if (s.kind == Kind::Declare) declared.insert(s.id);
    if (s.kind == Kind::Block) labels.insert(s.id);
    if (s.kind == Kind::Exit) stays &= labels.contains(s.id);
    if ((s.kind == Kind::Assign || s.kind == Kind::Fold) && !declared.contains(s.id)) changed.insert(s.id);
  });
  return stays ? std::optional(changed) : std::nullopt;
}

/// The outermost, if each of its rows is one run of memory with no gaps; else -1.
int row_axis(const Memory& memory) {
  Axes axes = all_axes(memory.shape.size());
  if (element_count(memory.shape) > 1) std::erase_if(axes, [&](int axis) { return memory.shape[axis] == 1; });
  std::ranges::sort(axes, {}, [&](int axis) { return memory.strides[axis]; });
  int64_t size = 1;
  for (const int axis : axes) {
    if (memory.strides[axis] != size) return -1;
    size *= memory.shape[axis];
  }
  return axes.empty() ? -1 : axes.back();
}

}  // namespace

void Rows::include(const Rows& other) {
  if (other.count() == 0) return;
  *this = count() == 0 ? other : Rows{std::min(first, other.first), std::max(end, other.end)};
}

Rows Slabs::Access::in(const Rows& rounds) const {
  if (rounds.count() == 0) return {};
  return follows ? Rows{rounds.first + rows.first, rounds.end + rows.first} : rows;
}

class Slabs::Finder {
 public:
  Finder(const Program& program, std::span<const Scalar> inputs, const Statement* time)
      : program_(program), inputs_(inputs) {
    slabs_.program_ = &program;
    slabs_.time_ = time;
    for (const Memory& memory : program.memories) slabs_.grids.push_back({.axis = row_axis(memory)});
    for_each_statement(program.body, [&](const Statement& s) {
      if (s.kind == Kind::Allocate) slabs_.grids[s.id].is_given = false;
      if (s.kind == Kind::Store) written_.insert(program[s.terms[1]].id);
    });
  }

  std::optional<Slabs> find() {
    if (has_overlap() || !(slabs_.time_ != nullptr ? add_time() : add(program_.body))) return std::nullopt;
    for (const Sweep& sweep : slabs_.sweeps_) {
      for (const Access& access : sweep.accesses) {
        Grid& grid = slabs_.grids[access.memory];
        if (!access.is_store) continue;
        grid.stored.include(access.in(sweep.rounds));
        if (grid.stored.within(all_rows(access.memory)) != grid.stored) return std::nullopt;
        if (access.follows && grid.is_given) slabs_.rows.include(access.in(sweep.rounds));
      }
    }
    return slabs_.rows.count() > 1 ? std::optional(slabs_) : std::nullopt;
  }

 private:
  bool has_overlap() const {
    return std::ranges::any_of(written_, [&](int id) {
      return std::ranges::count(program_.memories, program_.memories[id].group, &Memory::group) > 1;
    });
  }

  std::optional<int64_t> known(Term term) const {
    const Affine form = Affine::of(program_, term);
    Affine total{.constant = form.constant};
    for (const auto& [atom, factor] : form.factors) {
      const auto input = std::ranges::find(program_.inputs, program_[atom].id);
      if (program_[atom].kind != Expression::Kind::Variable || input == program_.inputs.end() ||
          !total.add({.constant = inputs_[input - program_.inputs.begin()].as<int64_t>()}, factor))
        return std::nullopt;
    }
    constexpr int64_t kFarthest = int64_t{1} << 60;  // Sums of a few cannot wrap.
    return total.constant > -kFarthest && total.constant < kFarthest ? std::optional(total.constant)
                                                                     : std::nullopt;
  }

  std::optional<Rows> bounds(const Statement& loop) const {
    const std::optional<int64_t> first = known(loop.terms[0]);
    const std::optional<int64_t> end = known(loop.terms[1]);
    return first && end ? std::optional(Rows{*first, *end}) : std::nullopt;
  }

  /// Whether every slab can work these out alike. It then gets all of what they load.
  bool are_common(const std::vector<Term>& terms) {
    std::set<int> loaded;
    for (const Term term : parts_of(program_, terms)) {
      if (program_[term].kind == Expression::Kind::Load) loaded.insert(program_[term].id);
    }
    if (std::ranges::any_of(loaded, [&](int id) { return written_.contains(id); })) return false;
    for (const int id : loaded) slabs_.grids[id].axis = -1;
    return true;
  }

  bool is_common(const Statement& statement) {
    bool is = changed_by(statement).has_value();
    for_each_within(statement, [&](const Statement& s) { is = is && are_common(s.terms); });
    return is;
  }

  bool add_time() {
    const Statement& time = *slabs_.time_;
    bool is_past = false;
    for (const Statement& s : program_.body) {
      // Each band runs what is around the loop.
      if (&s != &time && (!is_common(s) || has_any(s, {Kind::Allocate}) ||
                          (is_past && has_any(s, {Kind::Check, Kind::Repeat}))))
        return false;
      is_past |= &s == &time;
    }
    const std::optional<Rows> steps = bounds(time);
    const std::optional<std::set<int>> changed = changed_by(time);
    if (!steps || steps->count() == 0 || !changed) return false;
    slabs_.steps = *steps;
    slabs_.carried.assign(changed->begin(), changed->end());
    return add(time.body);
  }

  bool add(const Body& body) {
    return std::ranges::all_of(body, [&](const Statement& s) {
      if (!stores(s)) return is_common(s);
      return s.kind == Kind::If && are_common(s.terms) ? add(s.body) && add(s.otherwise) : add_sweep(s);
    });
  }

  Access access_of(Term load, bool is_store, int counter) {
    const int id = program_[load].id;
    int& axis = slabs_.grids[id].axis;
    if (axis < 0) return {id, is_store};
    const Affine form = Affine::of(program_, program_[load].operands[axis]);
    if (form.factors.empty()) return {id, is_store, false, {form.constant, form.constant + 1}};
    const auto [atom, factor] = *form.factors.begin();
    if (form.factors.size() == 1 && factor == 1 && program_[atom].kind == Expression::Kind::Variable &&
        program_[atom].id == counter)
      return {id, is_store, true, {form.constant, form.constant + 1}};
    const Rows all = {0, program_.memories[id].shape[axis]};
    if (!written_.contains(id)) axis = -1;
    return {id, is_store, false, all};
  }

  bool add_sweep(const Statement& statement) {
    const std::optional<std::set<int>> changed = changed_by(statement);
    if (!changed || !changed->empty()) return false;
    Sweep sweep{&statement};
    const int counter = statement.kind == Kind::For ? statement.id : -1;
    std::set<int> own;
    for_each_within(statement, [&](const Statement& s) {
      if (s.kind == Kind::Allocate) own.insert(s.id);
      for (const Term term : parts_of(program_, s.terms)) {
        if (program_[term].kind == Expression::Kind::Load && !own.contains(program_[term].id))
          sweep.accesses.push_back(access_of(term, s.kind == Kind::Store && term == s.terms[1], counter));
      }
    });
    for (const int id : own) slabs_.grids[id].axis = -1;
    if (std::ranges::any_of(sweep.accesses, [](const Access& a) { return a.is_store && a.follows; })) {
      const std::optional<Rows> rounds = bounds(statement);
      if (!rounds) return false;
      sweep.counter = counter;
      sweep.rounds = *rounds;
      sweep.work = work_of(program_, statement.body);
    }
    for (Access& access : sweep.accesses) {
      if (access.is_store && !keeps_to_its_row(sweep, access)) return false;
    }
    for (Access& access : sweep.accesses) {
      // A loop along a fixed row may load by its counter all the same.
      if (access.follows && sweep.counter < 0)
        access = {access.memory, false, false, all_rows(access.memory)};
    }
    slabs_.is_wary |= has_any(statement, {Kind::Check, Kind::Repeat});
    slabs_.sweeps_.push_back(std::move(sweep));
    return true;
  }

  Rows all_rows(int id) const {
    const int axis = slabs_.grids[id].axis;
    return {0, axis < 0 ? 0 : program_.memories[id].shape[axis]};
  }

  static bool keeps_to_its_row(const Sweep& sweep, const Access& store) {
    if (sweep.counter < 0) return store.rows.count() == 1;
    return std::ranges::all_of(sweep.accesses, [&](const Access& other) {
      return other.memory != store.memory || (other.follows && other.rows == store.rows);
    });
  }

  const Program& program_;
  std::span<const Scalar> inputs_;
  std::set<int> written_;
  Slabs slabs_;
};

std::optional<Slabs> Slabs::of(const Program& program, std::span<const Scalar> inputs) {
  if (std::optional<Slabs> flat = Finder(program, inputs, nullptr).find()) return flat;
  const auto time = std::ranges::find_if(program.body, stores);
  if (std::ranges::count_if(program.body, stores) != 1 || time->kind != Kind::For) return std::nullopt;
  return Finder(program, inputs, &*time).find();
}

Slabs::Slab Slabs::slab(const Rows& own, int64_t band) const {
  Slab slab{.rounds = std::vector<Rows>(sweeps_.size())};
  const Rows reach = {own.first == rows.first ? INT64_MIN : own.first,
                      own.end == rows.end ? INT64_MAX : own.end};
  for (const Grid& grid : grids) {
    slab.own.emplace_back();
    // Some slab must run each check, even for a temporary row that nothing needs.
    if (grid.is_given || is_wary) slab.own.back().include(grid.stored.within(reach));
  }
  slab.needed = slab.own;
  // Backwards in time, each sweep must make what is needed after it.
  for (std::vector<Rows> later; band > 0 && later != slab.needed; --band) {
    later = slab.needed;
    for (size_t i = sweeps_.size(); i-- > 0;) {
      const Sweep& sweep = sweeps_[i];
      for (const Access& access : sweep.accesses) {
        const Rows made = access.in(sweep.rounds).within(slab.needed[access.memory]);
        if (access.is_store && made.count() > 0)
          slab.rounds[i].include({made.first - access.rows.first, made.end - access.rows.first});
      }
      for (const Access& access : sweep.accesses) {
        const int axis = grids[access.memory].axis;
        if (axis < 0) continue;
        const Rows all = {0, program_->memories[access.memory].shape[axis]};
        slab.needed[access.memory].include(access.in(slab.rounds[i]).within(all));
      }
    }
  }
  Rows used;
  for (const Rows& needed : slab.needed) used.include(needed);
  slab.origin = used.first;
  double whole = 0;
  for (size_t i = 0; i < sweeps_.size(); ++i) {
    whole += sweeps_[i].work * static_cast<double>(sweeps_[i].rounds.count());
    slab.share += sweeps_[i].work * static_cast<double>(slab.rounds[i].count());
  }
  slab.share /= whole;
  return slab;
}

/// Rows are counted from the slab's origin, so that it is tiled as a whole grid of its size would be.
class Slabs::Writer {
 public:
  Writer(const Slabs& slabs, const Slab& slab) : slabs_(slabs), slab_(slab), program_(*slabs.program_) {}

  Program write(int64_t band) {
    for (size_t id = 0; id < slabs_.grids.size(); ++id) {
      const int axis = slabs_.grids[id].axis;
      if (axis >= 0)
        program_.memories[id].shape[axis] = std::max<int64_t>(1, slab_.needed[id].end - slab_.origin);
    }
    first_ = input(DType::I64);
    end_ = input(DType::I64);
    band_ = band;
    program_.body = copy(slabs_.program_->body);
    return std::move(program_);
  }

 private:
  Term number(int64_t value) { return program_.add({.bits = static_cast<uint64_t>(value)}); }

  Term variable(int id) {
    return program_.add({.kind = Expression::Kind::Variable, .type = program_.variables[id], .id = id});
  }

  int add_variable(DType type, std::vector<int>& list) {
    program_.variables.push_back(type);
    return list.emplace_back(program_.variables.size() - 1);
  }

  Term input(DType type) { return variable(add_variable(type, program_.inputs)); }

  Term plus(Term term, int64_t number) {
    Affine form = Affine::of(program_, term);
    form.constant += number;
    return form.term(program_);
  }

  Body copy(const Body& body) {
    Body copied;
    for (const Statement& s : body) {
      const auto sweep = std::ranges::find(slabs_.sweeps_, &s, &Sweep::statement);
      if (&s == slabs_.time_) {
        write_band(copied);
      } else if (sweep != slabs_.sweeps_.end()) {
        write_sweep(*sweep, slab_.rounds[sweep - slabs_.sweeps_.begin()], copied);
      } else {
        copied.emplace_back(s).body = copy(s.body);
        copied.back().otherwise = copy(s.otherwise);
      }
    }
    return copied;
  }

  void write_band(Body& body) {
    const Term is_later = program_.add({.kind = Expression::Kind::Map,
                                        .type = DType::Bool,
                                        .op = ScalarOp::Lt,
                                        .operands = {number(slabs_.steps.first), first_}});
    for (const int id : slabs_.carried) {
      const Statement resume{Kind::Assign, id, {input(program_.variables[id])}};
      body.push_back({.kind = Kind::If, .terms = {is_later}, .body = {resume}});
    }
    Statement& time = body.emplace_back(*slabs_.time_);
    time.terms = {first_, end_};
    time.rounds = static_cast<double>(band_);
    time.body = copy(slabs_.time_->body);
    for (const int id : slabs_.carried)
      body.push_back({Kind::Declare, add_variable(program_.variables[id], program_.outputs), {variable(id)}});
  }

  void write_sweep(const Sweep& sweep, const Rows& rounds, Body& body) {
    if (rounds.count() == 0) return;
    Body one = {*sweep.statement};
    std::map<Term, Term> moved;
    for (const Term term : parts_of(program_, one)) {
      Expression e = program_[term];
      for (Term& operand : e.operands) operand = moved.at(operand);
      if (const int axis = e.kind == Expression::Kind::Load ? slabs_.grids[e.id].axis : -1; axis >= 0)
        e.operands[axis] = plus(e.operands[axis], -slab_.origin);
      const bool is_counter = e.kind == Expression::Kind::Variable && e.id == sweep.counter;
      moved[term] = is_counter ? plus(term, slab_.origin) : program_.add(e);
    }
    for_each_statement(one, [&](Statement& s) {
      for (Term& term : s.terms) term = moved.at(term);
    });
    if (sweep.counter >= 0) {
      one.front().terms = {number(rounds.first - slab_.origin), number(rounds.end - slab_.origin)};
      one.front().rounds = static_cast<double>(rounds.count());
    }
    body.splice(body.end(), one);
  }

  const Slabs& slabs_;
  const Slab& slab_;
  Program program_;
  Term first_ = 0;
  Term end_ = 0;
  int64_t band_ = 1;
};

Program Slabs::program(const Slab& slab, int64_t band) const { return Writer(*this, slab).write(band); }

}  // namespace tempe::loops
