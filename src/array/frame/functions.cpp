#include "array/frame/functions.h"

#include <algorithm>

#include "base/error.h"

namespace tempe {
namespace {

// clang-format off
constexpr ColumnFunction kFunctions[] = {
    {"+", 2, "({0} + {1})"},
    {"-", 2, "({0} - {1})"},
    {"*", 2, "({0} * {1})"},
    {"/", 2, "({0} / {1})"},
    {"//", 2, "(round(({0} - {0} % {1}) // {1}) - ({0} % {1} <> 0 AND ({0} < 0) <> ({1} < 0))::TINYINT)"},
    {"%", 2, "(CASE WHEN {0} % {1} <> 0 AND ({0} < 0) <> ({1} < 0) THEN {0} % {1} + {1} ELSE {0} % {1} END)"},
    {"**", 2, "pow({0}, {1})"},
    {"quotient", 2, "({0} // {1})"},
    {"negative", 1, "(- {0})"},
    {"==", 2, "({0} = {1})"},
    {"!=", 2, "({0} <> {1})"},
    {"<", 2, "({0} < {1})"},
    {"<=", 2, "({0} <= {1})"},
    {">", 2, "({0} > {1})"},
    {">=", 2, "({0} >= {1})"},
    {"and", kAnyCount, "({0} AND {1})"},
    {"or", kAnyCount, "({0} OR {1})"},
    {"not", 1, "(NOT {0})"},
    {"is_in", kAnyCount, "({0} IN ({1}))"},
    {"where", 3, "(CASE WHEN {0} THEN {1} ELSE {2} END)"},
    {"minimum", 2, "(CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN least({0}, {1}) END)"},
    {"maximum", 2, "(CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN greatest({0}, {1}) END)"},
    {"is_missing", 1, "({0} IS NULL)"},
    {"coalesce", kAnyCount, "coalesce({0}, {1})"},
    {"cast", 2, "CAST({0} AS {1})"},
    {"as_finite_number", 1, "(CASE WHEN isfinite({0}::DOUBLE) THEN {0}::DOUBLE END)"},
    {"abs", 1, "abs({0})"},
    {"sqrt", 1, "(CASE WHEN {0} < 0 THEN 'nan'::DOUBLE ELSE sqrt({0}) END)"},
    {"exp", 1, "exp({0})"},
    {"log", 1, "(CASE WHEN {0} < 0 THEN 'nan'::DOUBLE WHEN {0} = 0 THEN '-inf'::DOUBLE ELSE ln({0}) END)"},
    {"log2", 1, "(CASE WHEN {0} < 0 THEN 'nan'::DOUBLE WHEN {0} = 0 THEN '-inf'::DOUBLE ELSE log2({0}) END)"},
    {"log10", 1, "(CASE WHEN {0} < 0 THEN 'nan'::DOUBLE WHEN {0} = 0 THEN '-inf'::DOUBLE ELSE log10({0}) END)"},
    {"floor", 1, "floor({0})"},
    {"ceil", 1, "ceil({0})"},
    {"round", 2, "round_even({0}, {1})"},
    {"lower", 1, "lower({0})"},
    {"upper", 1, "upper({0})"},
    {"strip", 1, R"(trim({0}, E' \t\r\n'))"},
    {"length", 1, "length({0})"},
    {"contains", 2, "contains({0}, {1})"},
    {"starts_with", 2, "starts_with({0}, {1})"},
    {"ends_with", 2, "suffix({0}, {1})"},
    {"matches", 2, "regexp_matches({0}, {1})"},
    {"replace", 3, "replace({0}, {1}, {2})"},
    {"substring", 3, "substring({0}, {1} + ({1} >= 0)::INTEGER, {2})"},
    {"concat", kAnyCount, "({0} || {1})"},
    {"parse_date", 2, "strptime({0}, {1})::DATE"},
    {"parse_timestamp", 2, "strptime({0}, {1})"},
    {"year", 1, "year({0})"},
    {"month", 1, "month({0})"},
    {"day", 1, "day({0})"},
    {"weekday", 1, "(isodow({0}) - 1)"},
    {"hour", 1, "hour({0})"},
    {"minute", 1, "minute({0})"},
    {"second", 1, "second({0})"},
    {"rows", 0, "count(*)", true},
    {"count", 1, "count({0})", true},
    {"count_distinct", 1, "count(DISTINCT {0})", true},
    {"sum", 1, "coalesce(sum({0}), 0)", true},
    {"mean", 1, "avg({0})", true},
    {"min", 1, "min({0})", true},
    {"max", 1, "max({0})", true},
    {"median", 1, "median({0})", true},
    {"quantile", 2, "quantile_cont({0}, {1})", true},
    {"std", 1, "stddev_samp({0})", true},
    {"var", 1, "var_samp({0})", true},
    {"any", 1, "coalesce(bool_or({0}), false)", true},
    {"all", 1, "coalesce(bool_and({0}), true)", true},
};
// clang-format on

}  // namespace

const ColumnFunction& find_column_function(std::string_view name) {
  const auto* const found = std::ranges::find(kFunctions, name, &ColumnFunction::name);
  if (found == std::end(kFunctions)) fail(ErrorKind::Name, "columns have no function {:?}", name);
  return *found;
}

}  // namespace tempe
