#pragma once

#include <set>

#include "isl.h"
#include "tempe/loops/program.h"
#include "tempe/loops/within.h"

namespace tempe::polyhedral {

using loops::Body;
using loops::Program;
using loops::Statement;
using loops::Term;
using Kind = Statement::Kind;

/// Some points of a nest, in isl's notation: those of `tuple` that meet the constraints. Variable 7 is `v7`.
struct Points {
  std::string tuple;
  std::vector<std::string> constraints;
  std::vector<std::string> hidden;  ///< Counters that the constraints have, and the tuple has not.
};

/// Writes the terms and the accesses of one loop for isl. What the loop does not change is a parameter.
class Notation {
 public:
  Notation(const Program& program, const Statement& loop);

  /// None unless it is made of counters and parameters by sums, multiples, extremes, quotients and
  /// remainders.
  std::optional<std::string> affine(Term term);
  /// Likewise for a bool.
  std::optional<std::string> condition(Term term);
  /// The constraint on a `For`'s counter.
  std::optional<std::string> bounds(const Statement& loop);

  /// Notes all that the statement may load and store, if the loop stores to it, as accesses by these points.
  void add_accesses(const Statement& statement, Points points);

  /// The pairs of points that touch one element, at least one of them by a store.
  /// With `array`, only through that one.
  Relation conflicts(const Context& context, std::string_view array = {}) const;

  /// "[parameters] -> { piece; piece }"
  std::string whole(const std::vector<std::string>& pieces) const;
  /// "tuple -> target : constraints", or without a target a set.
  static std::string piece(const Points& points, const std::string& target = {});

  struct Access {
    Points points;      ///< With the constraints on the element.
    std::string array;  ///< "m3" for a group of memories, and "s3" for a variable.
    std::vector<std::string> element;
    bool writes = false;
  };

  const std::vector<Access>& accesses() const { return accesses_; }
  const std::set<int>& parameters() const { return parameters_; }

  bool notes_all = false;  ///< Also the accesses to what the loop only reads.
  std::string inexact;     ///< Why the accesses may be more than happen; empty if they are not.
  std::set<int> ignored_memories;
  std::set<int> shared_variables;  ///< Variables that count as arrays of no axes.

 private:
  void add_access(Term load, const Points& points, bool writes);

  const Program& program_;
  std::set<int> changed_;
  std::set<int> counters_;
  std::set<int> written_groups_;
  std::map<int, Term> definitions_;
  std::set<int> parameters_;
  std::vector<Access> accesses_;
};

}  // namespace tempe::polyhedral
