#include "lang/daphne/arguments.h"

#include <algorithm>
#include <cctype>

#include "lang/daphne/builtins.h"
#include "lang/daphne/lexer.h"
#include "lang/diagnostic.h"

namespace tempe::lang::daphne {
namespace {

bool is_letter(unsigned char c) { return std::isalpha(c) != 0 || c == '_' || c >= 0x80; }
bool is_letter_or_digit(unsigned char c) { return is_letter(c) || std::isdigit(c) != 0; }

std::optional<Value> literal(std::string_view text) {
  const auto source = std::make_shared<const Source>("", std::string(text));
  std::vector<Token> tokens;
  try {
    tokens = tokenize(source);
  } catch (const Error&) {
    return std::nullopt;
  }
  const size_t signs = tokens[0].is("-") ? 1 : 0;
  const Token& token = tokens[signs];
  if (token.kind != Token::Kind::Literal || token.text.size() + signs != text.size()) return std::nullopt;
  if (signs == 0) return token.literal;
  if (token.literal.number() == nullptr) return std::nullopt;
  return negate(token.literal);
}

bool has_extension(std::string_view text) {
  const size_t dot = text.rfind('.');
  if (dot == std::string_view::npos) return false;
  const std::string_view extension = text.substr(dot + 1);
  // Two letters, so that a mistyped number such as `1.e5` is no file.
  return extension.size() >= 2 && is_letter(extension[0]) && is_letter(extension[1]) &&
         std::ranges::all_of(extension, is_letter_or_digit);
}

bool is_word_or_path(std::string_view text) {
  const bool starts_well = text.empty() || is_letter(text[0]) || text.starts_with('/') ||
                           text.starts_with("./") || text.starts_with("../");
  return starts_well && std::ranges::all_of(text, [](char c) {
           return is_letter_or_digit(c) || std::string_view(" -./").find(c) != std::string_view::npos;
         });
}

}  // namespace

void ScriptArguments::add(std::string_view assignment) {
  const size_t equals = assignment.find('=');
  const std::string name(assignment.substr(0, equals));
  if (equals == std::string_view::npos || name.empty() || !std::ranges::all_of(name, is_letter_or_digit)) {
    throw Error(ErrorKind::Syntax,
                fmt::format("the script argument `{}` is not of the form name=value", assignment),
                "a script's $data is given as in data=table.csv, with no spaces");
  }
  const std::string_view text = assignment.substr(equals + 1);
  std::optional<Value> value = literal(text);
  if (!value && (has_extension(text) || is_word_or_path(text))) value = Value(std::string(text));
  if (!value) {
    throw Error(ErrorKind::Syntax,
                fmt::format("the script argument `{}` is `{}`, which is not one literal", name, text),
                fmt::format("to pass it as a string, write '{}=\"{}\"'", name, text));
  }
  add(name, *value);
}

void ScriptArguments::add(const std::string& name, Value value) {
  if (!given_.emplace(name, std::move(value)).second)
    fail(ErrorKind::Name, "the script argument `{}` is given twice", name);
}

std::optional<Value> ScriptArguments::use(const std::string& name) {
  used_.push_back(name);
  const auto found = given_.find(name);
  return found != given_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::string> ScriptArguments::warnings() const {
  std::vector<std::string> lines;
  for (const auto& [name, value] : given_) {
    if (std::ranges::count(used_, name) > 0) continue;
    const std::string help = did_you_mean(name, used_);
    lines.push_back(
        fmt::format("warning: the script has no argument `{}`{}{}\n", name, help.empty() ? "" : "; ", help));
  }
  return lines;
}

}  // namespace tempe::lang::daphne
