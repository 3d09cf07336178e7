#include "pipeline/storage/digest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdint>
#include <new>

extern "C" {
#include <libavutil/mem.h>
#include <libavutil/murmur3.h>
}

namespace skysift {

std::string digest_of(std::string_view bytes) {
  AVMurMur3* hash = av_murmur3_alloc();
  if (hash == nullptr) {
    throw std::bad_alloc();
  }
  std::array<std::uint8_t, 16> digest{};
  av_murmur3_init_seeded(hash, 0);
  av_murmur3_update(hash, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  av_murmur3_final(hash, digest.data());
  av_free(hash);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace skysift
