#include "ops/in_memory/array_form.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/stack.h"
#include "base/text.h"
#include "io/csv/moment.h"
#include "ops/elementwise.h"
#include "ops/reductions.h"

namespace tempe::ops::in_memory {
namespace {

using Mask = std::optional<Array>;
using Found = std::optional<Cells>;

constexpr ColumnType kBool = ColumnType::number(DType::Bool);
constexpr ColumnType kDouble = ColumnType::number(DType::F64);
/// A formula of more operands takes longer to compile than the engine takes to run it.
constexpr int kMostOperands = 100;

Mask either(const Mask& a, const Mask& b) { return a && b ? *a | *b : (a ? a : b); }
Array is_missing(const Cells& x) { return x.missing.value_or(Array(Scalar(false))); }
bool is_number(ColumnType type) { return type.kind == ColumnKind::Number && type != kBool; }
bool is_whole(ColumnType type) { return is_number(type) && is_integer(type.element); }
bool is_real(ColumnType type) { return is_number(type) && is_float(type.element); }

Found literal(const Cell& value) {
  const auto of = [](Scalar number) {
    return Cells{ColumnType::number(number.type()), Array(number), std::nullopt, true};
  };
  if (const auto* truth = std::get_if<bool>(&value)) return of(*truth);
  if (const auto* real = std::get_if<double>(&value)) return of(*real);
  const auto* whole = std::get_if<int64_t>(&value);
  if (whole == nullptr || *whole == std::numeric_limits<int64_t>::min() ||
      *whole == std::numeric_limits<int32_t>::min())
    return std::nullopt;
  return std::in_range<int32_t>(*whole) ? of(static_cast<int32_t>(*whole)) : of(*whole);
}

/// Casts both to the type in which the engine would combine them, if that is a simple matter.
bool unify(Cells& a, Cells& b) {
  const auto yields = [](const Cells& x, const Cells& other) {
    if (is_real(x.type) || is_real(other.type)) return other.type == kDouble || !is_real(x.type);
    return x.is_literal && !other.is_literal &&
           Operand(x.values.item().as<int64_t>()).fits(other.type.element);
  };
  if (a.type.has_offsets()) return false;
  if (a.type == b.type) return true;
  if (!is_number(a.type) || !is_number(b.type)) return false;
  if (yields(a, b)) {
    a.type = b.type;
  } else if (yields(b, a)) {
    b.type = a.type;
  } else if (is_signed(a.type.element) && is_signed(b.type.element)) {
    a.type = b.type = ColumnType::number(promote(a.type.element, b.type.element));
  } else {
    return false;
  }
  for (Cells* x : {&a, &b}) x->values = astype(x->values, x->type.element);
  return true;
}

Found compare(std::string_view name, Cells a, Cells b) {
  if (!unify(a, b)) return std::nullopt;
  if (name == ">" || name == "<=") std::swap(a, b);
  Array test = name == "==" || name == "!=" ? equal(a.values, b.values) : is_below(a.values, b.values);
  if (is_one_of(name, "== !=") && is_real(a.type)) test = test | (isnan(a.values) & isnan(b.values));
  return Cells{kBool, is_one_of(name, "!= <= >=") ? !test : test, either(a.missing, b.missing)};
}

/// A missing operand does not matter if the other decides.
Found connect(bool is_or, const Cells& a, const Cells& b) {
  if (a.type != kBool || b.type != kBool) return std::nullopt;
  const auto decides = [&](const Cells& x) {
    return is_true({kBool, is_or ? x.values : !x.values, x.missing});
  };
  const Array decided = decides(a) | decides(b);
  const Mask missing = either(a.missing, b.missing);
  return Cells{kBool, is_or ? decided : !decided, missing ? Mask(*missing & !decided) : std::nullopt};
}

Found choose(const Array& first, Cells a, Cells b) {
  if (!unify(a, b)) return std::nullopt;
  const Mask missing =
      a.missing || b.missing ? Mask(where(first, is_missing(a), is_missing(b))) : std::nullopt;
  return Cells{a.type, where(first, a.values, b.values), missing};
}

Found extreme(bool is_least, Cells a, Cells b) {
  if (!unify(a, b)) return std::nullopt;
  const Array second = is_least ? is_below(b.values, a.values) : is_below(a.values, b.values);
  return Cells{a.type, where(second, b.values, a.values), either(a.missing, b.missing)};
}

/// By a positive number alone.
Found divide_wholly(bool gives_rest, const Cells& a, const Cells& b) {
  if (!b.is_literal || b.values.item().as<double>() <= 0 || is_unsigned(a.type.element)) return std::nullopt;
  if (is_whole(a.type))
    return Cells{a.type, (gives_rest ? remainder : floor_divide)(a.values, b.values), a.missing};
  const Array rest = fmod(a.values, b.values);
  const Array wraps = rest < 0;
  const Array quotient = round_half_away((a.values - rest) / b.values) - astype(wraps, a.type.element);
  return Cells{a.type, gives_rest ? where(wraps, rest + b.values, rest) : quotient, a.missing};
}

Found round_to_digits(const Cells& x, const Cells& digits) {
  if (x.type != kDouble || !digits.is_literal || !is_whole(digits.type)) return std::nullopt;
  const auto count = digits.values.item().as<double>();
  if (count < 0 || count > 15) return std::nullopt;
  const double scale = std::pow(10.0, count);
  const auto away = [&](const Array& y) {
    const Array rounded = round_half_away(y * scale) / scale;
    return where(isfinite(rounded), rounded, y);
  };
  const Array is_half = equal(fmod(abs(x.values) * (10 * scale), 10), 5);
  return Cells{kDouble, where(is_half, away(x.values / 2) * 2, away(x.values)), x.missing};
}

/// As Python's dates and times arrive: a cast of their text in ISO's form.
Found time_literal(const Expression& value, ColumnType type) {
  const auto* const text = std::get_if<std::string>(&value.value());
  const std::optional<int32_t> day =
      text != nullptr ? io::csv::parse_iso_date(text->substr(0, 10)) : std::nullopt;
  if (!day) return std::nullopt;
  if (type == ColumnType::date())
    return text->size() == 10 ? Found({type, Array(Scalar(*day))}) : std::nullopt;
  if (text->size() < 19 || (*text)[16] != ':' ||
      text->find_first_not_of("0123456789-+:.T") != std::string::npos)
    return std::nullopt;
  const auto moment = io::csv::parse_moment(*text, io::csv::DateOrder::DayFirst);
  if (!moment || moment->has_zone != (type == ColumnType::timestamp_utc()) || moment->nanos % 1000 != 0)
    return std::nullopt;
  return Cells{type, Array(Scalar((moment->seconds * 1'000'000) + (moment->nanos / 1000)))};
}

template <class Test>
Cells test_strings(const Column& column, const Test& test) {
  Column result = Column::allocate(kBool, column.rows);
  parallel_runs(column.rows, 4, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) result.values.as<bool>()[row] = test(column.string(row));
  });
  result.missing = column.missing;
  return cells_of(result);
}

