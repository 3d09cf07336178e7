#include "pipeline/sinks/video/software_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "pipeline/core/host_device.h"
#include "pipeline/media/nal_units.h"

namespace skysift::video {
namespace {

constexpr int kMostThreadsLive = 8;

/// x265's bytes depend on both, so they are the same on every machine.
constexpr int kHevcThreads = 12;
constexpr int kHevcFrameThreads = 3;

/// For both encoders. The slower presets would look up to 60 pictures ahead.
std::string lookahead_setting(const Settings& settings, Delay delay) {
  return delay == Delay::kShort && is_preset_from(settings.preset, "veryfast") ? "rc-lookahead=10:" : "";
}

/// x264's threads for a file.
///
/// A B-frame takes its quantiser from pictures up to six places before it, and x264 rounds that anew when
/// such a picture is finished. From seven threads on none is finished by then, so their number leaves no
/// trace. From the preset `slow` on, finished pictures steer more than that, and the number is fixed.
///
/// Each is a prime. A thread keeps its picture buffer, and if their number were a multiple of the B-frames'
/// period, parts of some buffers would first be used, and so take memory, when that pattern shifts.
int x264_threads(const std::string& preset, Size size) {
  constexpr std::array kCounts{7, 11, 13, 17, 23};
  constexpr int kRowsPerThread = 32;  // With fewer, a thread only waits for the others.
  if (is_preset_from(preset, "slow")) {
    return 13;
  }
  const int useful = std::min({available_cores(), size.height / kRowsPerThread, kCounts.back()});
  return *std::ranges::lower_bound(kCounts, useful);
}

/// x264 would derive these two from the number of threads. They are about what it takes for sixteen cores.
std::string x264_thread_settings(Size size) {
  const int reach_down = std::max((size.height + 24) / 24 - 12, 16);  // Of motion vectors, in pixels.
  const int lookahead_threads = std::clamp(size.height / 128, 1, 6);
  return fmt::format("mvrange-thread={}:lookahead-threads={}:", reach_down, lookahead_threads);
}

EncoderOptions x264_options(const Settings& settings, Size size, Delay delay, std::optional<int> threads) {
  const bool is_prompt = delay == Delay::kNone;
  const bool is_lossless = settings.codec == Codec::kLossless;
  return {{is_lossless ? "qp" : "crf", std::to_string(is_lossless ? 0 : settings.quality)},
          {"threads", std::to_string(threads.value_or(x264_threads(settings.preset, size)))},
          {"thread_type", is_prompt ? "slice" : "frame"},
          {"x264-params", fmt::format("{}{}cpu-independent=1", lookahead_setting(settings, delay),
                                      is_prompt ? "" : x264_thread_settings(size))}};
}

EncoderOptions x265_options(const Settings& settings, Delay delay, int threads) {
  const int frame_threads = delay == Delay::kNone ? 1 : std::min(threads, kHevcFrameThreads);
  // Its `info` would write the processor's features into the file.
  return {{"crf", std::to_string(settings.quality)},
          {"x265-params", fmt::format("{}log-level=none:info=0:pools={}:frame-threads={}",
                                      lookahead_setting(settings, delay), threads, frame_threads)}};
}

}  // namespace

const char* software_encoder_name(Codec codec) {
  return codec == Codec::kHevc ? "libx265" : "libx264";
}

bool is_x264(const AVCodecContext& encoder) {
  return std::string_view(encoder.codec->name) == software_encoder_name(Codec::kH264);
}

av::Owned<AVCodecContext> open_software_encoder(const Settings& settings, const VideoForm& form, Delay delay,
                                                bool is_live) {
  std::optional<int> threads = settings.threads;
  if (!threads && (is_live || delay == Delay::kNone)) {
    threads = std::min(available_cores(), kMostThreadsLive);
  }
  EncoderOptions options = settings.codec == Codec::kHevc
                               ? x265_options(settings, delay, threads.value_or(kHevcThreads))
                               : x264_options(settings, form.pictures.size, delay, threads);
  options.insert(options.end(), {{"preset", settings.preset}, {"forced-idr", "1"}});
  if (delay == Delay::kNone) {
    options.emplace_back("tune", "zerolatency");
  }
  av::Owned<AVCodecContext> codec = make_encoder_context(software_encoder_name(settings.codec), form);
  open_encoder_context(*codec, options);
  return codec;
}

void drop_settings_text(const AVCodecContext& encoder, AVPacket& first) {
  constexpr int kStartCodeBytes = 3;
  if (!is_x264(encoder)) {
    return;
  }
  // The parameter sets are in the container's header, so nothing else comes before the slices.
  if (const auto slices = read_packet_head(av::bytes_of(first), /*is_hevc=*/false).slices; !slices.empty()) {
    const int kept = static_cast<int>(slices.size()) + kStartCodeBytes;
    first.data += first.size - kept;
    first.size = kept;
  }
}

}  // namespace skysift::video
