#include "array/spread_text.h"

#include <numeric>

#include "array/portable.h"
#include "array/spread_rows.h"
#include "io/csv/convert.h"
#include "io/csv/passes.h"

namespace tempe {
namespace {

namespace csv = io::csv;

struct SummariseJob {
  std::vector<csv::Block> run(cluster::Workplace& /*workplace*/) const {
    stamp.check();
    std::vector<csv::Block> blocks = csv::summarise_blocks(io::InputFile(stamp.path), offset, first, count);
    stamp.check();
    return blocks;
  }

  FileStamp stamp;
  int64_t offset = 0;
  int64_t first = 0;
  int64_t count = 0;
};

struct ConvertJob {
  struct Reply {
    std::vector<int64_t> rows;  ///< Of each chunk, up to the run that failed.
    std::string failure;
  };

  Reply run(cluster::Workplace& workplace) const {
    stamp.check();
    const io::InputFile file(stamp.path);
    cluster::Space& space = slot.open(workplace);
    Reply reply;
    try {
      convert(file, space, reply.rows);
    } catch (const csv::LateColumn&) {
      reply.failure = "a row has another column";
    } catch (const Error& error) {
      if (error.kind == ErrorKind::Memory) throw;
      reply.failure = error.what();
    }
    stamp.check();
    return reply;
  }

  void convert(const io::InputFile& file, cluster::Space& space, std::vector<int64_t>& rows) const {
    for (int64_t offset = slot.bytes.begin; rows.size() < chunks.size();) {
      const std::span<const csv::Chunk> some = run_from(rows.size());
      const std::shared_ptr<Buffer> band =
          Buffer::allocate(space.is_in_memory() ? 0 : format.most_rows(some) * format.row_bytes());
      const std::vector<int64_t> found =
          csv::convert_chunks(file, format, some, space.is_in_memory() ? space.at(offset) : band->data());
      const int64_t bytes = std::reduce(found.begin(), found.end()) * format.row_bytes();
      if (!space.is_in_memory()) space.write(offset, bytes, band->data());
      offset += bytes;
      rows.insert(rows.end(), found.begin(), found.end());
    }
  }

  /// The chunks that are converted together.
  std::span<const csv::Chunk> run_from(size_t first) const {
    const std::span<const csv::Chunk> rest = std::span(chunks).subspan(first);
    return rest.first(std::max<size_t>(1, format.count_within(rest, run_bytes)));
  }

  FileStamp stamp;
  csv::RowFormat format;
  int64_t run_bytes = 0;
  std::vector<csv::Chunk> chunks;
  RowSlot slot;
};

class SpreadPasses final : public csv::Passes {
 public:
  explicit SpreadPasses(const std::filesystem::path& path) : stamp_(FileStamp::of(path)) {}

  std::vector<csv::Block> summarise(const io::InputFile& file, int64_t offset) override {
    turn_ = cluster::Turn::if_free();
    if (turn_ && !is_worth_parsing(*turn_, file.size() - offset)) turn_.reset();
    if (!turn_) return Passes::summarise(file, offset);
    const std::vector<int> workers = turn_->workers();
    const int64_t count = csv::count_blocks(file, offset);
    std::vector<cluster::Task> tasks;
    for (size_t i = 0; i < workers.size(); ++i) {
      const int64_t first = part_start(count, i, workers.size());
      const int64_t end = part_start(count, i + 1, workers.size());
      if (first < end)
        tasks.emplace_back(workers[i]).assign(SummariseJob{stamp_, offset, first, end - first});
    }
    std::vector<csv::Block> blocks;
    for (const std::vector<csv::Block>& part : turn_->run<std::vector<csv::Block>>(tasks))
      blocks.insert(blocks.end(), part.begin(), part.end());
    return blocks;
  }

  io::Matrix convert(const io::InputFile& file, const csv::RowFormat& format,
                     std::span<const csv::Chunk> chunks, int64_t most_bytes) override {
    if (!turn_) return Passes::convert(file, format, chunks, most_bytes);
    // Blank records are no rows. If there are any, the second round knows them.
    std::vector<csv::Chunk> counted(chunks.begin(), chunks.end());
    const bool has_buffer = format.count_within(chunks, most_bytes) == chunks.size();
    for (int round = 0; round < 2; ++round) {
      const int64_t rows = format.most_rows(counted);
      SpreadRows matrix(*turn_, {format.type, {rows, format.columns()}}, has_buffer ? most_bytes : 0);
      convert_once(file, format, counted, most_bytes, matrix);
      if (format.most_rows(counted) == rows) return matrix.finish();
    }
    file.fail_changed();
  }

 private:
  /// Sets the records of each chunk to the rows that it has.
  void convert_once(const io::InputFile& file, const csv::RowFormat& format, std::span<csv::Chunk> chunks,
                    int64_t most_bytes, SpreadRows& matrix) const {
    constexpr int64_t kRunBytes = 32 << 20;
    const std::vector<int> workers = turn_->workers();
    const int64_t rows = format.most_rows(chunks);
    std::vector<cluster::Task> tasks;
    std::vector<ConvertJob> jobs;
    auto next = chunks.begin();
    int64_t row = 0;
    for (size_t i = 0; i < workers.size(); ++i) {
      ConvertJob job{stamp_, format, std::min(most_bytes / 4, kRunBytes)};
      const int64_t first = row;
      const int64_t end = part_start(rows, i + 1, workers.size());
      for (; next != chunks.end() && row + format.most_rows({next, 1}) <= end; ++next)
        row += format.most_rows({&job.chunks.emplace_back(*next), 1});
      if (job.chunks.empty()) continue;
      job.slot = matrix.assign(tasks.emplace_back(workers[i]), {first, row - first});
      tasks.back().assign(jobs.emplace_back(std::move(job)));
    }

    const std::vector<ConvertJob::Reply> replies = turn_->run<ConvertJob::Reply>(tasks);
    next = chunks.begin();
    for (size_t i = 0; i < replies.size(); ++i) {
      if (replies[i].rows.size() < jobs[i].chunks.size()) {
        // A fault in the text shows here too, and is then raised as in one process.
        const std::span<const csv::Chunk> failed = jobs[i].run_from(replies[i].rows.size());
        csv::convert_chunks(file, format, failed,
                            Buffer::allocate(format.most_rows(failed) * format.row_bytes())->data());
        fail(ErrorKind::File, "on {}: {}", turn_->transport().name_of(tasks[i].worker), replies[i].failure);
      }
      for (const int64_t found : replies[i].rows) (next++)->records = found;
    }
  }

  FileStamp stamp_;
  std::optional<cluster::Turn> turn_;
};

}  // namespace

io::Matrix open_spread_text(const std::filesystem::path& path, const io::ReadOptions& options,
                            int64_t most_bytes) {
  SpreadPasses passes(path);
  return io::open_matrix(path, options, most_bytes, passes);
}

}  // namespace tempe
