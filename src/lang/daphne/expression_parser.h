#pragma once

#include <string>
#include <vector>

#include "lang/daphne/arguments.h"
#include "lang/daphne/token_stream.h"
#include "lang/daphne/types.h"
#include "lang/make_call.h"

namespace tempe::lang::daphne {

/// Parses the parts of the grammar that hold no statements.
class ExpressionParser {
 public:
  ExpressionParser(TokenStream& tokens, ScriptArguments& arguments)
      : tokens_(tokens), arguments_(arguments) {}

  Expr expression();

  /// `[rows, columns, ...]`: appends a position, a start and an end for each axis.
  void indices(std::vector<Expr>& operands);

  /// `f64`, `matrix` or `matrix<f64>`.
  TypeName type();

  std::string name(std::string_view what);

 private:
  Expr binary(int lowest);
  Expr unary();
  Expr indexed();
  Expr primary();
  Expr script_argument();
  Expr name_or_call();
  Expr cast();
  Expr matrix_literal();
  Expr frame_literal();
  Expr frame_by_rows(const Token& first);
  /// Empty if there is none.
  std::string kernel_hint();

  /// Nothing if the index or the extent ends here.
  Expr optional_index();

  TokenStream& tokens_;
  ScriptArguments& arguments_;
};

}  // namespace tempe::lang::daphne
