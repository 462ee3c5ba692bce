#include "cost.h"

#include <algorithm>
#include <utility>

#include "tempe/loops/affine.h"
#include "tempe/loops/distribute.h"

namespace tempe::polyhedral {
namespace {

using loops::Expression;

constexpr double kCacheBytes = 512 << 10;
constexpr double kLine = 64;
constexpr double kBytesPerAddition = 2;
constexpr double kCores = 4;

double rounds_of(const Statement& loop) { return loop.kind == Kind::For ? std::max(1.0, loop.rounds) : 1; }

/// The bytes of whole cache lines that a load touches as the loops run. A counter of an outer loop moves
/// those whose bounds hold it.
double touched(const Program& program, Term load, const std::vector<const Statement*>& loops,
               const std::map<int, Term>& definitions) {
  const loops::Memory& memory = program.memories[program[load].id];
  auto bytes = static_cast<double>(size_of(memory.type));
  for (size_t axis = 0; axis < memory.shape.size(); ++axis) {
    std::set<int> variables;
    for (std::vector<Term> pending = {program[load].operands[axis]}; !pending.empty();) {
      for (const Term term : loops::parts_of(program, std::exchange(pending, {}))) {
        const Expression& e = program[term];
        if (e.kind == Expression::Kind::Variable && variables.insert(e.id).second &&
            definitions.contains(e.id))
          pending.push_back(definitions.at(e.id));
      }
    }
    double count = 1;
    for (const Statement* loop : loops) count *= variables.contains(loop->id) ? rounds_of(*loop) : 1;
    if (std::abs(memory.strides[axis]) == 1)
      count = std::max(count, kLine / static_cast<double>(size_of(memory.type)));
    bytes *= std::min(count, static_cast<double>(memory.shape[axis]));
  }
  return bytes;
}

class Traffic {
 public:
  Traffic(const Program& program, const Body& body) : program_(program) {
    loops::for_each_statement(body, [&](const Statement& s) {
      if (s.kind == Kind::Declare || s.kind == Kind::For) definitions_[s.id] = s.terms[0];
    });
  }

  /// What fits the cache is loaded once. So is what a loop touches if one of its rounds fits.
  double of(const Statement& statement) const {
    std::map<int, double> round;
    for (const Body* body : {&statement.body, &statement.otherwise}) {
      for (const Statement& inner : *body) add_footprint(inner, {}, round);
    }
    if (total(round) <= kCacheBytes) {
      std::map<int, double> all;
      add_footprint(statement, {}, all);
      return total(all);
    }
    return rounds_of(statement) * (of(statement.body) + of(statement.otherwise));
  }

  double of(const Body& body) const {
    double bytes = 0;
    for (const Statement& statement : body) bytes += of(statement);
    return bytes;
  }

 private:
  static double total(const std::map<int, double>& footprint) {
    double bytes = 0;
    for (const auto& [memory, own] : footprint) bytes += own;
    return bytes;
  }

  void add_footprint(const Statement& statement, std::vector<const Statement*> loops,
                     std::map<int, double>& footprint) const {
    for (const Term term : loops::parts_of(program_, statement.terms)) {
      if (program_[term].kind != Expression::Kind::Load) continue;
      double& bytes = footprint[program_[term].id];
      bytes = std::max(bytes, touched(program_, term, loops, definitions_));
    }
    if (statement.kind == Kind::For) loops.push_back(&statement);
    for (const Body* body : {&statement.body, &statement.otherwise}) {
      for (const Statement& inner : *body) add_footprint(inner, loops, footprint);
    }
  }

  const Program& program_;
  std::map<int, Term> definitions_;
};

/// The work that threads share.
double shared_work(const Program& program, const Body& body) {
  double work = 0;
  for (const Statement& s : body) {
    work += s.on_threads ? loops::work_of(program, {s})
                         : rounds_of(s) * (shared_work(program, s.body) + shared_work(program, s.otherwise));
  }
  return work;
}

}  // namespace

double traffic_of(const Program& program, const Body& body) { return Traffic(program, body).of(body); }

double cost_of(const Program& program, Body body) {
  loops::distribute(program, body);
  const double work = loops::work_of(program, body);
  const double serial = 1 - (std::min(1.0, shared_work(program, body) / work) * (1 - (1 / kCores)));
  return (work + (traffic_of(program, body) / kBytesPerAddition)) * serial;
}

}  // namespace tempe::polyhedral
