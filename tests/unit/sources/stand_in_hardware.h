#pragma once

#include <atomic>
#include <limits>

#include "pipeline/sources/decoder.h"

namespace skysift {

/// Decoding hardware whose sessions are software. Like a GPU's, they know only what their packets tell them.
class StandInHardware final : public DecodingHardware {
 public:
  [[nodiscard]] std::string description() const override { return "a stand-in"; }
  [[nodiscard]] int useful_sessions() const override { return 4; }
  [[nodiscard]] std::optional<std::string> objection(const AVCodecParameters& /*stream*/) const override {
    return objection_to_all;
  }
  [[nodiscard]] std::size_t opening_cost(const AVCodecParameters& /*stream*/) override { return cost; }
  std::unique_ptr<Decoder> open(const AVCodecParameters& stream, const PictureStore& store,
                                Pace /*pace*/) override;

  std::optional<std::string> objection_to_all;
  std::size_t cost = 0;
  int sessions_allowed = std::numeric_limits<int>::max();
  int packets_allowed = std::numeric_limits<int>::max();  ///< For each session.

  std::atomic<int> opened = 0;
  std::atomic<int> closed = 0;
  std::atomic<int> pieces = 0;
  std::atomic<int> packets = 0;
  std::atomic<int> refusals = 0;
  std::atomic<int> gaps = 0;  ///< Packets after a session's first that were flagged as following one.
};

}  // namespace skysift
