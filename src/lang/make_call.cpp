#include "lang/make_call.h"

#include <algorithm>

#include "base/error.h"

namespace tempe::lang {

Expr make_call(std::string name, std::vector<Expr> operands, Location location) {
  int height = 0;
  for (const Expr& operand : operands) height = std::max(height, operand.height + 1);
  if (height > kMaxHeight) {
    throw Error(ErrorKind::Limit, fmt::format("this expression chains more than {} operations", kMaxHeight),
                "split it into several statements", location);
  }
  return {.kind = Expr::Kind::Call,
          .location = std::move(location),
          .name = std::move(name),
          .operands = std::move(operands),
          .height = height};
}

}  // namespace tempe::lang
