#pragma once

#include "options.h"

namespace tempe::cli {

bool is_about_store(Command command);

/// `tempe store info`, `check` or `export`.
void run_store_command(const Options& options);

}  // namespace tempe::cli
