#pragma once

#include <cstdint>
#include <optional>

#include "pipeline/core/message.h"
#include "pipeline/media/libav.h"

namespace skysift::video {

/// Gives the frames of one video their timestamps: from 0, always rising, and in the source's own ticks.
class Timeline {
 public:
  /// With `rate`, frames follow each other at that rate.
  Timeline(const FrameInfo& first, std::optional<double> rate);

  std::int64_t stamp(const FrameInfo& frame);

  [[nodiscard]] std::int64_t last() const { return last_; }
  [[nodiscard]] AVRational tick() const { return tick_; }
  [[nodiscard]] AVRational usual_rate() const { return usual_rate_; }
  /// The first frame's time in its source.
  [[nodiscard]] double start() const { return start_; }
  [[nodiscard]] double seconds(std::int64_t ticks) const {
    return static_cast<double>(ticks) * av_q2d(tick_);
  }

 private:
  double start_;
  bool is_steady_;
  AVRational tick_{};
  AVRational usual_rate_{};
  std::int64_t last_ = -1;
};

}  // namespace skysift::video
