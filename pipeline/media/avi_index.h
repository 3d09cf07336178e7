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
  /// Whether the index lists packets after the last one.
  [[nodiscard]] bool lists_more() const;

 private:
  AVStream* stream_;  ///< Null for another format.
  int next_ = 0;
  bool is_in_step_ = false;  ///< The last packet was in the index. Some writers' indexes fit no packet.
  std::int64_t lost_ticks_ = 0;
};

}  // namespace skysift::av
