#pragma once

#include <algorithm>
#include <string>

#include "lang/daphne/lexer.h"
#include "lang/diagnostic.h"
#include "lang/program.h"

namespace tempe::lang::daphne {

/// A parser's place among the tokens.
class TokenStream {
 public:
  explicit TokenStream(std::shared_ptr<const Source> source)
      : source_(std::move(source)), tokens_(tokenize(source_)) {}

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }

  /// How far ahead the `]` of the `[` at `ahead` is; 0 if there is none.
  size_t closer(size_t ahead) const { return peek(ahead).closer == 0 ? 0 : peek(ahead).closer - at_; }

  const Token& next() { return peek().kind == Token::Kind::End ? peek() : tokens_[at_++]; }

  bool take(std::string_view symbol) {
    if (!peek().is(symbol)) return false;
    ++at_;
    return true;
  }

  void require(std::string_view symbol) {
    if (take(symbol)) return;
    // What is missing belongs after the last token, which may be lines before the next one.
    const uint32_t end = at_ > 0 ? tokens_[at_ - 1].end() : 0;
    const bool on_same_line = source_->text.find('\n', end) >= peek().begin;
    throw Error(ErrorKind::Syntax, fmt::format("expected `{}`, but found {}", symbol, found()),
                peek().is("=") && symbol == ")" ? "`==` compares" : "",
                on_same_line ? location(peek()) : Location{source_, end, end, end});
  }

  const Token& require_name(std::string_view what) {
    if (peek().kind != Token::Kind::Name) expected(what);
    return next();
  }

  [[noreturn]] void expected(std::string_view what) const {
    fail_at(location(peek()), ErrorKind::Syntax, "expected {}, but found {}", what, found());
  }

  Location location(const Token& token) const { return {source_, token.begin, token.begin, token.end()}; }

  /// From `first` to the last token taken.
  Location span(const Token& first, const Token& caret) const {
    return {source_, first.begin, caret.begin, tokens_[at_ - 1].end()};
  }
  Location span(const Token& first) const { return span(first, first); }

  /// Runs `parse` one level of nesting deeper.
  template <class F>
  auto nested(const F& parse) {
    if (++depth_ > kMaxNesting) {
      fail_at(location(peek()), ErrorKind::Limit, "the program is nested more than {} deep", kMaxNesting);
    }
    auto result = parse();
    --depth_;
    return result;
  }

  bool is_top_level() const { return depth_ == 0; }

 private:
  std::string found() const {
    return peek().kind == Token::Kind::End ? "the end of the file" : fmt::format("`{:.40}`", peek().text);
  }

  std::shared_ptr<const Source> source_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace tempe::lang::daphne
