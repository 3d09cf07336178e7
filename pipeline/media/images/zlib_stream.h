#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace skysift {

/// Bytes in the format of RFC 1950.
class ZlibStream {
 public:
  /// The search for repeats takes nine tenths of deflate's time, and finds next to none in a photo. So it is
  /// left out unless it pays on a sample of `data`.
  explicit ZlibStream(std::span<const std::uint8_t> data);

  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return {bytes_.get(), size_}; }

 private:
  std::unique_ptr<std::uint8_t[]> bytes_;
  std::size_t size_ = 0;
};

}  // namespace skysift
