#include "array/read.h"

#include "array/node.h"
#include "array/primitives.h"
#include "io/matrix_file.h"
#include "prim/box.h"

namespace tempe {
namespace {

/// A complex source, as `prim::as_reals` shows an array.
class RealSource : public BlockSource {
 public:
  explicit RealSource(std::shared_ptr<const BlockSource> source) : source_(std::move(source)) {}

  ArrayType type() const override {
    ArrayType type = source_->type();
    type.type = real_type(type.type);
    type.shape.push_back(2);
    return type;
  }

  Dense read(std::span<const Range> ranges) const override {
    Dense reals = source_->read(ranges.first(ranges.size() - 1)).as_reals();
    reals.data += ranges.back().start * size_of(reals.type);
    reals.shape.back() = ranges.back().count;
    return reals;
  }

 private:
  std::shared_ptr<const BlockSource> source_;
};

Array whole(const std::shared_ptr<const BlockSource>& source) {
  return record_read(source, whole_box(source->type().shape));
}

}  // namespace

Array read_array(const std::filesystem::path& path) {
  const std::shared_ptr<const BlockSource> source = io::open_array(path);
  return is_complex(source->type().type) ? prim::as_complex(whole(std::make_shared<RealSource>(source)))
                                         : whole(source);
}

}  // namespace tempe
