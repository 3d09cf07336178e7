#include <fmt/format.h>

#include "cuda/cuda_backend.h"
#include "cuda/nvdec/nvdec_session.h"
#include "pipeline/sources/libav/libav.h"

namespace skysift {
namespace {

/// While one session's picture is parsed or fetched, the other has the engine.
constexpr int kSessionsPerEngine = 2;

cudaVideoChromaFormat chroma_of(const AVPixFmtDescriptor& pixels) {
  if (pixels.nb_components < 3) {
    return cudaVideoChromaFormat_Monochrome;
  }
  if (pixels.log2_chroma_w == 0) {
    return cudaVideoChromaFormat_444;
  }
  return pixels.log2_chroma_h == 0 ? cudaVideoChromaFormat_422 : cudaVideoChromaFormat_420;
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
    const AVPixFmtDescriptor* pixels = av_pix_fmt_desc_get(static_cast<AVPixelFormat>(stream.format));
    if (pixels == nullptr || (pixels->flags & AV_PIX_FMT_FLAG_RGB) != 0) {
      return "its pictures are not known to be YUV";
    }
    return api_.objection(
        {cuda::codec_of(stream), chroma_of(*pixels), pixels->comp[0].depth, {stream.width, stream.height}});
  }

  std::unique_ptr<Decoder> open(const AVCodecParameters& stream, const PictureStore& store,
                                Pace pace) override {
    return std::make_unique<cuda::NvdecSession>(api_, decoders_, stream, store, pace);
  }

 private:
  cuda::NvdecApi api_;
  cuda::DecoderPool decoders_{api_};
  int engines_ = 1;
};

}  // namespace

std::unique_ptr<DecodingHardware> make_nvdec() {
  return std::make_unique<Nvdec>();
}

}  // namespace skysift
