#include "pipeline/sinks/video/subtitle_track.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "pipeline/sinks/video/extradata.h"
#include "pipeline/telemetry/cue_text.h"
#include "pipeline/text/wording.h"

namespace skysift::video {
namespace {

/// libavformat compares a cue's end with the timestamps of other tracks as they are, and puts in needless
/// empty cues unless its ticks are the finest.
constexpr AVRational kTick{1, 200'000};
constexpr double kLongestSeconds = 1e9;
/// A cue that is older than this, in seconds, does not tell where a frame was taken.
constexpr double kStaleAfter = 0.05;
constexpr std::size_t kLengthBytes = 2;  // Before the text, with the high byte first.

/// The sample description of 3GPP TS 26.245.
// clang-format off
constexpr std::uint8_t kDescription[] = {
    0, 0, 0, 0,                                   // No display flags.
    1, 0xFF,                                      // Centred, at the bottom.
    0, 0, 0, 0,                                   // On a clear ground.
    0, 0, 0, 0, 0, 0, 0, 0,                       // In the player's own box.
    0, 0, 0, 0, 0, 1, 0, 16, 255, 255, 255, 255,  // Font 1, plain, of size 16, in white.
    0, 0, 0, 23, 'f', 't', 'a', 'b', 0, 1,        // A table of one font,
    0, 1, 10, 'S', 'a', 'n', 's', '-', 'S', 'e', 'r', 'i', 'f'};
// clang-format on

std::int64_t ticks_of(double seconds) {
  return std::llround(std::clamp(seconds, 0.0, kLongestSeconds) * kTick.den);
}

/// Without the white space around each line, which editors add and remove at will.
std::string tidied(std::string_view text) {
  std::string lines;
  for (text = trim(text); !text.empty();) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines += trim(text.substr(0, end));
    lines += text.substr(end, 1);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

}  // namespace

SubtitleTrack::SubtitleTrack(Muxer& muxer, std::shared_ptr<const Telemetry> at_start)
    : muxer_(muxer), stream_(muxer.add_stream(kTick)), at_start_(std::move(at_start)) {
  AVCodecParameters& text = *stream_.codecpar;
  text.codec_type = AVMEDIA_TYPE_SUBTITLE;
  text.codec_id = AV_CODEC_ID_MOV_TEXT;
  set_extradata(text, std::as_bytes(std::span(kDescription)));
}

void SubtitleTrack::add(double start, double end, std::string_view cue) {
  const std::int64_t first = std::max(ticks_of(start), last_start_ + 1);
  const std::int64_t length = ticks_of(end) - first;
  const bool is_stale = at_start_ && start < -kStaleAfter && telemetry::is_telemetry(cue);
  std::string text = is_stale ? telemetry::cue_text_of(*at_start_) : std::string(cue);
  text = tidied(text).substr(0, std::numeric_limits<std::uint16_t>::max());
  if (length <= 0 || text.empty()) {
    return;
  }
  const av::Owned<AVPacket> packet = av::make_packet(kLengthBytes + text.size());
  packet->data[0] = static_cast<std::uint8_t>(text.size() >> 8);
  packet->data[1] = static_cast<std::uint8_t>(text.size());
  std::ranges::copy(text, packet->data + kLengthBytes);
  last_start_ = packet->pts = packet->dts = first;
  packet->duration = std::min<std::int64_t>(length, std::numeric_limits<int>::max());
  packet->flags = AV_PKT_FLAG_KEY;
  muxer_.write(stream_, *packet, kTick);
  last_text_ = std::move(text);
}

void SubtitleTrack::add_last_frame(double start, double end, const Telemetry& values) {
  if (ticks_of(start - kStaleAfter) > last_start_ && telemetry::is_telemetry(last_text_ + '\n')) {
    add(start, end, telemetry::cue_text_of(values));
  }
}

}  // namespace skysift::video
