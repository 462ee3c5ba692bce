#include <fmt/printf.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "array/read.h"
#include "array/write.h"
#include "lang/console.h"
#include "lang/evaluator.h"
#include "lang/physl/primitives.h"
#include "lang/text_limit.h"
#include "ops/distributions.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

// Text, files and random numbers.
namespace tempe::lang::physl {
namespace {

std::string joined(const Call& call, std::string_view separator) {
  std::string text;
  for (Value& value : call.arguments) {
    call.evaluator.force(value);
    if (&value != call.arguments.data()) text += separator;
    text += to_text(value);
    check_text_length(text.size());
  }
  return text;
}

Value print(const Call& call, void (*write)(std::string_view)) {
  const std::string line = joined(call, " ") + '\n';
  if (call.evaluator.options().effects) write(line);
  return {};
}

/// `form` is as in `printf`, without the `%`.
std::string formatted(const Call& call, const Value& value, std::string form) {
  if (form.empty()) return to_text(value);
  std::erase(form, 'l');
  const size_t letter = form.find_first_not_of("+- #0123456789.");
  const size_t dot = std::min(form.find('.'), letter);
  constexpr size_t kLongest = 5;  // Of the flags with the width, and of the precision.
  if (letter == form.size() - 1 && dot <= kLongest && letter - dot <= kLongest) {
    try {
      if (form.back() == 's') return fmt::sprintf("%" + form, to_text(value));
      if (std::string_view("feEgG").find(form.back()) != std::string_view::npos)
        return fmt::sprintf("%" + form, as_number(call, value).as<double>());
      if (std::string_view("dixXo").find(form.back()) != std::string_view::npos) {
        const Array whole = ops::astype(Array(as_number(call, value)), DType::I64);
        return fmt::sprintf("%" + form, whole.item().as<int64_t>());
      }
    } catch (const fmt::format_error& error) {
      fail(ErrorKind::Value, "`{}` is not a format: {}", form, error.what());
    }
  }
  throw Error(ErrorKind::Value, fmt::format("`{:.20}` is not a format", form),
              "formats are as in {:d}, {:6.3f} and {:s}");
}

Value format(const Call& call) {
  std::string_view rest = as_text(call, call[0]);
  std::string text;
  size_t next = 1;
  while (!rest.empty()) {
    if (rest[0] != '{' || rest.starts_with("{{")) {
      text += rest[0];
      rest.remove_prefix(rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1);
      continue;
    }
    const size_t close = rest.find('}');
    if (close == std::string_view::npos) fail(ErrorKind::Value, "a `{{` of the format has no closing `}}`");
    const std::string_view field = rest.substr(1, close - 1);
    const std::string_view number = field.substr(0, field.find(':'));
    size_t position = number.empty() ? next++ : 0;
    if (std::from_chars(number.begin(), number.end(), position).ptr != number.end() || position == 0 ||
        position >= call.arguments.size()) {
      fail(ErrorKind::Index, "the format has no argument for `{{{:.20}}}`", field);
    }
    text +=
        formatted(call, call[position], std::string(field.substr(std::min(number.size() + 1, field.size()))));
    check_text_length(text.size());
    rest.remove_prefix(close + 1);
  }
  return Value(std::move(text));
}

Value check(const Call& call) {
  if (truth(call.evaluator, call[0])) return {};
  throw Error(ErrorKind::Value, failed_assertion(call[1]));
}

Value read_csv(const Call& call) {
  return load_matrix(as_text(call, call[0]), {.header = false, .type = DType::F64, .skips_labels = true});
}

Value write_csv(const Call& call) {
  if (call.evaluator.options().effects) {
    save_matrix(as_array(call, call[1]), as_text(call, call[0]));
  } else {
    call.evaluator.force(call[1]);
  }
  return call[1];
}

ops::RandomGenerator& generator() {
  static ops::RandomGenerator instance;
  return instance;
}

Value set_seed(const Call& call) {
  generator() = ops::RandomGenerator(static_cast<uint64_t>(as_integer(call, call[0])));
  return {};
}

struct Distribution {
  std::string_view name;
  const char* in_numpy;
  std::vector<double> defaults;
};

/// The distribution is its name, or a list of that and its parameters as in C++'s `<random>`.
Value random(const Call& call) {
  static const std::vector<Distribution> kDistributions = {
      {"normal", "normal", {0, 1}},        {"uniform", "uniform", {0, 1}},
      {"uniform_int", "", {0, INT32_MAX}}, {"bernoulli", "", {0.5}},
      {"binomial", "binomial", {1, 0.5}},  {"negative_binomial", "negative_binomial", {1, 0.5}},
      {"geometric", "geometric", {0.5}},   {"poisson", "poisson", {1}},
      {"exponential", "exponential", {1}}, {"gamma", "gamma", {1, 1}},
      {"lognormal", "lognormal", {0, 1}},  {"extreme_value", "gumbel", {0, 1}},
      {"chi_squared", "chisquare", {1}},   {"fisher_f", "f", {1, 1}},
      {"student_t", "standard_t", {1}}};
  const Array* like = call[0].array();
  const Shape shape = like != nullptr && like->rank() > 0
                          ? like->shape()
                          : (call[0].is_nothing() ? Shape() : as_integers(call, call[0]));
  const std::vector<Value> given = results_of(call[1]);
  const std::string name = given.empty() ? "normal" : as_text(call, given[0]);
  const auto kind = std::ranges::find(kDistributions, name, &Distribution::name);
  if (kind == kDistributions.end()) fail(ErrorKind::Name, "unknown distribution `{:.40}`", name);
  if (given.size() > kind->defaults.size() + 1)
    fail(ErrorKind::Type, "the distribution `{}` has too many parameters", name);
  std::vector<Array> p;
  p.reserve(kind->defaults.size());
  for (size_t i = 0; i < kind->defaults.size(); ++i)
    p.emplace_back(i + 1 < given.size() ? as_number(call, given[i + 1]) : Scalar(kind->defaults[i]));

  const auto draw = [&] {
    if (name == "bernoulli") return ops::less(generator().uniform(shape), p[0]);
    if (name == "uniform_int")
      return generator().integers(as_integer(call, p[0]), as_integer(call, p[1]), shape);
    if (name == "exponential") p[0] = ops::divide(1.0, p[0]);  // C++ takes the rate...
    const Array drawn = ops::draw(generator(), kind->in_numpy, p, shape);
    return name == "geometric" ? ops::subtract(drawn, 1) : drawn;  // ...and counts only the failures.
  };
  return ops::astype(draw(), as_type(call, call[2]).value_or(DType::F64));
}

Value shuffle(const Call& call) {
  const Array x = as_array(call, call[0]);
  if (x.rank() == 0) wrong_value(call, call[0], "an array");
  return ops::take(x, generator().permutation(x.shape()[0]), 0);
}

}  // namespace

std::string failed_assertion(const Value& message) {
  return "the assertion failed" + (message.is_nothing() ? "" : ": " + to_text(message));
}

void add_effects(Language& language) {
  language.add("cout", effect("...", [](const Call& c) { return print(c, console::write_output); }));
  language.add("debug", effect("...", [](const Call& c) { return print(c, console::write_error); }));
  language.add("string", {"...", [](const Call& c) { return Value(joined(c, "")); }});
  language.add("format", {"text, ...", format});
  language.add("assert", effect("test, msg?", check));
  language.add("file_read_csv", effect("filename", read_csv));
  language.add("file_write_csv", effect("filename, x", write_csv));
  language.add("set_seed", effect("seed", set_seed));
  language.add("random", effect("shape, dist?, dtype?", random));
  language.add("shuffle", effect("x", shuffle));
}

}  // namespace tempe::lang::physl
