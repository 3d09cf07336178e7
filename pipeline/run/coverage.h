#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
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
  explicit Coverage(std::vector<Span> spans) : spans_(std::move(spans)) {}

  /// A video's frames must come in order.
  void add(const FrameInfo& frame);
  void add_still(const std::string& name);

  [[nodiscard]] bool includes(const Coverage& other) const;
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
  /// Between the last three frames. Two are kept, so that a gap does not hide one right after it.
  std::array<std::int64_t, 2> steps_{};
};

}  // namespace skysift
