#pragma once

#include <algorithm>

#include "pipeline/sources/rtsp/rtp.h"

namespace skysift::rtsp {

/// Makes one count of ticks of a camera's timestamps, which wrap, and begin anew with each connection. Where
/// they say nothing of the time that has passed, our own clock does.
class RtpTimeline {
 public:
  /// For both H.264 and HEVC.
  static constexpr int kTicksPerSecond = 90'000;

  /// The next timestamp has nothing to do with the last.
  void restart() { last_timestamp_.reset(); }

  std::int64_t ticks_of(std::uint32_t timestamp, Clock::time_point arrival) {
    const std::int64_t passed = duration_cast<Ticks>(arrival - last_arrival_.value_or(arrival)).count();
    const auto step = static_cast<std::int32_t>(timestamp - last_timestamp_.value_or(0));
    const bool is_credible = last_timestamp_ && step >= -kMaxLeap && step <= passed + kMaxLeap;
    ticks_ = is_credible ? ticks_ + step : highest_ + std::max<std::int64_t>(passed, 1);
    highest_ = std::max(highest_, ticks_);
    last_timestamp_ = timestamp;
    last_arrival_ = arrival;
    return ticks_;
  }

 private:
  using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, kTicksPerSecond>>;

  /// More than reordered pictures and delays in the network explain.
  static constexpr std::int64_t kMaxLeap = std::int64_t{10} * kTicksPerSecond;

  std::optional<std::uint32_t> last_timestamp_;
  std::optional<Clock::time_point> last_arrival_;
  std::int64_t ticks_ = 0;
  std::int64_t highest_ = 0;
};

}  // namespace skysift::rtsp
