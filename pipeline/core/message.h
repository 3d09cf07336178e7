#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/core/array.h"
#include "pipeline/core/view.h"

namespace skysift {

/// How a source ended.
enum class Status { kComplete, kDamaged, kStopped };

constexpr std::string_view to_string(Status status) {
  switch (status) {
    case Status::kComplete:
      return "complete";
    case Status::kDamaged:
      return "damaged";
    case Status::kStopped:
      return "stopped";
  }
  return {};
}

/// Where a frame stands in its source.
struct FrameInfo {
  std::int64_t index = 0;  ///< Counts decoded frames from 0.
  double time = 0;         ///< Seconds since the first frame.
  Size size;               ///< Of the frame as a player shows it.
  std::string file;        ///< For a still, its file name; otherwise empty.
};

struct Array {
  ArraySpec spec;
  std::span<const std::byte> bytes;
};

/// One stage's output for one frame, in host memory.
struct Message {
  std::string stage;
  std::string source;
  std::int64_t sequence = 0;  ///< Counts this stage's messages for this source, from 0.
  FrameInfo frame;
  std::vector<Array> arrays;
  std::shared_ptr<const void> storage;  ///< Owns the arrays' bytes.
};

/// The end of a source, which closes each of its topics.
struct SourceEnd {
  struct Topic {
    std::string stage;
    std::int64_t sequence = 0;  ///< The number of messages before this end.
  };

  std::string source;
  Status status = Status::kComplete;
  std::int64_t frames = 0;
  std::vector<Topic> topics;
};

}  // namespace skysift
