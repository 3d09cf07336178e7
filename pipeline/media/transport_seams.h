#pragma once

#include <cstdint>
#include <optional>

#include "pipeline/media/libav.h"

namespace skysift::av {

/// Finds the places where MPEG-TS files were joined. The counter of transport packets jumps there, as it does
/// after a loss, and libavformat then calls an earlier frame corrupt. Other formats have no seams.
class TransportSeams {
 public:
  enum class Step {
    kOn,       ///< There is no seam before the packet, or the timestamps go on across it.
    kRestart,  ///< They begin anew, at a key frame.
    kLoss,
  };

  /// Takes each packet of the video, and lifts its AV_PKT_FLAG_CORRUPT if only a seam has caused that.
  Step follow(AVFormatContext& file, AVPacket& packet);

 private:
  [[nodiscard]] Step step_to(const AVPacket& packet) const;

  std::optional<std::int64_t> seam_;  ///< The byte at which the next one is.
  std::optional<std::int64_t> last_timestamp_;
  std::int64_t last_duration_ = 0;
};

/// 188, or more with a prefix or a suffix. 0 if the file is not MPEG-TS.
int transport_packet_bytes(AVFormatContext& file);

}  // namespace skysift::av
