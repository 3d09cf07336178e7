#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <utility>
#include <vector>

#include "pipeline/core/message.h"

namespace skysift {

/// Which frames of a file were read. It grows with a video's gaps, and not with its length.
class Coverage {
 public:
  /// Of a video, microseconds without a gap. A still has one to itself, at a digest of its name.
  struct Span {
    std::int64_t first = 0;
    std::int64_t last = 0;

    auto operator<=>(const Span&) const = default;
  };

  Coverage() = default;
  Coverage(std::vector<Span> spans, std::int64_t frames, std::int64_t frames_with_telemetry)
      : spans_(std::move(spans)), frames_(frames), frames_with_telemetry_(frames_with_telemetry) {}

  /// A video's frames must come in order.
  void add(const FrameInfo& frame);

  [[nodiscard]] bool includes(const Coverage& other) const;
  /// For a video. Only its spans change.
  [[nodiscard]] Coverage without_last(double seconds) const;

  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  [[nodiscard]] std::int64_t frames() const { return frames_; }
  [[nodiscard]] std::int64_t frames_with_telemetry() const { return frames_with_telemetry_; }

 private:
  std::vector<Span> spans_;
  std::int64_t frames_ = 0;
  std::int64_t frames_with_telemetry_ = 0;
  /// Between the last three frames. Two are kept, so that a gap does not hide one right after it.
  std::array<std::int64_t, 2> steps_{};
};

/// What a file's results are made from.
struct Reading {
  Coverage coverage;
  bool is_damaged = false;
};

}  // namespace skysift
