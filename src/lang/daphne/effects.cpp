#include <chrono>

#include "io/matrix_file.h"
#include "lang/console.h"
#include "lang/daphne/builtins.h"
#include "lang/daphne/format.h"
#include "lang/daphne/operands.h"
#include "ops/manipulation.h"

namespace tempe::lang::daphne {
namespace {

Value print(const Call& call) {
  Value& value = call[0];
  const std::string_view end = flag(call, 1, true) ? "\n" : "";
  const auto write = flag(call, 2) ? console::write_error : console::write_output;
  call.evaluator.force(value);
  if (!call.evaluator.options().effects) return {};
  if (is_matrix(value)) {
    write(format_type(value) + '\n');
    format_rows(value.array()->elements(), write);
  } else {
    write(value.text() != nullptr ? *value.text() : format_number(*value.number()));
    write(end);
  }
  return {};
}

Value read_matrix(const Call& call) {
  const std::string& path = text(call, 0);
  console::flush_output();
  const Array x(io::read_matrix(path));
  if (is_complex(x.type())) refuse_complex(x.type(), fmt::format("reading {} in DaphneDSL", path));
  if (x.rank() > 2)
    fail(ErrorKind::Shape, "{} holds a {} array, which is no matrix", path, to_string(x.shape()));
  return x.rank() == 2 ? x : ops::reshape(x, {x.size(), 1});
}

Value write_matrix(const Call& call) {
  const Array& x = matrix(call, 0);
  const std::string& path = text(call, 1);
  call.evaluator.force(call[0]);
  if (call.evaluator.options().effects) io::write_matrix(x.elements(), path, {.meta = true});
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

}  // namespace

void add_effects(Language& language) {
  const auto add = [&](const char* name, std::string_view parameters, Value (*run)(const Call&),
                       int results) {
    language.add(name, {.parameters = parameters, .run = run, .results = results, .pure = false});
  };
  add("print", "arg, newline?, toStderr|err?", print, 0);
  add("readMatrix", "filename", read_matrix, 1);
  add("writeMatrix", "arg, filename", write_matrix, 0);
  add("write", "arg, filename", write_matrix, 0);
  add("stop", "message?", stop, 0);
  add("now", "", now, 1);
}

}  // namespace tempe::lang::daphne
