#include "lang/prepare.h"

namespace tempe::lang {

void prepare(Program& program) {
  resolve(program);
  const auto analyse = [](Function& function) {
    lift_invariants(function);  // Before mark_last_uses, which forgets the slots of unread targets.
    mark_last_uses(function);
  };
  analyse(program.main);
  for_each_statement(program.main.body, [&](Statement& statement) {
    if (statement.function) analyse(*statement.function);
  });
}

}  // namespace tempe::lang
