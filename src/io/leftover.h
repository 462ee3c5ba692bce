#pragma once

#include <filesystem>

/// Files, and folders of files, that must not outlast their use. One that is marked is removed if SIGTERM,
/// SIGHUP or SIGINT ends the process. A program that handles or ignores those signals is left to do so.
namespace tempe::io {

/// It need not exist yet. Gives the absolute path, since the working folder may change.
std::filesystem::path mark_leftover(const std::filesystem::path& path);

/// Removes it, and its mark. Does nothing to a path that this process has not marked.
void remove_leftover(const std::filesystem::path& marked);

}  // namespace tempe::io
