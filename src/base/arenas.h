#pragma once

/// `malloc` gives each thread an arena, and `malloc_trim` leaves the free end of all but the first. Each
/// would keep up to 64 MB of its largest job for good, and only a thread that uses an arena can reach that
/// memory.
namespace tempe {

/// Returns `malloc`'s free pages to the system. Those at the ends of arenas follow with `finish_trim`.
void trim_malloc();

/// Does this thread's share of the last `trim_malloc`. It costs next to nothing once that is done.
void finish_trim();

}  // namespace tempe