Found test_strings(std::string_view name, const Column& column, std::span<const Expression> others) {
  using Text = std::string_view;
  std::set<Text> texts;
  for (const Expression& other : others) {
    const auto* const text = std::get_if<std::string>(&other.value());
    if (text == nullptr) return std::nullopt;
    texts.insert(*text);
  }
  if (name == "is_in") return test_strings(column, [&](Text cell) { return texts.contains(cell); });
  const Text text = *texts.begin();
  if (name == "contains")
    return test_strings(column, [&](Text cell) { return cell.find(text) != Text::npos; });
  if (name == "starts_with") return test_strings(column, [&](Text cell) { return cell.starts_with(text); });
  if (name == "ends_with") return test_strings(column, [&](Text cell) { return cell.ends_with(text); });
  return test_strings(column, [&, wanted = name == "=="](Text cell) { return (cell == text) == wanted; });
}

class Translator {
 public:
  using Read = std::function<const Column&(int)>;

  Translator(const Schema& schema, Read read) : schema_(schema), read_(std::move(read)) {}

  Found translate(const Expression& value) {
    if (value.kind() == Expression::Kind::Literal) return literal(value.value());
    if (value.kind() == Expression::Kind::Column) return cells_of(column(value));
    const std::string& name = value.name();
    const std::span arguments(value.arguments());
    operands_ += std::ssize(arguments);
    if (operands_ > kMostOperands) return std::nullopt;
    if (is_column(arguments[0]) && column(arguments[0]).type == ColumnType::string() &&
        is_one_of(name, "== != is_in contains starts_with ends_with"))
      return test_strings(name, column(arguments[0]), arguments.subspan(1));

    const std::string cast = name == "cast" ? std::get<std::string>(arguments[1].value()) : "";
    if (is_one_of(cast, "date timestamp timestamp_utc"))
      return time_literal(arguments[0], parse_column_type(cast));
    std::vector<Cells> x;
    for (const Expression& argument : cast == "float64" ? arguments.first(1) : arguments) {
      Found cells = with_ample_stack([&] { return translate(argument); });
      if (!cells) return std::nullopt;
      x.push_back(*std::move(cells));
    }
    // There the engine checks that no integer loses digits.
    if (is_one_of(name, "== != coalesce") && x.size() > 1 && is_whole(x[0].type) != is_whole(x[1].type) &&
        (name == "coalesce" ? is_whole(x[0].type) : std::ranges::all_of(arguments, is_column)))
      return std::nullopt;
    return apply(name, x);
  }

