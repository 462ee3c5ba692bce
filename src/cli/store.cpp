#include "store.h"

#include "array/write.h"
#include "base/error.h"
#include "lang/console.h"
#include "lang/diagnostic.h"
#include "ops/frame_files.h"
#include "store/store.h"

namespace tempe::cli {
namespace {

using lang::console::write_output;

void check(stores::Store& w) {
  int64_t faults = 0;
  const int64_t pages = w.check([&](const std::string& message) {
    ++faults;
    write_output(message + "\n");
  });
  if (faults > 0) fail(ErrorKind::File, "{} has {}", w.name(), lang::count_of(faults, "damaged page"));
  write_output(fmt::format("ok: version {}, {} checked\n", w.version(), lang::count_of(pages, "page")));
}

void export_to(stores::Store& w, const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::equivalent(path, w.name(), ignored))
    fail(ErrorKind::File, "cannot export {} onto itself", w.name());
  if (!ops::is_table_file(path)) return write_array(w.array(), path);
  const bool is_text = path.extension() == ".csv" || path.extension() == ".tsv";
  ops::write_frame(w.table(/*spreads=*/is_text), path);
}

}  // namespace

bool is_about_store(Command command) {
  return command == Command::StoreInfo || command == Command::StoreCheck || command == Command::StoreExport;
}

void run_store_command(const Options& options) {
  const std::shared_ptr<stores::Store> w = stores::Store::open(options.program, stores::Store::Mode::Read);
  if (options.command == Command::StoreInfo) write_output(w->describe());
  if (options.command == Command::StoreCheck) check(*w);
  if (options.command == Command::StoreExport) export_to(*w, options.output);
}

}  // namespace tempe::cli
