#include "pipeline/media/transport_seams.h"

#include <algorithm>
#include <array>
#include <cstdio>

namespace skysift::av {
namespace {

/// See section 2.4.3.2 of ISO/IEC 13818-1.
struct TransportPacket {
  static constexpr int kBytes = 188;
  std::array<std::uint8_t, kBytes> bytes{};

  [[nodiscard]] bool is_sound() const { return bytes[0] == 'G' && (bytes[1] & 0x80) == 0; }
  [[nodiscard]] bool starts_frame() const { return (bytes[1] & 0x40) != 0; }
  [[nodiscard]] bool has_data_of(int stream_id) const {
    return ((bytes[1] & 0x1F) << 8 | bytes[2]) == stream_id && (bytes[3] & 0x10) != 0;
  }
  [[nodiscard]] bool follows(const TransportPacket& last) const {
    return ((bytes[3] - last.bytes[3]) & 0xF) == 1;
  }
  /// A frame's last packet is filled up, unless it fits exactly.
  [[nodiscard]] bool has_stuffing() const {
    const int length = std::min<int>(bytes[4], kBytes - 5);
    return (bytes[3] & 0x20) != 0 && (length == 0 || bytes[5] == 0 || bytes.at(4 + length) == 0xFF);
  }
};

/// Where the counter next jumps, if that is between two frames, and the one before has come to its end.
/// It moves the file's position.
std::optional<std::int64_t> find_seam(AVFormatContext& file, const AVPacket& flagged, int spacing) {
  constexpr int kMostFrames = 2;  // The parser hands a frame out with the flags of the next.
  std::optional<TransportPacket> last;
  int frames = 0;
  for (std::int64_t at = flagged.pos; frames <= kMostFrames; at += spacing) {
    TransportPacket packet;
    if (avio_seek(file.pb, at + spacing - TransportPacket::kBytes, SEEK_SET) < 0 ||
        avio_read(file.pb, packet.bytes.data(), TransportPacket::kBytes) != TransportPacket::kBytes ||
        !packet.is_sound()) {
      break;
    }
    if (packet.has_data_of(file.streams[flagged.stream_index]->id)) {
      if (last && !packet.follows(*last)) {
        return packet.starts_frame() && last->has_stuffing() ? std::optional(at) : std::nullopt;
      }
      frames += packet.starts_frame() ? 1 : 0;
      last = packet;
    }
  }
  return std::nullopt;
}

}  // namespace

TransportSeams::Step TransportSeams::follow(AVFormatContext& file, AVPacket& packet) {
  Step step = Step::kOn;
  if (seam_ && packet.pos >= *seam_) {
    seam_.reset();
    step = step_to(packet);
  }
  const std::optional<std::int64_t> now = timestamp(packet.dts);
  last_duration_ =
      std::max(packet.duration, now && last_timestamp_ && step == Step::kOn ? *now - *last_timestamp_ : 0);
  last_timestamp_ = now;

  const bool is_flagged = (packet.flags & AV_PKT_FLAG_CORRUPT) != 0 && packet.pos >= 0 && !seam_;
  if (const int spacing = is_flagged ? transport_packet_bytes(file) : 0; spacing > 0) {
    const std::int64_t position = avio_tell(file.pb);
    seam_ = find_seam(file, packet, spacing);
    check(avio_seek(file.pb, position, SEEK_SET) < 0 ? AVERROR(EIO) : 0, "cannot read to the end");
    packet.flags &= seam_ ? ~AV_PKT_FLAG_CORRUPT : ~0;
  }
  return step;
}

TransportSeams::Step TransportSeams::step_to(const AVPacket& packet) const {
  if (packet.dts == AV_NOPTS_VALUE || !last_timestamp_) {
    return Step::kLoss;
  }
  const std::int64_t ticks = packet.dts - *last_timestamp_;
  if (ticks <= 0) {
    return (packet.flags & AV_PKT_FLAG_KEY) != 0 ? Step::kRestart : Step::kLoss;
  }
  return 2 * ticks < 3 * last_duration_ ? Step::kOn : Step::kLoss;
}

int transport_packet_bytes(AVFormatContext& file) {
  std::int64_t bytes = 0;
  av_opt_get_int(&file, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &bytes);
  return static_cast<int>(bytes);
}

}  // namespace skysift::av
