#include "pipeline/media/images/zlib_stream.h"

#include <libdeflate.h>

#include <algorithm>
#include <new>
#include <vector>

#include "pipeline/media/images/literal_blocks.h"

namespace skysift {
namespace {

constexpr int kDeflateEffort = 1;  ///< Of libdeflate's 12. More is several times slower, for a few percent.
constexpr std::size_t kSampleBytes = 4096;
constexpr std::size_t kSampleStep = 32 * kSampleBytes;
constexpr double kLeastGain = 1.3;  ///< In size, for five times the time.

/// Of `data`'s middles, since a picture's first rows are not typical.
std::vector<std::uint8_t> sample_of(std::span<const std::uint8_t> data) {
  std::vector<std::uint8_t> sample;
  for (std::size_t at = std::min(data.size(), kSampleStep) / 2; at < data.size(); at += kSampleStep) {
    const auto part = data.subspan(at, std::min(kSampleBytes, data.size() - at));
    sample.insert(sample.end(), part.begin(), part.end());
  }
  return sample;
}

std::size_t write_without_repeats(std::span<const std::uint8_t> data, std::uint8_t* out) {
  std::uint8_t* end = out;
  *end++ = 0x78;  // Deflate at its fastest, and a check of these two bytes.
  *end++ = 0x01;
  end = write_literal_blocks(data, end);
  const std::uint32_t checksum = libdeflate_adler32(1, data.data(), data.size());
  for (const int shift : {24, 16, 8, 0}) {
    *end++ = static_cast<std::uint8_t>(checksum >> shift);
  }
  return end - out;
}

}  // namespace

ZlibStream::ZlibStream(std::span<const std::uint8_t> data) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kDeflateEffort), libdeflate_free_compressor);
  if (!compressor) {
    throw std::bad_alloc();
  }
  const std::size_t room =
      std::max(libdeflate_zlib_compress_bound(compressor.get(), data.size()), room_for_literals(data.size()));
  bytes_ = std::make_unique_for_overwrite<std::uint8_t[]>(room);
  const auto write_with_repeats = [&](std::span<const std::uint8_t> part) {
    return libdeflate_zlib_compress(compressor.get(), part.data(), part.size(), bytes_.get(), room);
  };
  const std::vector<std::uint8_t> sample = sample_of(data);
  const bool has_repeats =
      kLeastGain * write_with_repeats(sample) < write_without_repeats(sample, bytes_.get());
  size_ = has_repeats ? write_with_repeats(data) : write_without_repeats(data, bytes_.get());
}

}  // namespace skysift
