#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>

namespace tempe {

/// Whether `check` holds in a forked child, which then exits normally. A child that hangs is ended by an
/// alarm, and one that throws by `noexcept`: it would otherwise go on with the remaining tests.
inline bool holds_in_child(const std::function<bool()>& check) noexcept {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace tempe