  /// Whether any integer may have left the range of its type. It computes those that could.
  bool overflows() const { return overflow_ && any(*overflow_).item().as<bool>(); }

 private:
  static bool is_column(const Expression& value) { return value.kind() == Expression::Kind::Column; }

  const Column& column(const Expression& value) const { return read_(find_column(schema_, value.name())); }

  Found apply(std::string_view name, std::span<const Cells> x) {
    if (name == "is_missing") return Cells{kBool, is_missing(x[0])};
    if (is_one_of(name, "== != < <= > >=")) return compare(name, x[0], x[1]);
    if (is_one_of(name, "+ - * / // %")) return calculate(name, x[0], x[1]);
    if (is_one_of(name, "minimum maximum")) return extreme(name == "minimum", x[0], x[1]);
    if (name == "where") return x[0].type == kBool ? choose(is_true(x[0]), x[1], x[2]) : std::nullopt;
    if (name == "not") return x[0].type == kBool ? Found({kBool, !x[0].values, x[0].missing}) : std::nullopt;
    if (name == "coalesce") return x.size() == 2 ? choose(!is_missing(x[0]), x[0], x[1]) : std::nullopt;
    if (name == "round") return round_to_digits(x[0], x[1]);
    if (name == "is_in") return is_in(x[0], x.subspan(1));
    if (is_one_of(name, "and or")) {
      Found all = x[0];
      for (const Cells& next : x.subspan(1)) all = all ? connect(name == "or", *all, next) : all;
      return all;
    }
    return x.size() == 1 && is_number(x[0].type) && !x[0].is_literal ? apply(name, x[0]) : std::nullopt;
  }

  Found apply(std::string_view name, const Cells& x) {
    if (name == "cast") return Cells{kDouble, astype(x.values, DType::F64), x.missing};
    if (name == "sqrt") return Cells{kDouble, sqrt(astype(x.values, DType::F64)), x.missing};
    if (is_real(x.type) && name == "floor") return Cells{x.type, floor(x.values), x.missing};
    if (is_real(x.type) && name == "ceil") return Cells{x.type, ceil(x.values), x.missing};
    if (!is_one_of(name, "abs negative") || is_unsigned(x.type.element)) return std::nullopt;
    const auto change = name == "abs" ? abs : negative;
    return checked({x.type, change(x.values), x.missing}, change(astype(x.values, DType::F64)));
  }

  static Found is_in(const Cells& x, std::span<const Cells> candidates) {
    Found found = Cells{kBool, Array(Scalar(false))};
    for (const Cells& candidate : candidates) {
      if (candidate.type != candidates[0].type || !candidate.is_literal) return std::nullopt;
      const Found same = compare("==", x, candidate);
      if (!same) return std::nullopt;
      found = Cells{kBool, found->values | same->values, x.missing};
    }
    return found;
  }

  Found calculate(std::string_view name, Cells a, Cells b) {
    if (!is_number(a.type) || !unify(a, b)) return std::nullopt;
    const Mask missing = either(a.missing, b.missing);
    const auto real = [](const Cells& x) { return astype(x.values, DType::F64); };
    if (name == "/")
      return is_real(a.type) ? Cells{a.type, a.values / b.values, missing}
                             : Cells{kDouble, real(a) / real(b), missing};
    if (is_one_of(name, "// %")) return divide_wholly(name == "%", a, b);
    const auto operation = name == "+" ? add : (name == "-" ? subtract : multiply);
    const Array nearly = operation(real(a), real(b));
    const bool may_borrow = name == "-" && is_unsigned(a.type.element);  // Floats could round that to 0.
    return checked({a.type, operation(a.values, b.values), missing},
                   may_borrow ? where(a.values < b.values, -1, nearly) : nearly);
  }

  /// `nearly` is the same result from float64. Near the ends of 64 bits, that cannot tell.
  Cells checked(Cells result, const Array& nearly) {
    if (is_real(result.type)) return result;
    const DType type = result.type.element;
    const double end =
        std::ldexp(1 - 0x1p-40, static_cast<int>(8 * size_of(type)) - (is_signed(type) ? 1 : 0));
    const Array is_out = (nearly > end) | (nearly < (is_signed(type) ? -end : 0.0));
    overflow_ = either(overflow_, is_true({kBool, is_out, result.missing}));
    return result;
  }

  const Schema& schema_;
  Read read_;
  int64_t operands_ = 0;
  Mask overflow_;
};

}  // namespace

std::optional<Cells> array_form(const Expression& formula, const Schema& schema,
                                const std::function<const Column&(int)>& read) {
  Translator translator(schema, read);
  const Found found = translator.translate(formula);
  return found && !translator.overflows() ? found : std::nullopt;
}

}  // namespace tempe::ops::in_memory
