#include "lang/physl/values.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "lang/evaluator.h"
#include "lang/match_arguments.h"
#include "lang/physl/dict.h"
#include "lang/text_limit.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/manipulation.h"
#include "ops/reductions.h"

namespace tempe::lang::physl {
namespace {

void check_size(std::span<const Value> items, int depth, int64_t& count) {
  if (depth > kMaxNesting) fail(ErrorKind::Limit, "lists are nested more than {} deep", kMaxNesting);
  count += std::ssize(items);
  if (count > kMaxItems) fail(ErrorKind::Limit, "a list holds at most {} items", kMaxItems);
  for (const Value& item : items) {
    if (const std::vector<Value>* inner = contents(item)) check_size(*inner, depth + 1, count);
  }
}

std::string number_text(Scalar number, bool as_code) {
  if (number.type() == DType::Bool) return number.as<bool>() ? "true" : "false";
  if (is_signed(number.type())) return std::to_string(number.as<int64_t>());
  if (is_unsigned(number.type())) return std::to_string(number.as<uint64_t>());
  const auto real = number.as<double>();
  if (std::isnan(real)) return "nan";
  if (!as_code) return fmt::format("{:g}", real);
  const std::string text = fmt::format("{}", real);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

void write_rows(const Dense& x, int axis, const std::byte*& next, bool as_code, std::string& text) {
  if (axis == x.rank()) {
    text += number_text(Scalar::load(x.type, std::exchange(next, next + size_of(x.type))), as_code);
    return;
  }
  check_interrupt();
  text += '[';
  for (int64_t i = 0; i < x.shape[axis]; ++i) {
    if (i > 0) text += ", ";
    write_rows(x, axis + 1, next, as_code, text);
  }
  text += ']';
}

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n' ? "\\n" : (c >= 0 && c < ' ' ? fmt::format("\\x{:02x}", int{c}) : std::string(1, c));
  }
  return result + '"';
}

Array held_numbers(const Value& value) {
  return value.number() != nullptr ? Array(*value.number()) : *value.array();
}

}  // namespace

Closure::~Closure() {
  thread_local std::vector<std::vector<Value>>* waiting = nullptr;
  if (waiting != nullptr) {
    waiting->push_back(std::move(held));
    return;
  }
  std::vector<std::vector<Value>> rest;
  waiting = &rest;
  held.clear();
  while (!rest.empty()) {
    const std::vector<Value> last = std::move(rest.back());
    rest.pop_back();
  }
  waiting = nullptr;
}

Value invoke(Evaluator& evaluator, const Value& function, std::vector<Value> arguments,
             std::vector<std::string> keywords) {
  const auto* closure = function.object<Closure>();
  if (closure == nullptr) fail(ErrorKind::Type, "{} cannot be called", describe(function));
  const std::shared_ptr<const Routine> routine = closure->routine;
  const Expr call{.name = routine->name,
                  .operands = std::vector<Expr>(arguments.size()),
                  .keywords = std::move(keywords)};
  const std::vector<int> positions = match_arguments(call, routine->signature);
  std::vector<Value> ordered(std::max(positions.size(), routine->signature.parameters.size()));
  for (size_t i = 0; i < positions.size(); ++i) ordered[positions[i]] = std::move(arguments[i]);
  if (routine->primitive.run) {
    if (flattens_by_nil(routine->name)) {
      for (const int position : positions) ordered[position] = as_given(std::move(ordered[position]));
    }
    return routine->primitive.run({evaluator, routine->primitive, ordered});
  }
  ordered.insert(ordered.end(), closure->held.begin(), closure->held.end());
  return evaluator.apply(routine->entry, Value(std::move(ordered)));
}

const std::vector<Value>* contents(const Value& value) {
  const auto* dict = value.object<Dict>();
  return dict != nullptr ? &dict->pairs() : value.items();
}

void check_items(std::span<const Value> items, size_t others) {
  auto count = static_cast<int64_t>(others);
  check_size(items, 1, count);
}

void extend(Value& list, std::span<const Value> items) {
  check_items(items, list.items()->size());
  std::vector<Value>& own = list.own_items();
  own.insert(own.end(), items.begin(), items.end());
}

Value list_of(std::vector<Value> items) {
  check_items(items);
  return Value(std::move(items));
}

Value list_of(const std::vector<Array>& arrays) {
  return Value(std::vector<Value>(arrays.begin(), arrays.end()));
}

std::string describe(const Value& value) {
  if (value.is_nothing()) return "nil";
  if (value.text() != nullptr) return "a string";
  if (contents(value) != nullptr) return value.items() != nullptr ? "a list" : "a dict";
  if (value.number() != nullptr) return "the number " + to_text(value);
  if (value.array() == nullptr) return "a function";
  return value.array()->rank() == 0 ? "a number" : "an array of shape " + to_string(value.array()->shape());
}

std::string to_text(const Value& value, bool as_code) {
  if (value.is_nothing()) return "nil";
  if (value.number() != nullptr) return number_text(*value.number(), as_code);
  if (value.text() != nullptr) return as_code ? in_quotes(*value.text()) : *value.text();
  std::string text;
  if (value.array() != nullptr) {
    // Each element takes three bytes or more, and so does each empty row.
    const Shape& shape = value.array()->shape();
    check_text_length(3 * element_count({shape.begin(), std::ranges::find(shape, 0)}));
    const Dense elements = value.array()->row_major();
    const std::byte* next = elements.data;
    write_rows(elements, 0, next, as_code, text);
    return text;
  }
  const std::vector<Value>* items = contents(value);
  if (items == nullptr) return "function";
  for (const Value& item : *items) {
    text += (&item != items->data() ? ", " : "") + to_text(item, as_code);
    check_text_length(text.size());
  }
  return fmt::format("{}({})", value.items() != nullptr ? "list" : "dict", text);
}

