#pragma once

#include <mutex>

#include "cluster/spread.h"
#include "data/block_sink.h"
#include "data/block_source.h"

/// Row-major arrays whose bytes lie in the shares of a cluster.
namespace tempe::stream {

/// Only what the share holds may be read.
class ShareSource final : public BlockSource {
 public:
  ShareSource(ArrayType type, cluster::Share share, int64_t offset = 0)
      : type_(std::move(type)), share_(std::move(share)), offset_(offset) {}

  ArrayType type() const override { return type_; }
  Dense read(std::span<const Range> ranges) const override;

 private:
  ArrayType type_;
  cluster::Share share_;
  int64_t offset_;
};

/// Takes parts of one box. It has no room until the first comes.
class ShareSink final : public BlockSink {
 public:
  ShareSink(ArrayType type, const Box& box);

  /// Takes its room now, and not at the first write. It leaves `reserve` bytes of the budget alone.
  void open(int64_t reserve) { share_.space = cluster::Space::make(span_, reserve); }
  void write(std::span<const Range> ranges, const Dense& elements) override;
  cluster::Share finish();

 private:
  ArrayType type_;
  cluster::Interval span_;
  std::mutex mutex_;
  cluster::Share share_;
};

/// A result that has stayed on the workers. Reading it here fetches that part, and does not keep it.
class SpreadSource final : public BlockSource {
 public:
  SpreadSource(ArrayType type, std::shared_ptr<cluster::Spread> spread)
      : type_(std::move(type)), spread_(std::move(spread)) {}

  cluster::Spread& spread() const { return *spread_; }
  ArrayType type() const override { return type_; }
  Dense read(std::span<const Range> ranges) const override;

 private:
  ArrayType type_;
  std::shared_ptr<cluster::Spread> spread_;
};

}  // namespace tempe::stream
