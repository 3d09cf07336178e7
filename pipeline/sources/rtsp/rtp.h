#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace skysift::rtsp {

using Bytes = std::span<const std::uint8_t>;
using Clock = std::chrono::steady_clock;

/// A packet of RFC 3550.
struct RtpPacket {
  int payload_type = 0;
  bool marker = false;  ///< Meant to be set on a picture's last packet.
  std::uint16_t sequence = 0;
  std::uint32_t timestamp = 0;
  std::uint32_t sender = 0;
  Bytes payload;
};

/// Reads up to four bytes.
std::uint32_t big_endian(Bytes bytes);

/// Nothing if `bytes` is no RTP packet. The result points into it.
std::optional<RtpPacket> parse_rtp(Bytes bytes);

/// Puts packets in the order in which they were sent, leaves out repeats, and notices gaps. Packets that come
/// in order are neither copied nor delayed.
class RtpSequencer {
 public:
  using Handler = std::function<void(const RtpPacket& packet, bool follows_gap)>;

  /// A missing packet is given up once more than so many wait for it, or one has for so long.
  static constexpr std::size_t kMaxWaiting = 64;
  static constexpr std::chrono::milliseconds kMaxWait{100};

  explicit RtpSequencer(Handler handle) : handle_(std::move(handle)) {}

  void push(const RtpPacket& packet, Clock::time_point now);

 private:
  struct Waiting {
    RtpPacket header;
    std::vector<std::uint8_t> payload;
    Clock::time_point since;
  };

  void release(Clock::time_point now);

  Handler handle_;
  std::optional<std::uint32_t> sender_;
  std::int64_t expected_ = 0;  ///< A sequence number that does not wrap, like the keys below.
  std::map<std::int64_t, Waiting> waiting_;
};

}  // namespace skysift::rtsp