bool truth(Evaluator& evaluator, Value& value) {
  if (value.array() != nullptr && value.array()->rank() > 0) value = ops::any(*value.array());
  evaluator.force(value);
  if (value.number() != nullptr) return value.number()->as<bool>();
  if (value.text() != nullptr) return !value.text()->empty();
  return contents(value) != nullptr ? !contents(value)->empty() : !value.is_nothing();
}

bool is_same(const Value& a, const Value& b) {
  if (a.number() != nullptr && b.number() != nullptr) {
    return is_float(a.number()->type()) || is_float(b.number()->type())
               ? a.number()->as<double>() == b.number()->as<double>()
               : a.number()->as<int64_t>() == b.number()->as<int64_t>();
  }
  if (is_numeric(a) && is_numeric(b)) {
    const Array x = held_numbers(a);
    const Array y = held_numbers(b);
    return x.shape() == y.shape() && ops::all(ops::equal(x, y)).item().as<bool>();
  }
  if (a.text() != nullptr && b.text() != nullptr) return *a.text() == *b.text();
  if (a.items() != nullptr && b.items() != nullptr)
    return std::ranges::equal(*a.items(), *b.items(), is_same);
  if (a.object<Dict>() != nullptr && b.object<Dict>() != nullptr) {
    const auto is_in_both = [&](const Value& pair) {
      const Value* other = b.object<Dict>()->find(pair.items()->front());
      return other != nullptr && is_same(pair.items()->back(), *other);
    };
    return contents(a)->size() == contents(b)->size() && std::ranges::all_of(*contents(a), is_in_both);
  }
  return a.is_nothing() ? b.is_nothing()
                        : a.object<Object>() != nullptr && a.object<Object>() == b.object<Object>();
}

void wrong_value(const Call& call, const Value& value, std::string_view wanted) {
  const std::string& name = call.builtin.name;
  fail(ErrorKind::Type, "{} needs {}, but got {}", name.starts_with('(') ? "this" : fmt::format("`{}`", name),
       wanted, describe(value));
}

Array as_array(const Call& call, const Value& value) {
  if (is_numeric(value)) return held_numbers(value);
  if (value.items() == nullptr) wrong_value(call, value, "a number or an array");
  if (value.items()->empty()) return Array(Dense::allocate(DType::F64, {0}));
  std::vector<Array> rows;
  for (const Value& item : *value.items()) rows.push_back(as_array(call, item));
  return ops::stack(rows);
}

Array as_floats(const Call& call, const Value& value) {
  return ops::astype(as_array(call, value), DType::F64);
}

Scalar as_number(const Call& call, const Value& value) {
  if (value.number() != nullptr) return *value.number();
  if (value.array() == nullptr || value.array()->size() != 1) wrong_value(call, value, "a number");
  return value.array()->item();
}

int64_t as_integer(const Call& call, const Value& value) {
  const Scalar number = as_number(call, value);
  const auto real = number.as<double>();
  if (is_float(number.type()) && (real != std::trunc(real) || std::abs(real) >= 0x1p63))
    wrong_value(call, number, "an integer");
  return number.as<int64_t>();
}

int as_axis(const Call& call, const Value& value) {
  const int64_t axis = as_integer(call, value);
  if (axis != static_cast<int>(axis)) wrong_value(call, value, "an axis");
  return static_cast<int>(axis);
}

const std::string& as_text(const Call& call, const Value& value) {
  if (value.text() == nullptr) wrong_value(call, value, "a string");
  return *value.text();
}

const std::vector<Value>& as_list(const Call& call, const Value& value) {
  if (value.items() == nullptr) wrong_value(call, value, "a list");
  return *value.items();
}

std::vector<Value> as_sequence(const Call& call, const Value& value) {
  if (contents(value) != nullptr) return *contents(value);
  const Array* x = value.array();
  if (x == nullptr || x->rank() == 0) wrong_value(call, value, "a list or an array");
  if (x->shape()[0] > kMaxItems) fail(ErrorKind::Limit, "a list holds at most {} items", kMaxItems);
  if (x->rank() == 1) x->elements();
  std::vector<Value> rows;
  rows.reserve(x->shape()[0]);
  for (int64_t i = 0; i < x->shape()[0]; ++i) rows.emplace_back(ops::index(*x, std::array<ops::Index, 1>{i}));
  return rows;
}

Shape as_integers(const Call& call, const Value& value) {
  if (value.items() == nullptr && (value.array() == nullptr || value.array()->rank() == 0))
    return {as_integer(call, value)};
  Shape integers;
  for (const Value& item : as_sequence(call, value)) integers.push_back(as_integer(call, item));
  return integers;
}

bool as_flag(const Call& call, const Value& value) {
  return !value.is_nothing() && as_number(call, value).as<bool>();
}

ops::OptionalAxes as_axes(const Call& call, const Value& value) {
  if (value.is_nothing()) return std::nullopt;
  Axes axes;
  for (const int64_t axis : as_integers(call, value)) axes.push_back(as_axis(call, Scalar(axis)));
  return axes;
}

std::optional<DType> as_type(const Call& call, const Value& value) {
  if (value.is_nothing()) return std::nullopt;
  const std::string& name = as_text(call, value);
  if (name == "bool") return DType::Bool;
  if (name.starts_with("int")) return DType::I64;
  if (name.starts_with("float")) return DType::F64;
  throw Error(ErrorKind::Type, fmt::format("unknown type `{:.40}`", name),
              "the types are bool, int and float");
}

Array with_type(const Call& call, const Array& x, const Value& type) {
  return ops::astype(x, as_type(call, type).value_or(x.type()));
}

}  // namespace tempe::lang::physl
