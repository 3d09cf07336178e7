#include <fmt/format.h>

#include "cuda/cuda_backend.h"
#include "cuda/nvdec/nvdec_session.h"
#include "pipeline/media/libav.h"

namespace skysift {
namespace {

/// While one session's picture is parsed or fetched, the other has the engine.
constexpr int kSessionsPerEngine = 2;

/// Making a decoder, and the driver's ending it, hold up the process for about 40 ms.
constexpr std::size_t kNewDecoderPixels = 40'000'000;

cudaVideoChromaFormat chroma_of(const AVPixFmtDescriptor& pixels) {
  if (pixels.nb_components < 3) {
    return cudaVideoChromaFormat_Monochrome;
  }
  if (pixels.log2_chroma_w == 0) {
    return cudaVideoChromaFormat_444;
  }
  return pixels.log2_chroma_h == 0 ? cudaVideoChromaFormat_422 : cudaVideoChromaFormat_420;
}

/// Nothing unless its pictures are known to be YUV.
std::optional<cuda::StreamShape> declared_shape(const AVCodecParameters& stream) {
  const AVPixFmtDescriptor* pixels = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(stream.format));
  if (pixels == nullptr || (pixels->flags & AV_PIX_FMT_FLAG_RGB) != 0) {
    return std::nullopt;
  }
  return {{cuda::codec_of(stream), chroma_of(*pixels), pixels->comp[0].depth, {stream.width, stream.height}}};
}

/// What the pool of decoders may hold beyond the budgets, which leave a tenth of the free memory.
std::size_t spare_decoder_bytes() {
  constexpr std::size_t kMostSpareBytes = std::size_t{768} << 20;
  std::size_t free = 0;
  std::size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total), "asking for its memory");
  return std::min(free / 32, kMostSpareBytes);
}

class Nvdec final : public DecodingHardware {
 public:
  Nvdec() {
    const CUVIDDECODECAPS h264 = api_.abilities({cudaVideoCodec_H264, cudaVideoChromaFormat_420, 8, {}});
    if (h264.bIsSupported == 0) {
      throw Error("this GPU has no video decoder that can be used");
    }
    engines_ = std::max<int>(h264.nNumNVDECs, 1);
  }

  [[nodiscard]] std::string description() const override {
    return fmt::format("NVDEC with {} engine{} for H.264 and HEVC", engines_, engines_ == 1 ? "" : "s");
  }

  [[nodiscard]] int useful_sessions() const override { return kSessionsPerEngine * engines_; }

  [[nodiscard]] std::optional<std::string> objection(const AVCodecParameters& stream) const override {
    if (stream.codec_id != AV_CODEC_ID_H264 && stream.codec_id != AV_CODEC_ID_HEVC) {
      return fmt::format("it is {}, and NVDEC is used for H.264 and HEVC", avcodec_get_name(stream.codec_id));
    }
    if (stream.codec_id == AV_CODEC_ID_H264 && stream.field_order > AV_FIELD_PROGRESSIVE) {
      return "it is interlaced";
    }
    const std::optional<cuda::StreamShape> shape = declared_shape(stream);
    return shape ? api_.objection(*shape) : "its pictures are not known to be YUV";
  }

  [[nodiscard]] std::size_t opening_cost(const AVCodecParameters& stream) override {
    const std::optional<cuda::StreamShape> shape = declared_shape(stream);
    return shape && decoders_.has_idle(*shape) ? 0 : kNewDecoderPixels;
  }

  std::unique_ptr<Decoder> open(const AVCodecParameters& stream, const PictureStore& store,
                                Pace pace) override {
    return std::make_unique<cuda::NvdecSession>(api_, decoders_, exchange_, stream, store, pace);
  }

 private:
  cuda::NvdecApi api_;
  cuda::DecoderPool decoders_{api_, spare_decoder_bytes()};
  cuda::DecoderExchange exchange_{decoders_};
  int engines_ = 1;
};

}  // namespace

std::unique_ptr<DecodingHardware> make_nvdec() {
  return std::make_unique<Nvdec>();
}

}  // namespace skysift
