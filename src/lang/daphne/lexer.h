#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/location.h"
#include "lang/value.h"

namespace tempe::lang::daphne {

struct Token {
  enum class Kind : uint8_t { Name, Symbol, Literal, End };  ///< Keywords are symbols.

  Kind kind = Kind::End;
  std::string_view text;  ///< Part of the source.
  uint32_t begin = 0;
  Value literal;
  size_t closer = 0;  ///< For `[`, the position of its `]` among the tokens; 0 if it has none.

  uint32_t end() const { return begin + static_cast<uint32_t>(text.size()); }
  bool is(std::string_view symbol) const { return kind == Kind::Symbol && text == symbol; }
};

/// The last token is an `End`, just after the one before it. Brackets are always tokens of their own, `[[`
/// too.
std::vector<Token> tokenize(const std::shared_ptr<const Source>& source);

}  // namespace tempe::lang::daphne
