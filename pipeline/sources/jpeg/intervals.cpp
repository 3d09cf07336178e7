#include "pipeline/sources/jpeg/intervals.h"

#include <algorithm>
#include <cstring>

#include "pipeline/core/error.h"

namespace skysift::jpeg {

std::vector<std::uint32_t> extract_intervals(const Baseline& picture, std::uint8_t* out) {
  constexpr std::size_t kRestartMarkers = kLastRestart - kFirstRestart + 1;
  const std::size_t expected = picture.layout.interval_count();
  const std::uint8_t* in = picture.coded.data();
  const std::uint8_t* const end = in + picture.coded.size();
  std::vector<std::uint32_t> ends;
  std::uint32_t length = 0;
  while (ends.size() < expected) {
    const auto* prefix = static_cast<const std::uint8_t*>(std::memchr(in, kMarkerPrefix, end - in));
    const std::size_t plain = (prefix != nullptr ? prefix : end) - in;
    std::memcpy(out + length, in, plain);
    length += plain;
    in = std::find_if(in + plain, end, [](std::uint8_t byte) { return byte != kMarkerPrefix; });
    const int marker = in != end ? *in++ : -1;
    if (marker == 0) {
      out[length++] = kMarkerPrefix;
      continue;
    }
    const bool is_next_restart = marker == static_cast<int>(kFirstRestart + ends.size() % kRestartMarkers);
    ends.push_back(length);
    if (ends.size() < expected && !is_next_restart) {
      throw Error(kDamage);
    }
  }
  std::memset(out + length, 0, kPaddingBytes);
  return ends;
}

}  // namespace skysift::jpeg
