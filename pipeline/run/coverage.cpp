#include "pipeline/run/coverage.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "pipeline/storage/digest.h"

namespace skysift {

void Coverage::add(const FrameInfo& frame) {
  if (!frame.file.empty()) {
    add_still(frame.file);
    return;
  }
  const std::int64_t time = std::llround(frame.time * 1e6);
  const std::int64_t step = spans_.empty() ? 0 : time - spans_.back().last;
  // A lost frame doubles the step, and rounded times change it by much less.
  if (step > 0 && step <= std::ranges::min(steps_) * 3 / 2) {
    spans_.back().last = time;
  } else {
    spans_.push_back({time, time});
  }
  steps_ = {steps_[1], step};
}

void Coverage::add_still(const std::string& name) {
  constexpr std::size_t kDigits = 15;
  const std::int64_t place = std::stoll(digest_of(name).substr(0, kDigits), nullptr, 16);
  spans_.push_back({place, place});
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
