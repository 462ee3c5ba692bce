#include "array/read.h"

#include "array/node.h"
#include "io/matrix_file.h"
#include "prim/box.h"

namespace tempe {

Array read_array(const std::filesystem::path& path) {
  const std::shared_ptr<const BlockSource> source = io::open_array(path);
  return record_read(source, whole_box(source->type().shape));
}

}  // namespace tempe
