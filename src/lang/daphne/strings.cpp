#include "lang/daphne/strings.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "lang/daphne/format.h"
#include "lang/daphne/operands.h"
#include "lang/text_limit.h"
#include "ops/indexing.h"

namespace tempe::lang::daphne {
namespace {

/// Numbers strings by first appearance, in a table with open addressing.
class Interner {
 public:
  int64_t code_of(std::string_view word) {
    const size_t hash = std::hash<std::string_view>()(word);
    Entry* entry = &find(hash, word);
    if (entry->code >= 0) return entry->code;
    words->emplace_back(word);
    *entry = {hash, std::ssize(*words) - 1};
    if (2 * words->size() > table_.size()) {
      for (const Entry& old : std::exchange(table_, std::vector<Entry>(2 * table_.size()))) {
        if (old.code >= 0) find(old.hash, (*words)[old.code]) = old;
      }
    }
    return std::ssize(*words) - 1;
  }

  std::shared_ptr<Strings::Words> words = std::make_shared<Strings::Words>();

 private:
  struct Entry {
    size_t hash = 0;
    int64_t code = -1;
  };

  Entry& find(size_t hash, std::string_view word) {
    for (size_t place = hash;; ++place) {
      Entry& entry = table_[place & (table_.size() - 1)];
      if (entry.code < 0 || (entry.hash == hash && (*words)[entry.code] == word)) return entry;
    }
  }

  std::vector<Entry> table_ = std::vector<Entry>(4);
};

template <class F>
Array codes_by(const Shape& shape, const F& code_of) {
  Dense codes = Dense::allocate(DType::I64, shape);
  const int64_t count = codes.size();
  for (int64_t i = 0; i < count; ++i) {
    if (i % 4096 == 0) check_interrupt();
    codes.as<int64_t>()[i] = code_of(i);
  }
  return Array(std::move(codes));
}

template <class T>
std::optional<Scalar> parse_as(std::string_view text) {
  return parse_all<T>(text);
}

}  // namespace

Strings make_strings(const Shape& shape, const std::function<std::string_view(int64_t)>& cell) {
  Interner interner;
  Array codes = codes_by(shape, [&](int64_t i) { return interner.code_of(cell(i)); });
  return {std::move(codes), interner.words};
}

Strings to_strings(Evaluator& evaluator, Value& value) {
  if (const auto* strings = value.object<Strings>()) return *strings;
  if (value.text() != nullptr)
    return make_strings({}, [&](int64_t) { return std::string_view(*value.text()); });
  if (!is_numeric(value)) fail(ErrorKind::Type, "cannot make strings of {}", describe(value));
  evaluator.force(value);
  const Dense numbers = to_array(value, type_of(value)).row_major();
  std::string text;
  return make_strings(numbers.shape, [&](int64_t i) -> std::string_view {
    return text = number_to_string(Scalar::load(numbers.type, numbers.data + i * size_of(numbers.type)));
  });
}

Strings compacted(const Strings& strings) {
  const Dense old = strings.codes.row_major();
  const auto word = [&](int64_t i) -> std::string_view { return (*strings.words)[old.as<int64_t>()[i]]; };
  if (std::ssize(*strings.words) >= old.size()) return make_strings(old.shape, word);
  Interner interner;
  std::vector<int64_t> known(strings.words->size(), -1);
  Array codes = codes_by(old.shape, [&](int64_t i) {
    int64_t& code = known[old.as<int64_t>()[i]];
    if (code < 0) code = interner.code_of(word(i));
    return code;
  });
  return {std::move(codes), interner.words};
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

Array parse_numbers(const Strings& strings, DType type) {
  const Strings used = compacted(strings);
  const Strings::Words& words = *used.words;
  Dense numbers = Dense::allocate(type, {std::ssize(words)});
  for (size_t i = 0; i < words.size(); ++i) {
    check_interrupt();
    convert(parse_number(words[i]), {type}).number()->store(numbers.data + i * size_of(type));
  }
  return ops::take(Array(std::move(numbers)), used.codes, 0);
}

std::string joined(std::string left, std::string_view right) {
  check_text_length(left.size() + right.size());
  return std::move(left.append(right));
}

}  // namespace tempe::lang::daphne
