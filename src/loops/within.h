#pragma once

#include <algorithm>
#include <initializer_list>

#include "loops/program.h"

namespace tempe::loops {

/// Calls `f` on the statement and on all those inside it.
template <class F>
void for_each_within(const Statement& statement, const F& f) {
  f(statement);
  loops::for_each_statement(statement.body, f);
  loops::for_each_statement(statement.otherwise, f);
}

/// Whether it holds a statement of one of the kinds, or is one.
inline bool has_any(const Statement& statement, std::initializer_list<Statement::Kind> kinds) {
  bool found = false;
  for_each_within(statement, [&](const Statement& s) { found |= std::ranges::count(kinds, s.kind) > 0; });
  return found;
}

}  // namespace tempe::loops
