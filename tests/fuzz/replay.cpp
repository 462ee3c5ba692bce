// `tempe-replay --target=NAME FILE...` gives each file to a target, and prints its error. It needs no
// libFuzzer.
#include <fmt/format.h>

#include "io/file.h"
#include "lang/console.h"
#include "target.h"

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): that is a finding.
  const std::span arguments(words, count);
  const tempe::fuzz::Target& target = tempe::fuzz::set_up(arguments);
  for (const char* name : arguments.subspan(2)) {
    const tempe::io::InputFile file(name);
    const std::string message = tempe::fuzz::run(target, file.read(0, file.size()));
    tempe::lang::console::write_output(fmt::format("{}: {}", name, message.empty() ? "accepted\n" : message));
  }
  tempe::lang::console::flush_output();
}
