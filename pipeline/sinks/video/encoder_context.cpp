#include "pipeline/sinks/video/encoder_context.h"

#include <fmt/format.h>

#include "pipeline/core/error.h"
#include "pipeline/media/complaints.h"

namespace skysift::video {
namespace {

/// The matrix is always named, since players guess it from the size, which a stage may have changed.
int matrix_tag(int source, YuvCoding::Matrix used, bool is_gray) {
  const bool is_named = source == AVCOL_SPC_BT709 || (source >= AVCOL_SPC_FCC && source <= AVCOL_SPC_ICTCP);
  // Several codes stand for one matrix. Those that the stages do not know, such as YCgCo, are read as
  // another, and going back by that other gives their samples again. Gray comes out the same with all of
  // them.
  return is_named && (is_gray || used != YuvCoding::kGbr) ? source : used;
}

int unless_reserved(int code) {
  return code == AVCOL_PRI_RESERVED0 || code == AVCOL_PRI_RESERVED ? ColorTags::kUnspecified : code;
}

}  // namespace

ColorTags tags_for(const Settings& settings, const Message& first) {
  const YuvCoding::Matrix used = form_of(first).coding.matrix;
  if (settings.is_rendering || !first.frame.file.empty()) {
    return {AVCOL_PRI_BT709, settings.is_rendering ? AVCOL_TRC_BT709 : AVCOL_TRC_IEC61966_2_1, used,
            AVCHROMA_LOC_CENTER};
  }
  const ColorTags& source = first.frame.provenance->color;
  return {unless_reserved(source.primaries), unless_reserved(source.transfer),
          matrix_tag(source.matrix, used, settings.is_gray), source.chroma_location};
}

av::Owned<AVCodecContext> make_encoder_context(const char* name, const VideoForm& form) {
  av::capture_log();
  const AVCodec* encoder = avcodec_find_encoder_by_name(name);
  if (encoder == nullptr) {
    throw Error(fmt::format("this FFmpeg has no encoder {}", name));
  }
  av::Owned<AVCodecContext> codec = av::own(avcodec_alloc_context3(encoder));
  codec->width = form.pictures.size.width;
  codec->height = form.pictures.size.height;
  codec->pix_fmt = form.pictures.pixels;
  codec->sample_aspect_ratio = {1, 1};
  codec->color_range = form.pictures.coding.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  codec->colorspace = static_cast<AVColorSpace>(form.tags.matrix);
  codec->color_primaries = static_cast<AVColorPrimaries>(form.tags.primaries);
  codec->color_trc = static_cast<AVColorTransferCharacteristic>(form.tags.transfer);
  codec->chroma_sample_location = static_cast<AVChromaLocation>(form.tags.chroma_location);
  codec->time_base = form.tick;
  codec->framerate = form.usual_rate;
  codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  return codec;
}

void open_encoder_context(AVCodecContext& codec, const EncoderOptions& options) {
  const char* encoder = codec.codec->name;  // A failure to open takes `codec.codec` away.
  for (const auto& [name, value] : options) {
    av::check(av_opt_set(&codec, name, value.c_str(), AV_OPT_SEARCH_CHILDREN),
              fmt::format("{} does not take {}={}", encoder, name, value));
  }
  const std::string failure = fmt::format("{} cannot encode pictures of {}x{} in {}", encoder, codec.width,
                                          codec.height, av_get_pix_fmt_name(codec.pix_fmt));
  av::check(avcodec_open2(&codec, nullptr, nullptr), failure);
}

}  // namespace skysift::video
