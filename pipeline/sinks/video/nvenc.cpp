#include "pipeline/sinks/video/nvenc.h"

extern "C" {
#include <libavutil/hwcontext.h>
}

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "pipeline/core/error.h"
#include "pipeline/media/encode.h"

namespace skysift::video {
namespace {

EncoderOptions nvenc_options(const Settings& settings, Delay delay) {
  // NVENC's seven presets, from p1 on, for ours.
  const auto rank = std::ranges::find(preset_names(), settings.preset) - preset_names().begin();
  EncoderOptions options{{"preset", fmt::format("p{}", std::min<std::ptrdiff_t>(rank + 1, 7))},
                         {"rc", "vbr"},
                         {"b", "0"},
                         {"cq", std::to_string(settings.quality)},
                         {"forced-idr", "1"},
                         // With B-frames, libavcodec takes a frame to last one tick, and so gives times of
                         // decoding that no muxer accepts.
                         {"bf", "0"}};
  if (settings.codec == Codec::kH264) {
    options.emplace_back("profile", "high");  // As x264's. The default is Main.
  }
  if (delay == Delay::kNone) {
    options.insert(options.end(), {{"tune", "ll"}, {"zerolatency", "1"}, {"delay", "0"}});
  }
  return options;
}

/// Otherwise each file and each segment would make a CUDA context of its own, at half a second apiece.
/// It is never freed, since the driver may be gone by the time that statics are.
AVBufferRef& shared_cuda_context() {
  static AVBufferRef* const kContext = [] {
    AVBufferRef* context = nullptr;
    av::check(av_hwdevice_ctx_create(&context, AV_HWDEVICE_TYPE_CUDA, nullptr, nullptr, 0),
              "cannot make a CUDA context for NVENC");
    return context;
  }();
  return *kContext;
}

/// It does without the shared context, which would take memory for nothing on a card without NVENC.
std::optional<std::string> try_nvenc(Codec codec) {
  constexpr VideoForm kForm{{{640, 480}, AV_PIX_FMT_YUV420P, {}}, {1, 25}, {25, 1}};
  Settings settings;
  settings.codec = codec;
  settings.quality = 20;
  settings.preset = preset_names().front();
  try {
    const av::Owned<AVCodecContext> encoder = make_encoder_context(nvenc_name(codec), kForm);
    try {
      open_encoder_context(*encoder, nvenc_options(settings, Delay::kAny));
    } catch (const Error&) {
      return "no GPU here offers it, or the driver's encoding library is missing or too old";
    }
    const av::Owned<AVFrame> picture = black_picture(kForm.pictures);
    picture->pts = 0;
    int packets = 0;
    for (const AVFrame* next : {picture.get(), static_cast<AVFrame*>(nullptr)}) {
      av::encode(*encoder, next, [&](AVPacket& /*packet*/) { ++packets; });
    }
    return packets > 0 ? std::nullopt : std::optional("it gave nothing for a test picture");
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

const char* nvenc_name(Codec codec) {
  return codec == Codec::kHevc ? "hevc_nvenc" : "h264_nvenc";
}

std::optional<std::string> nvenc_problem(Codec codec) {
  static std::mutex mutex;
  static std::map<Codec, std::optional<std::string>> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(codec)) {
    known[codec] = try_nvenc(codec);
  }
  return known[codec];
}

av::Owned<AVCodecContext> open_nvenc(const Settings& settings, const VideoForm& form, Delay delay) {
  av::Owned<AVCodecContext> codec = make_encoder_context(nvenc_name(settings.codec), form);
  if (codec->pix_fmt == AV_PIX_FMT_YUV420P10) {
    if (settings.codec == Codec::kH264) {
      throw Error("NVENC is used for 10 bits in HEVC only");
    }
    codec->pix_fmt = AV_PIX_FMT_P010;
  }
  codec->hw_device_ctx = av::own(av_buffer_ref(&shared_cuda_context())).release();
  open_encoder_context(*codec, nvenc_options(settings, delay));
  return codec;
}

}  // namespace skysift::video
