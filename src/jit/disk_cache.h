#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Object files under `$XDG_CACHE_HOME/tempe/kernels`, shared by the user's processes. Whatever goes wrong
/// with a file counts as a miss.
namespace tempe::jit {

/// The files that were used longest ago go once the folder takes more than this.
inline constexpr int64_t kDiskCacheBytes = int64_t{32} << 20;

/// 32 hexadecimal digits that stand for the key and this build of the library.
std::string entry_name(std::string_view key);

/// None unless the file is whole, and nobody but the user can have written it.
std::optional<std::string> read_entry(const std::string& name);

void write_entry(const std::string& name, std::string_view object);

}  // namespace tempe::jit
