#pragma once

#include <string>

#include "syntax.h"

namespace tempe::sql {

/// DuckDB gives a quoted number the type of what it meets, and rounds it to fit: on a column of integers,
/// `x = '1.4'` would find the ones. This raises an error for that. `text` is the tree with its tables.
void check_quoted_fractions(Session& session, Tree& tree, const std::string& text);

}  // namespace tempe::sql
