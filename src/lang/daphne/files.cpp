#include "array/read.h"
#include "array/write.h"
#include "base/text.h"
#include "io/array_format.h"
#include "io/compression.h"
#include "io/described_csv.h"
#include "io/file.h"
#include "io/matrix_file.h"
#include "io/partitions.h"
#include "lang/console.h"
#include "lang/daphne/builtins.h"
#include "lang/daphne/frames.h"
#include "lang/daphne/operands.h"
#include "ops/dbdf.h"
#include "ops/examples.h"
#include "ops/frame_arrays.h"
#include "ops/frame_files.h"
#include "ops/manipulation.h"
#include "ops/sparse.h"

namespace tempe::lang::daphne {
namespace {

using Path = std::filesystem::path;

bool has_extension(const Path& path, std::string_view extension) {
  return equals_in_any_case(path.extension().string(), extension);
}

bool is_text(const Path& path) { return has_extension(path, ".csv") || has_extension(path, ".tsv"); }

bool is_libsvm(const Path& path) { return io::table_format(path) == io::TableFormat::Libsvm; }

[[noreturn]] void refuse_format(const Path& path) {
  throw Error(ErrorKind::File, fmt::format("cannot tell the format of {:?} by its extension", path.string()),
              "the formats are .csv, .tsv, .npy, .dbdf, .mtx, .svm, .parquet, .jsonl, .arrow, .nc, .h5, "
              ".zarr and .safetensors");
}

/// The labels are the last column, here and in the next.
Array read_examples(const Path& path) {
  const auto [features, labels] = ops::to_examples(ops::read_frame({&path, 1}));
  return ops::concat(std::array{features, ops::reshape(labels, {labels.size(), 1})}, 1);
}

void write_examples(const Array& x, const Path& path) {
  const int64_t last = x.shape()[1] - 1;
  if (last < 0)
    fail(ErrorKind::Shape, "a libsvm file needs a last column of labels, and the matrix has none");
  ops::write_libsvm({ops::slice_along(x, 1, {0, last}), ops::slice_along(x, 1, {last, 1})}, path);
}

/// Lines of `row,column`, each of which stands for a one.
Array read_edges(const Path& path, const io::Meta& meta) {
  const Frame edges(io::open_described_csv(path, {meta.nonzeros.value_or(0), 2, DType::I64}));
  edges.compute();
  const Array counts = ops::sparse_from_coo(Shape{meta.rows, meta.columns}, ops::to_array(edges, 0),
                                            ops::to_array(edges, 1), Array(Scalar(true)));
  return ops::with_values(counts, Array(Scalar(true).to(meta.type.value_or(DType::F64))));
}

Value read_text(const Path& path, const RunOptions& options) {
  if (const std::optional<io::Meta> meta = io::read_any_meta(path)) {
    if (meta->has_text) return frame_to_matrix(Frame(io::open_described_csv(path, *meta)));
    const double cells = static_cast<double>(meta->rows) * static_cast<double>(meta->columns);
    if (options.names_formats && meta->nonzeros &&
        static_cast<double>(*meta->nonzeros) < options.sparsity_threshold * cells) {
      return read_edges(path, *meta);
    }
  }
  return load_matrix(path);
}

Value read_tensor(const Call& call) {
  const Path path = text(call, 0);
  console::flush_output();
  if (call.arguments.size() > 1 && !call[1].is_nothing()) return from_array(read_array(path, text(call, 1)));
  if (is_text(path)) return read_text(path, call.evaluator.options());
  if (has_extension(path, ".dbdf")) return ops::read_dbdf(path);
  if (io::find_array_format(path) != nullptr) return from_array(read_array(path));
  if (is_libsvm(path)) return read_examples(path);
  if (ops::is_table_file(path)) return frame_to_matrix(ops::read_frame({&path, 1}));
  if (!has_extension(io::without_compression(path), ".mtx")) refuse_format(path);
  const Value x = from_array(ops::read_matrix_market(path));
  const std::optional<io::Meta> meta = io::read_meta(path);
  return meta && meta->type ? convert(x, {*meta->type}) : x;
}

Value read_matrix(const Call& call) {
  console::flush_output();
  // Scripts go over a matrix again and again, which is quickest if it is plainly in memory.
  Value x = has_extension(text(call, 0), ".npy") ? from_array(load_matrix(text(call, 0))) : read_tensor(call);
  if (is_scalar(x)) return ops::reshape(to_array(x, type_of(x)), {1, 1});
  if (matrix_shape(x)->size() > 2) {
    throw Error(
        ErrorKind::Shape,
        fmt::format("{} holds a {} array, which is no matrix", text(call, 0), to_string(*matrix_shape(x))),
        "readTensor reads it");
  }
  return x;
}

void check_is_table(const Path& path) {
  if (ops::is_table_file(path)) return;
  throw Error(ErrorKind::File, fmt::format("{:?} is not named as a table is", path.string()),
              "the formats are .csv, .tsv, .parquet, .jsonl and .arrow");
}

Value read_frame(const Call& call) {
  const Path path = text(call, 0);
  const std::optional<io::Meta> meta = has_extension(path, ".csv") ? io::read_any_meta(path) : std::nullopt;
  if (meta) return object_value(Table(Frame(io::open_described_csv(path, *meta))));
  const std::vector<Path> files = io::matching_files(path);
  check_is_table(files[0]);
  return object_value(Table(ops::read_frame(files)));
}

void write_table(const Frame& table, const Path& path, bool is_matrix) {
  check_is_table(path);
  if (!has_extension(path, ".csv")) return ops::write_frame(table, path);
  table.stream([&](const Schema& schema) { return io::create_described_csv(path, schema, is_matrix); });
}

void write_numbers(const Call& call, const Path& path) {
  constexpr int64_t kSmall = int64_t{1} << 21;  // It is kept for later uses. A larger one goes out in pieces.
  if (is_matrix(call[0]) && call[0].array()->size() <= kSmall) call.evaluator.force(call[0]);
  const Array x = is_scalar(call[0]) ? to_array(call[0], numeric_type(call, 0)) : tensor(call, 0);
  if (!call[2].is_nothing()) return write_array(x, path, text(call, 2));
  if (has_extension(path, ".dbdf")) return ops::write_dbdf(x, path);
  if (has_extension(path, ".mtx")) return ops::write_matrix_market(x, path);
  if (is_libsvm(path)) return write_examples(matrix(call, 0), path);
  if (io::find_array_format(path) != nullptr) return write_array(x, path);
  if (!is_text(path) && ops::is_table_file(path)) {
    matrix(call, 0);
    return ops::write_frame(matrix_to_frame(call[0]), path);
  }
  if (!is_text(path)) refuse_format(path);
  save_matrix(x, path, {.meta = true});
}

Value write(const Call& call) {
  const Path path = text(call, 1);
  const bool is_table = is_frame(call[0]) || is_strings(call[0]);
  if (is_table && !call[2].is_nothing()) wrong_argument(call, 0, "numeric, since a variable is named");
  console::flush_output();
  if (!call.evaluator.options().effects) {
    is_frame(call[0]) ? frame(call, 0).compute() : call.evaluator.force(call[0]);
  } else if (is_table) {
    write_table(is_frame(call[0]) ? frame(call, 0) : matrix_to_frame(call[0]), path, is_strings(call[0]));
  } else {
    write_numbers(call, path);
  }
  return {};
}

}  // namespace

void add_files(Language& language) {
  language.add("readMatrix", effect("filename", read_matrix, 1));
  language.add("readTensor", effect("filename|path, variable?", read_tensor, 1));
  language.add("readFrame", effect("filename", read_frame, 1));
  for (const char* name : {"write", "writeMatrix", "writeFrame"}) {
    language.add(name, effect("arg, filename|path, variable?", write, 0));
  }
}

}  // namespace tempe::lang::daphne
