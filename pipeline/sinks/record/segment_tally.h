#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "pipeline/core/message.h"

namespace skysift {

/// Counts the messages of a camera's segment.
struct SegmentTally {
  SourceEnd end{"", Status::kStopped, 0, {}, /*is_live=*/true};  ///< What would close it now.
  std::int64_t last_frame = -1;

  void add(const std::string& source, const std::string& stage, std::int64_t frame, std::int64_t sequence) {
    auto topic = std::ranges::find(end.topics, stage, &SourceEnd::Topic::stage);
    if (topic == end.topics.end()) {
      topic = end.topics.insert(topic, {stage});
    }
    topic->sequence = sequence + 1;
    end.source = source;
    end.frames += frame != last_frame ? 1 : 0;
    last_frame = frame;
  }
};

}  // namespace skysift
