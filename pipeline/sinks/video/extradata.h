#pragma once

#include <algorithm>
#include <span>

#include "pipeline/media/libav.h"

namespace skysift::video {

/// For a stream that has none yet.
inline void set_extradata(AVCodecParameters& codec, std::span<const std::byte> bytes) {
  codec.extradata = static_cast<std::uint8_t*>(av_mallocz(bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE));
  if (codec.extradata == nullptr) {
    throw std::bad_alloc();
  }
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(codec.extradata));
  codec.extradata_size = static_cast<int>(bytes.size());
}

}  // namespace skysift::video
