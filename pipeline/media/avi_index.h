#pragma once

#include <cstdint>

#include "pipeline/media/libav.h"

namespace skysift::av {

/// Compares an AVI file's packets with its index. libavformat passes over chunks whose headers are destroyed
/// without a word, and gives their times to the frames that follow. Other formats lose nothing here.
class AviIndex {
 public:
  AviIndex(const AVFormatContext& file, AVStream& stream);

  /// Takes each of the stream's packets in turn, and mends its times. Returns how many are missing before it.
  int follow(AVPacket& packet);
  /// At the end: how many more are missing, such as the first or last ones.
  [[nodiscard]] int left_over() const;

 private:
  AVStream* stream_;  ///< Null for another format.
  int next_ = 0;
  int accounted_ = 0;        ///< Packets that were read, or told as missing.
  bool is_in_step_ = false;  ///< The last packet was in the index. Some writers' indexes fit no packet.
  std::int64_t lost_ticks_ = 0;
};

}  // namespace skysift::av
