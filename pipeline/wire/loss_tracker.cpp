#include "pipeline/wire/loss_tracker.h"

#include <fmt/format.h>

#include <utility>

#include "pipeline/text/describe.h"

namespace skysift {
namespace {

constexpr std::size_t kMaxCameraTopics = 1 << 16;

}  // namespace

std::vector<std::string> LossTracker::observe(const WireHeader& header) {
  if (cameras_.size() > kMaxCameraTopics) {
    cameras_.clear();  // Those that are still there then look newly joined.
  }
  Positions& positions = header.is_live ? cameras_ : files_;
  const Position start{header.is_live ? header.sequence : 0};
  Position& position = positions.try_emplace(header.topic, start).first->second;

  std::vector<std::string> losses;
  if (header.sequence < position.next_sequence) {
    if (!position.has_ended) {
      losses.push_back(fmt::format("{}: began again without having ended", header.topic));
    }
    position.next_sequence = 0;
  }
  if (const std::int64_t missed = header.sequence - position.next_sequence; missed > 0) {
    losses.push_back(fmt::format("{}: missed {} before sequence {}", header.topic,
                                 count_of(missed, "message"), header.sequence));
  }
  position = {header.sequence + (header.end ? 0 : 1), header.end.has_value()};

  if (header.end && !header.is_live) {
    files_.erase(header.topic);
    if (header.end->status != Status::kComplete) {
      losses.push_back(fmt::format("{}: the source ended as {} after {}", header.topic,
                                   to_string(header.end->status), count_of(header.end->frames, "frame")));
    }
  }
  return losses;
}

std::vector<std::string> LossTracker::take_unfinished() {
  std::vector<std::string> topics;
  for (Positions* positions : {&files_, &cameras_}) {
    for (const auto& [topic, position] : std::exchange(*positions, {})) {
      if (!position.has_ended) {
        topics.push_back(topic);
      }
    }
  }
  return topics;
}

}  // namespace skysift
