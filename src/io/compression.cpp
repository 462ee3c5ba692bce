#include "io/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "base/error.h"
#include "base/text.h"

namespace tempe::io {
namespace {

constexpr int64_t kInputBytes = 64 << 10;
constexpr int kGzipWindow = MAX_WBITS + 16;  // The 16 asks for gzip's header.
constexpr int kLevel = 3;                    // Higher levels take several times as long, for a tenth less.

class GzipUnpacker : public Unpacker {
 public:
  explicit GzipUnpacker(const InputFile& file) : Unpacker(file) {
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  ~GzipUnpacker() override { inflateEnd(&stream_); }
  GzipUnpacker(const GzipUnpacker&) = delete;
  GzipUnpacker& operator=(const GzipUnpacker&) = delete;

 private:
  bool step(std::string_view& input, std::span<char>& output) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      fail_damaged(stream_.msg != nullptr ? stream_.msg : zError(status));
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return status == Z_STREAM_END;
  }

  z_stream stream_{};
};

class ZstdUnpacker : public Unpacker {
 public:
  explicit ZstdUnpacker(const InputFile& file) : Unpacker(file) {
    if (!context_) throw std::bad_alloc();
  }

 private:
  bool step(std::string_view& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) fail_damaged(ZSTD_getErrorName(status));
    input.remove_prefix(from.pos);
    output = output.subspan(to.pos);
    return status == 0;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

std::string to_gzip(std::string_view bytes) {
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> ending(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  expect(deflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_in == bytes.size(),
         "a piece below 4 GiB");
  packed.resize(stream.total_out);
  return packed;
}

std::string to_zstd(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

}  // namespace

Compression compression_named(const std::filesystem::path& path) {
  const std::string extension = path.extension().string();
  if (equals_in_any_case(extension, ".gz")) return Compression::Gzip;
  return equals_in_any_case(extension, ".zst") ? Compression::Zstd : Compression::None;
}

std::filesystem::path without_compression(const std::filesystem::path& path) {
  return compression_named(path) == Compression::None ? path : path.parent_path() / path.stem();
}

std::string compress(Compression compression, std::string_view bytes) {
  switch (compression) {
    case Compression::Gzip: return to_gzip(bytes);
    case Compression::Zstd: return to_zstd(bytes);
    default: return std::string(bytes);
  }
}

std::unique_ptr<Unpacker> Unpacker::open(const InputFile& file) {
  const std::string magic = file.read(0, 4);
  if (magic.starts_with("\x1f\x8b")) return std::make_unique<GzipUnpacker>(file);
  // The second is a frame to be skipped, with which pzstd starts.
  if (magic == "\x28\xb5\x2f\xfd" || magic == "\x50\x2a\x4d\x18") return std::make_unique<ZstdUnpacker>(file);
  return nullptr;
}

std::string Unpacker::read(size_t bytes) {
  std::string text(bytes, '\0');
  std::span<char> room(text);
  while (!room.empty()) {
    if (unused_.empty()) {
      unused_ = input_ = file_.read(offset_, kInputBytes);
      offset_ += std::ssize(input_);
    }
    const bool starved = unused_.empty();
    if (starved && between_members_) break;
    const size_t room_before = room.size();
    between_members_ = step(unused_, room);
    if (starved && !between_members_ && room.size() == room_before) fail_damaged("it is cut off");
  }
  text.resize(bytes - room.size());
  return text;
}

void Unpacker::fail_damaged(std::string_view cause) const {
  fail(ErrorKind::File, "cannot unpack {}: {}", file_.name(), cause);
}

}  // namespace tempe::io
