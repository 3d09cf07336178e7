#pragma once

#include <cstdint>
#include <optional>

namespace skysift {

/// Turns timestamps into seconds since the first frame. Where they are missing or run backwards, it goes on
/// by one frame's time.
class FrameClock {
 public:
  /// A tick lasts `tick_numerator / tick_denominator` seconds.
  FrameClock(int tick_numerator, int tick_denominator, double frame_rate)
      : tick_numerator_(tick_numerator), tick_denominator_(tick_denominator), frame_rate_(frame_rate) {}

  double time_of(std::optional<std::int64_t> timestamp) {
    const bool rises = timestamp && last_ && *timestamp > *last_;
    if (rises) {
      const double ticks = static_cast<double>(*timestamp) - static_cast<double>(anchor_);
      stamped_time_ = anchor_time_ + ticks * tick_numerator_ / tick_denominator_;
      frames_since_ = 0;
    } else {
      ++frames_since_;
    }
    const double time = stamped_time_ + static_cast<double>(frames_since_) / frame_rate_;
    if (timestamp && !rises) {
      anchor_ = *timestamp;
      anchor_time_ = time;
    }
    last_ = timestamp ? timestamp : last_;
    return time;
  }

  [[nodiscard]] bool has_passed(std::optional<std::int64_t> timestamp) const {
    return timestamp && timestamp <= last_;
  }

  /// The present run of timestamps, in seconds, less the times that they are given.
  [[nodiscard]] double offset() const {
    return static_cast<double>(anchor_) * tick_numerator_ / tick_denominator_ - anchor_time_;
  }

 private:
  int tick_numerator_;
  int tick_denominator_;
  double frame_rate_;
  std::optional<std::int64_t> last_;
  std::int64_t anchor_ = 0;  ///< The timestamp at which the present rising run began.
  double anchor_time_ = 0;
  double stamped_time_ = 0;  ///< The last time that came from a timestamp.
  std::int64_t frames_since_ = -1;
};

}  // namespace skysift
