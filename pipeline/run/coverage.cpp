#include "pipeline/run/coverage.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>

#include "pipeline/storage/digest.h"

namespace skysift {
namespace {

std::int64_t microseconds(double seconds) {
  return std::llround(seconds * 1e6);
}

std::int64_t place_of_still(const std::string& name) {
  constexpr std::size_t kDigits = 15;
  return std::stoll(digest_of(name).substr(0, kDigits), nullptr, 16);
}

}  // namespace

void Coverage::add(const FrameInfo& frame) {
  ++frames_;
  frames_with_telemetry_ += frame.telemetry ? 1 : 0;
  if (!frame.file.empty()) {
    const std::int64_t place = place_of_still(frame.file);
    spans_.push_back({place, place});
    return;
  }
  const std::int64_t time = microseconds(frame.time);
  const std::int64_t step = spans_.empty() ? 0 : time - spans_.back().last;
  // A lost frame doubles the step, and rounded times change it by much less.
  if (step > 0 && step <= std::ranges::min(steps_) * 3 / 2) {
    spans_.back().last = time;
  } else {
    spans_.push_back({time, time});
  }
  steps_ = {steps_[1], step};
}

Coverage Coverage::without_last(double seconds) const {
  Coverage start({}, frames_, frames_with_telemetry_);
  const std::int64_t end = spans_.empty() ? 0 : std::ranges::max(spans_).last - microseconds(seconds);
  for (const Span& span : spans_) {
    if (span.first <= end) {
      start.spans_.push_back({span.first, std::min(span.last, end)});
    }
  }
  return start;
}

bool Coverage::includes(const Coverage& other) const {
  std::vector<Span> sorted = spans_;
  std::ranges::sort(sorted);
  return std::ranges::all_of(other.spans_, [&](const Span& span) {
    const auto next = std::ranges::upper_bound(sorted, span.first, {}, &Span::first);
    return next != sorted.begin() && std::prev(next)->last >= span.last;
  });
}

}  // namespace skysift
