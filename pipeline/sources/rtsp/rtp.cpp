#include "pipeline/sources/rtsp/rtp.h"

#include <utility>

namespace skysift::rtsp {
namespace {

constexpr std::size_t kHeaderBytes = 12;
/// A packet from further back is no straggler: the sender has begun to count anew.
constexpr int kMaxLateness = 256;

}  // namespace

std::uint32_t big_endian(Bytes bytes) {
  std::uint32_t value = 0;
  for (const std::uint8_t byte : bytes) {
    value = value << 8 | byte;
  }
  return value;
}

std::optional<RtpPacket> parse_rtp(Bytes bytes) {
  if (bytes.size() < kHeaderBytes || bytes[0] >> 6 != 2) {
    return std::nullopt;
  }
  const bool has_padding = (bytes[0] & 0x20) != 0;
  const bool has_extension = (bytes[0] & 0x10) != 0;
  const std::size_t contributors = bytes[0] & 0x0F;

  std::size_t start = kHeaderBytes + 4 * contributors;
  if (has_extension) {
    if (start + 4 > bytes.size()) {
      return std::nullopt;
    }
    start += 4 + std::size_t{4} * big_endian(bytes.subspan(start + 2, 2));
  }
  const std::size_t padding = has_padding ? bytes.back() : 0;
  if (start + padding > bytes.size()) {
    return std::nullopt;
  }
  return RtpPacket{.payload_type = bytes[1] & 0x7F,
                   .marker = (bytes[1] & 0x80) != 0,
                   .sequence = static_cast<std::uint16_t>(big_endian(bytes.subspan(2, 2))),
                   .timestamp = big_endian(bytes.subspan(4, 4)),
                   .sender = big_endian(bytes.subspan(8, 4)),
                   .payload = bytes.subspan(start, bytes.size() - start - padding)};
}

void RtpSequencer::push(const RtpPacket& packet, Clock::time_point now) {
  const auto ahead = static_cast<std::int16_t>(packet.sequence - expected_);
  if (sender_ != packet.sender || ahead < -kMaxLateness) {
    const bool was_running = std::exchange(sender_, packet.sender).has_value();
    waiting_.clear();
    expected_ = packet.sequence + 1;
    handle_(packet, /*follows_gap=*/was_running);
  } else if (ahead == 0) {
    ++expected_;
    handle_(packet, /*follows_gap=*/false);
  } else if (ahead > 0) {
    waiting_.try_emplace(expected_ + ahead,
                         Waiting{packet, {packet.payload.begin(), packet.payload.end()}, now});
  }
  release(now);
}

void RtpSequencer::release(Clock::time_point now) {
  while (!waiting_.empty()) {
    auto& [number, first] = *waiting_.begin();
    const bool follows_gap = number != expected_;
    if (follows_gap && waiting_.size() <= kMaxWaiting && now - first.since <= kMaxWait) {
      return;
    }
    expected_ = number + 1;
    first.header.payload = first.payload;
    handle_(first.header, follows_gap);
    waiting_.erase(waiting_.begin());
  }
}

}  // namespace skysift::rtsp
