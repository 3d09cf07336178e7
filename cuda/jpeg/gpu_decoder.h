#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "pipeline/core/device.h"
#include "pipeline/sources/jpeg/decode.h"

namespace skysift::jpeg {

/// Decodes a few pictures at once, and keeps its memory for the next ones.
class GpuDecoder {
 public:
  /// It takes about a quarter of the device's memory for decoding, at most.
  explicit GpuDecoder(Device& device);
  ~GpuDecoder();

  /// See Accelerator.
  bool decode(const Baseline& picture, std::byte* pixels);

 private:
  class Session;
  class Lease;

  /// While some copy their data to pinned memory, the others have the card.
  static constexpr int kSessions = 8;

  Device& device_;
  std::mutex mutex_;
  std::condition_variable has_idle_;
  std::vector<std::unique_ptr<Session>> idle_;  ///< Null until first used.
};

}  // namespace skysift::jpeg
