#pragma once

#include <chrono>

/// `malloc` gives each thread an arena, and `malloc_trim` leaves the free end of all but the first. Each
/// would keep up to 64 MB of its largest job for good, and only a thread that uses an arena can reach that
/// memory.
namespace tempe {

/// Returns `malloc`'s free pages to the system, if that is due: after ten seconds, or up to a minute if the
/// last time was slow. Those at the ends of arenas follow with `finish_trim`.
bool trim_malloc(std::chrono::steady_clock::time_point now);

/// Does this thread's share of the last `trim_malloc`. It costs next to nothing once that is done.
void finish_trim();

}  // namespace tempe
