#include "io/ipc/records.h"

#include <lz4frame.h>
#include <zstd.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "data/arrow.h"
#include "io/utf8.h"

namespace tempe::io::ipc {
namespace {

/// Products of counts and widths cannot overflow.
constexpr int64_t kMostValues = int64_t{1} << 40;

bool is_list(TypeId id) { return id == TypeId::List || id == TypeId::LargeList; }

template <class T>
T value_at(const Dense& bytes, int64_t i) {
  T value;
  std::memcpy(&value, bytes.data + (i * sizeof value), sizeof value);
  return value;
}

/// A layout as Arrow's C interface describes it.
class Described {
 public:
  explicit Described(const Layout& layout) : field{layout.format.c_str(), layout.name.c_str()} {
    if (layout.children.empty()) return;
    child_ = {layout.children[0].format.c_str()};
    field.n_children = 1;
    field.children = &pointer_;
  }
  Described(const Described&) = delete;
  Described& operator=(const Described&) = delete;
  ~Described() = default;

  ArrowSchema field;

 private:
  ArrowSchema child_{};
  ArrowSchema* pointer_ = &child_;
};

/// Some rows of an array, checked so that `import_column` stays within what was read. The pointers are set
/// back to where the whole buffers would start.
class Loaded {
 public:
  Loaded(RecordsReader& reader, const Layout& layout, RecordsHead::Start start, int64_t first, int64_t count)
      : reader_(reader), start_(start), first_(first), end_(first + count) {
    const Pair node = reader.head().nodes[start.node];
    require(first >= 0 && count >= 0 && end_ <= node.first);
    array = {count, node.second, first};
    if (layout.id == TypeId::Null || count == 0) return;
    buffers_.resize(start.end - start.buffer);
    array.buffers = buffers_.data();
    if (node.second != 0) load(0, first / 8, ceil_div(end_, 8));

    if (layout.id == TypeId::Bool) {
      load(1, first / 8, ceil_div(end_, 8));
    } else if (layout.id == TypeId::FixedList) {
      require(end_ <= kMostValues / (layout.width + 1));
      load_child(layout, 1, first * layout.width, end_ * layout.width);
    } else if (layout.id == TypeId::Utf8View) {
      load_views();
    } else if (layout.id == TypeId::Utf8 || layout.id == TypeId::LargeUtf8 || is_list(layout.id)) {
      const auto [begin, end] = layout.width == 4 ? load_offsets<int32_t>() : load_offsets<int64_t>();
      if (is_list(layout.id))
        load_child(layout, 2, begin, end);
      else
        load(2, begin, end);
    } else {
      load(1, first * layout.width, end_ * layout.width);
    }
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() = default;

  /// Of plain numbers with none missing, without a copy.
  Dense values(DType type) const { return {memory_[0].buffer, memory_[0].data, type, {array.length}, {1}}; }

  ArrowArray array{};

 private:
  Dense load(size_t buffer, int64_t begin, int64_t end) {
    require(buffer < buffers_.size());
    const Dense& bytes = memory_.emplace_back(reader_.bytes(start_.buffer + buffer, begin, end));
    buffers_[buffer] = bytes.data - begin;
    return bytes;
  }

  template <class Offset>
  Pair load_offsets() {
    const Dense offsets = load(1, first_ * sizeof(Offset), (end_ + 1) * sizeof(Offset));
    bool rises = value_at<Offset>(offsets, 0) >= 0;
    for (int64_t i = 0; i < array.length; ++i)
      rises &= value_at<Offset>(offsets, i) <= value_at<Offset>(offsets, i + 1);
    require(rises);
    return {value_at<Offset>(offsets, 0), value_at<Offset>(offsets, array.length)};
  }

  void load_views() {
    const Dense views = load(1, first_ * int64_t{sizeof(ArrowView)}, end_ * int64_t{sizeof(ArrowView)});
    const auto* const valid = static_cast<const uint8_t*>(buffers_[0]);
    std::vector<Pair> ranges(buffers_.size() - 2, {std::numeric_limits<int64_t>::max(), 0});
    for (int64_t row = first_; row < end_; ++row) {
      const auto view = value_at<ArrowView>(views, row - first_);
      if (valid != nullptr && ((valid[row / 8] >> (row % 8)) & 1) == 0) continue;
      require(view.length >= 0);
      if (view.length <= ArrowView::kMostInline) continue;
      require(view.buffer >= 0 && view.buffer < std::ssize(ranges));
      auto& [begin, end] = ranges[view.buffer];
      begin = std::min<int64_t>(begin, view.offset);
      end = std::max(end, int64_t{view.offset} + view.length);
    }
    for (size_t i = 0; i < ranges.size(); ++i) {
      if (ranges[i].first != std::numeric_limits<int64_t>::max())
        load(i + 2, ranges[i].first, ranges[i].second);
    }
  }

  void load_child(const Layout& layout, size_t own_buffers, int64_t begin, int64_t end) {
    const RecordsHead::Start start{start_.node + 1, start_.buffer + own_buffers, start_.end};
    child_ = std::make_unique<Loaded>(reader_, layout.children[0], start, begin, end - begin);
    child_->array.offset = 0;  // The parent's offsets say where its rows are.
    pointer_ = &child_->array;
    array.children = &pointer_;
  }

  RecordsReader& reader_;
  RecordsHead::Start start_;
  int64_t first_;
  int64_t end_;
  std::vector<Dense> memory_;
  std::vector<const void*> buffers_;
  std::unique_ptr<Loaded> child_;
  ArrowArray* pointer_ = nullptr;
};

void check_text(const Column& column) {
  const std::span offsets(column.offsets.as<const int64_t>(), column.rows + 1);
  const std::string_view text(column.values.as<char>(), offsets.back());
  if (is_ascii(text)) return;
  for (int64_t row = 0; row < column.rows; ++row)
    require(column.is_missing(row) || is_utf8(column.string(row)));
}

size_t own_buffers(TypeId id) {
  if (id == TypeId::Null) return 0;
  if (id == TypeId::FixedList) return 1;
  return id == TypeId::Utf8 || id == TypeId::LargeUtf8 ? 3 : 2;
}

}  // namespace

ColumnType Layout::type() const { return column_type(Described(*this).field); }

RecordsHead::RecordsHead(const TableReader& header, Pair body, std::span<const Layout> layouts)
    : rows(header.scalar<int64_t>(0)), nodes(header.structs<Pair>(1)), buffers(header.structs<Pair>(2)) {
  if (const auto compression = header.table(3)) codec = compression->scalar<int8_t>(0);
  for (auto& [offset, bytes] : buffers) {
    require(offset >= 0 && bytes >= 0 && bytes <= body.second - offset);
    offset += body.first;
  }
  require(rows >= 0 && rows <= kMostValues);
  for (const Pair& node : nodes) require(node.first >= 0 && node.first <= kMostValues);

  const std::vector<int64_t> extras = header.structs<int64_t>(4);
  auto extra = extras.begin();
  Start next;
  for (const Layout& layout : layouts) {
    require(next.node < nodes.size() && nodes[next.node].first == rows);
    next.end = next.buffer + own_buffers(layout.id) +
               (layout.children.empty() ? 0 : own_buffers(layout.children[0].id));
    if (layout.id == TypeId::Utf8View) {
      require(extra != extras.end() && *extra >= 0 && *extra <= std::ssize(buffers));
      next.end += *extra++;
    }
    starts.push_back(next);
    next = {next.node + 1 + layout.children.size(), next.end};
  }
  require(next.node <= nodes.size() && next.buffer <= buffers.size());
}

Column RecordsReader::read(const Layout& layout, size_t column, int64_t first, int64_t count) {
  const Loaded loaded(*this, layout, head_.starts[column], first, count);
  const bool is_as_stored = count > 0 && loaded.array.null_count == 0 && layout.format.size() == 1 &&
                            (layout.id == TypeId::Int || (layout.id == TypeId::Float && layout.width > 2));
  if (is_as_stored) return Column::of_numbers(loaded.values(layout.type().element));
  Column values = import_column(Described(layout).field, loaded.array);
  if (values.type.kind == ColumnKind::String) check_text(values);
  return values;
}

Dense RecordsReader::bytes(size_t buffer, int64_t begin, int64_t end) {
  const Pair stored = head_.buffers[buffer];
  require(begin >= 0 && begin <= end);
  if (head_.codec && end > 0) {
    auto& [once, whole] = unpacked_[buffer];
    once([&] { whole = unpack(stored); });
    require(end <= whole.size());
    return {whole.buffer, whole.data + begin, DType::U8, {end - begin}, {1}};
  }
  require(end <= stored.second);
  Dense part = Dense::allocate(DType::U8, {end - begin});
  if (begin < end) file_.read(stored.first + begin, end - begin, part.data);
  return part;
}

Dense RecordsReader::unpack(Pair buffer) const {
  require(buffer.second >= 8);
  int64_t size = 0;
  file_.read(buffer.first, 8, &size);
  Dense packed = Dense::allocate(DType::U8, {buffer.second - 8});
  file_.read(buffer.first + 8, packed.size(), packed.data);
  if (size == -1) return packed;
  // Neither codec can pack more tightly.
  require(size >= 0 && size / (*head_.codec == 0 ? 256 : 1 << 15) <= packed.size());
  Dense whole = Dense::allocate(DType::U8, {size});
  size_t written = size;
  if (*head_.codec == 0) {
    LZ4F_dctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) throw std::bad_alloc();
    size_t used = packed.size();
    const size_t rest = LZ4F_decompress(context, whole.data, &written, packed.data, &used, nullptr);
    LZ4F_freeDecompressionContext(context);
    require(rest == 0);
  } else {
    written = ZSTD_decompress(whole.data, size, packed.data, packed.size());
  }
  require(written == static_cast<size_t>(size));
  return whole;
}

}  // namespace tempe::io::ipc
