#include <algorithm>
#include <chrono>
#include <numeric>

#include "lang/console.h"
#include "lang/daphne/builtins.h"
#include "lang/daphne/format.h"
#include "lang/daphne/operands.h"

namespace tempe::lang::daphne {
namespace {

/// A constant or an empty matrix takes no memory, whatever its shape. An empty row still takes a line.
void check_printable(const Shape& shape) {
  constexpr int64_t kMostCells = int64_t{1} << 36;
  if (std::accumulate(shape.begin(), std::ranges::find(shape, 0), int64_t{1}, std::multiplies()) <=
      kMostCells)
    return;
  throw Error(ErrorKind::Limit, fmt::format("cannot print {}: the limit is 2^36 cells", to_string(shape)),
              "print a slice of it");
}

Value print(const Call& call) {
  Value& value = call[0];
  if (value.is_nothing()) wrong_argument(call, 0, "a value");
  const bool ends_line = flag(call, 1, true) && is_scalar(value);
  const auto write = flag(call, 2) ? console::write_error : console::write_output;
  if (const Shape* shape = matrix_shape(value)) check_printable(*shape);
  call.evaluator.force(value);
  if (is_frame(value)) frame(call, 0).compute();
  if (!call.evaluator.options().effects) return {};
  format_value(value, call.evaluator.options(), write);
  if (ends_line) write("\n");
  return {};
}

/// What the shell shows of an expression: each of its results, and of a large one a corner.
Value show(const Call& call) {
  constexpr int64_t kMost = 20;
  for (Value& value : results_of(std::move(call[0]))) {
    if (is_scalar(value)) call.evaluator.force(value);
    if (const auto* table = value.object<Table>()) table->frame.compute();
    format_value(value, call.evaluator.options(), console::write_output, kMost);
    if (is_scalar(value)) console::write_output("\n");
  }
  return {};
}

Value stop(const Call& call) {
  fail(ErrorKind::Value, "{}", call[0].is_nothing() ? "the script stopped" : text(call, 0));
}

Value now(const Call& call) {
  call.evaluator.force_all();
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  return Scalar(int64_t{time.count()});
}

/// An outside profiler then sees a region's work between its two marks.
Value mark_region(const Call& call) {
  call.evaluator.force_all();
  return {};
}

}  // namespace

void add_effects(Language& language) {
  language.add("print", effect("arg, newline?, toStderr|err?", print, 0));
  language.add("(show)", effect("the result", show, 0));
  language.add("stop", effect("message?", stop, 0));
  language.add("now", effect("", now, 1));
  language.add("startProfiling", effect("region?", mark_region, 0));
  language.add("stopProfiling", effect("region?", mark_region, 0));
}

}  // namespace tempe::lang::daphne
