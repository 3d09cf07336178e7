#pragma once

#include <cstddef>

#include "pipeline/media/demuxer.h"
#include "pipeline/sources/reader.h"

namespace skysift {

/// Divides one stream's share of the DecodeBudget between its sessions and the pictures that wait their turn.
/// The answers change with that share.
class PieceBudget {
 public:
  /// What waiting pictures cost.
  struct Cost {
    std::size_t each = 0;
    std::size_t once = 0;
  };

  PieceBudget(const Demuxer& demuxer, const ReadContext& context, bool on_hardware);

  /// The sessions that would make decoding faster.
  [[nodiscard]] int useful_sessions() const;
  /// Those of them that fit, for pieces of so many pictures; one at least.
  [[nodiscard]] int sessions(std::size_t pictures, const Cost& cost) const;
  /// Whether one more session would save more time than it takes to open, with so many pictures to go.
  [[nodiscard]] bool pays_to_add_to(int sessions, std::size_t pictures) const;
  /// What pictures may take while they wait.
  [[nodiscard]] std::size_t waiting_bytes(std::size_t pictures, const Cost& cost) const;
  /// How many pieces may be read beyond the oldest.
  [[nodiscard]] int pieces_ahead(int sessions) const;
  /// What the packets that were read ahead may take of the host's memory.
  [[nodiscard]] std::size_t packet_bytes() const;

 private:
  [[nodiscard]] std::size_t fixed_bytes(int sessions, const Cost& cost) const;

  const DecodeBudget& budget_;
  const AVCodecParameters& stream_;
  DecodingHardware* hardware_;  ///< Null if the sessions are in software.
  std::size_t session_bytes_;
  std::size_t held_bytes_;
  std::size_t host_bytes_;  ///< For packets, and as much again for sessions in software.
  int slack_;
};

}  // namespace skysift
