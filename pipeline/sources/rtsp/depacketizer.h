#pragma once

#include "pipeline/sources/rtsp/rtp.h"

namespace skysift::rtsp {

/// One coded picture, with the headers that came before it.
struct AccessUnit {
  std::vector<std::uint8_t> bytes;  ///< In Annex B form.
  std::uint32_t timestamp = 0;
  bool follows_loss = false;
  Clock::time_point arrival;  ///< Of its last packet.
};

/// Joins the payloads of RFC 6184 (H.264) or RFC 7798 (HEVC), sent in decoding order, into whole pictures.
///
/// A picture is given out at its marker bit. If the camera sets none, or sets it inside pictures, that
/// happens when the next picture begins. A picture with a part missing or malformed is left out.
class Depacketizer {
 public:
  using Handler = std::function<void(AccessUnit)>;

  /// A larger picture counts as lost.
  static constexpr std::size_t kMaxPictureBytes = std::size_t{32} << 20;

  Depacketizer(bool is_hevc, Handler handle) : is_hevc_(is_hevc), handle_(std::move(handle)) {}

  void push(const RtpPacket& packet, bool follows_gap, Clock::time_point now);

 private:
  // These return false if the payload is malformed.
  bool add_payload(Bytes payload);
  bool add_aggregate(Bytes units);
  bool add_fragment(Bytes payload);

  void begin_nal_unit(Bytes bytes);
  void end_picture();
  void discard();
  [[nodiscard]] std::size_t header_bytes() const { return is_hevc_ ? 2 : 1; }

  bool is_hevc_;
  Handler handle_;
  AccessUnit unit_;
  bool in_fragments_ = false;
  bool trusts_marker_ = true;
  std::optional<std::uint32_t> given_timestamp_;  ///< Of the last picture, unless something was lost since.
};

}  // namespace skysift::rtsp
