#include <charconv>

#include "lang/daphne/builtins.h"
#include "lang/daphne/format.h"
#include "lang/daphne/operands.h"
#include "ops/manipulation.h"

namespace tempe::lang::daphne {
namespace {

template <class T>
std::optional<Scalar> parse_as(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional<Scalar>(value)
                                                                  : std::nullopt;
}

Scalar parse_number(const std::string& text) {
  std::string_view digits = text;
  digits.remove_prefix(std::min(digits.find_first_not_of(" \t"), digits.size()));
  digits.remove_suffix(digits.size() - (digits.find_last_not_of(" \t") + 1));
  if (digits == "true" || digits == "false") return digits == "true";
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  for (const auto parse : {parse_as<int64_t>, parse_as<uint64_t>, parse_as<double>}) {
    if (const std::optional<Scalar> number = parse(digits)) return *number;
  }
  fail(ErrorKind::Value, "cannot convert the string {:?} to a number", text.substr(0, 60));
}

struct Cast {
  std::optional<bool> to_matrix;  ///< None keeps it as it is.
  std::optional<DType> element;
  bool to_string = false;

  Value operator()(const Call& call) const {
    Value& value = call[0];
    const bool as_matrix = to_matrix.value_or(is_matrix(value));
    if (is_matrix(value) && !as_matrix && value.array()->size() != 1) wrong_argument(call, 0, "a 1x1 matrix");
    if (to_string || (value.text() != nullptr && !element)) {
      if (as_matrix) fail(ErrorKind::Type, "string matrices are not supported");
      return value.text() != nullptr ? std::move(value) : Value(number_to_string(number(call, 0)));
    }
    if (value.text() != nullptr) value = parse_number(*value.text());

    const ValueType type = element ? ValueType{*element} : type_of(value);
    if (as_matrix != is_matrix(value)) {
      value = ops::reshape(to_array(value, type_of(value)), as_matrix ? Shape{1, 1} : Shape{});
    }
    return convert(std::move(value), type);
  }
};

}  // namespace

void add_casts(Language& language) {
  std::vector<std::string> values = value_type_names();
  values.emplace_back();
  for (const std::string data : {"", "scalar", "matrix"}) {
    for (const std::string& value : values) {
      if (data.empty() && value.empty()) continue;
      Cast cast{.to_string = value == "str"};
      if (!data.empty()) cast.to_matrix = data == "matrix";
      if (!value.empty() && !cast.to_string) cast.element = element_named(value);
      language.add("as." + TypeName{data, value}.text(), {"the operand of `{}`", cast});
    }
  }
}

}  // namespace tempe::lang::daphne
