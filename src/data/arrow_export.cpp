#include <algorithm>

#include <array>
#include <cerrno>
#include <string>
#include <vector>

#include "data/arrow.h"
#include "data/ordered_scan.h"

namespace tempe {
namespace {

constexpr int64_t kNullable = 2;

/// What an exported `ArrowSchema` or `ArrowArray` points into.
template <class Node>
struct Owner {
  std::vector<Node> children;
  std::vector<Node*> pointers;
  std::string format;
  std::string name;
  std::vector<Dense> memory;
  std::vector<const void*> buffers;

  Owner() = default;
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() {
    // The consumer may have moved a child out.
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  static Node give(std::unique_ptr<Owner> owner, Node node) {
    for (Node& child : owner->children) owner->pointers.push_back(&child);
    node.n_children = std::ssize(owner->children);
    node.children = owner->pointers.data();
    node.release = [](Node* released) {
      delete static_cast<Owner*>(released->private_data);
      released->release = nullptr;
    };
    node.private_data = owner.release();
    return node;
  }
};

ArrowSchema export_field(std::string format, std::string name, const Schema& children) {
  auto owner = std::make_unique<Owner<ArrowSchema>>();
  owner->format = std::move(format);
  owner->name = std::move(name);
  for (const Field& field : children) {
    const Schema items = {{"item", ColumnType::number(field.type.element)}};
    owner->children.push_back(export_field(arrow_format(field.type), field.name,
                                           field.type.kind == ColumnKind::List ? items : Schema()));
  }
  const ArrowSchema schema{owner->format.c_str(), owner->name.c_str(), nullptr, kNullable};
  return Owner<ArrowSchema>::give(std::move(owner), schema);
}

Dense packed(const Dense& flags, bool set) {
  const int64_t count = flags.size();
  const Dense bits = Dense::allocate(DType::U8, {ceil_div(count, 8)});
  const auto* const from = flags.as<uint8_t>();
  for (int64_t first = 0; first < count; first += 8) {
    unsigned byte = 0;
    for (int64_t i = first; i < std::min(count, first + 8); ++i)
      byte |= ((from[i] != 0) == set ? 1U : 0U) << (i - first);
    bits.as<uint8_t>()[first / 8] = byte;
  }
  return bits;
}

ArrowArray export_column(const Column& column) {
  auto owner = std::make_unique<Owner<ArrowArray>>();
  ArrowArray array{column.rows};
  if (column.may_be_missing())
    array.null_count = std::count(column.missing.as<bool>(), column.missing.as<bool>() + column.rows, true);
  owner->memory.push_back(array.null_count > 0 ? packed(column.missing, false) : Dense());
  if (column.type.has_offsets()) owner->memory.push_back(column.offsets);
  if (column.type.kind == ColumnKind::List) {
    // Only the numbers of these rows, or packing booleans would take longer with each batch.
    const Column own = concatenate(column.type, std::array{column, column.slice(0, 0)});
    owner->memory.back() = own.offsets;
    owner->children.push_back(export_column(Column::of_numbers(own.values)));
  } else {
    owner->memory.push_back(column.type.element == DType::Bool ? packed(column.values, true) : column.values);
  }
  for (const Dense& part : owner->memory) owner->buffers.push_back(part.data);
  array.n_buffers = std::ssize(owner->buffers);
  array.buffers = owner->buffers.data();
  return Owner<ArrowArray>::give(std::move(owner), array);
}

struct Stream {
  std::shared_ptr<const TableSource> source;
  Schema schema = source->schema();
  std::unique_ptr<TableScan> scan = source->scan(all_columns(schema));
  std::string error;
  std::exception_ptr failure;

  template <class Work>
  static int guarded(ArrowArrayStream* stream, const Work& work) {
    Stream& self = *static_cast<Stream*>(stream->private_data);
    try {
      work(self);
      return 0;
    } catch (const std::exception& error) {
      self.error = error.what();
      self.failure = std::current_exception();
      return EIO;
    }
  }
};

}  // namespace

std::string arrow_format(ColumnType type) {
  switch (type.kind) {
    case ColumnKind::Number: break;
    case ColumnKind::String: return "U";
    case ColumnKind::Date: return "tdD";
    case ColumnKind::Timestamp: return "tsu:";
    case ColumnKind::TimestampNanos: return "tsn:";
    case ColumnKind::TimestampUtc: return "tsu:UTC";
    case ColumnKind::List: return "+L";
  }
  return {kArrowNumbers[static_cast<size_t>(type.element)]};
}

ArrowArray export_batch(const Batch& batch) {
  auto owner = std::make_unique<Owner<ArrowArray>>();
  for (const Column& column : batch.columns) owner->children.push_back(export_column(column));
  owner->buffers = {nullptr};
  const ArrowArray array{.length = batch.rows, .n_buffers = 1, .buffers = owner->buffers.data()};
  return Owner<ArrowArray>::give(std::move(owner), array);
}

ArrowArrayStream export_stream(std::shared_ptr<const TableSource> source) {
  return {[](ArrowArrayStream* stream, ArrowSchema* out) {
            return Stream::guarded(stream, [&](Stream& self) { *out = export_field("+s", "", self.schema); });
          },
          [](ArrowArrayStream* stream, ArrowArray* out) {
            return Stream::guarded(stream, [&](Stream& self) {
              const std::optional<Batch> batch = self.scan->next();
              *out = batch ? export_batch(*batch) : ArrowArray{};
            });
          },
          [](ArrowArrayStream* stream) { return static_cast<Stream*>(stream->private_data)->error.c_str(); },
          [](ArrowArrayStream* stream) {
            delete static_cast<Stream*>(stream->private_data);
            stream->release = nullptr;
          },
          new Stream{std::move(source)}};
}

void rethrow_failure(const ArrowArrayStream& stream) {
  if (const std::exception_ptr failure = static_cast<Stream*>(stream.private_data)->failure)
    std::rethrow_exception(failure);
}

}  // namespace tempe
