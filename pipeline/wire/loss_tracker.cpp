#include "pipeline/wire/loss_tracker.h"

#include <fmt/format.h>

#include <utility>

#include "pipeline/wire/text.h"

namespace skysift {

std::vector<std::string> LossTracker::observe(const WireHeader& header) {
  std::vector<std::string> losses;
  std::int64_t& expected = next_sequence_[header.topic];
  if (header.sequence < expected) {
    losses.push_back(fmt::format("{}: began again without having ended", header.topic));
    expected = 0;
  }
  if (header.sequence > expected) {
    losses.push_back(fmt::format("{}: missed {} before sequence {}", header.topic,
                                 count_of(header.sequence - expected, "message"), header.sequence));
  }
  expected = header.sequence + 1;

  if (header.end) {
    next_sequence_.erase(header.topic);
    if (header.end->status != Status::kComplete) {
      losses.push_back(fmt::format("{}: the source ended as {} after {}", header.topic,
                                   to_string(header.end->status), count_of(header.end->frames, "frame")));
    }
  }
  return losses;
}

std::vector<std::string> LossTracker::take_unfinished() {
  std::vector<std::string> topics;
  for (const auto& [topic, sequence] : std::exchange(next_sequence_, {})) {
    topics.push_back(topic);
  }
  return topics;
}

}  // namespace skysift
