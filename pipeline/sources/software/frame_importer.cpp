#include "pipeline/sources/software/frame_importer.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/error.h"
#include "pipeline/sources/software/deinterlace.h"

namespace skysift {
namespace {

const AVPixFmtDescriptor& descriptor_of(const AVFrame& frame) {
  return *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
}

bool is_gray(const AVPixFmtDescriptor& pixels) {
  return pixels.nb_components <= 2 && (pixels.flags & AV_PIX_FMT_FLAG_PAL) == 0;
}

bool is_yuv(const AVPixFmtDescriptor& pixels) {
  return pixels.nb_components >= 3 && (pixels.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) == 0;
}

/// Whether each component has a plane to itself, with 8 to 16 bits in the low end of each sample.
bool has_plain_planes(const AVPixFmtDescriptor& pixels) {
  const int sample_bytes = pixels.comp[0].depth > 8 ? 2 : 1;
  for (int i = 0; i < pixels.nb_components; ++i) {
    const AVComponentDescriptor& part = pixels.comp[i];
    if (part.plane != i || part.step != sample_bytes || part.shift != 0 || part.depth < 8 ||
        part.depth > 16) {
      return false;
    }
  }
  return (pixels.flags & (AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_FLOAT)) == 0;
}

bool needs_conversion(const AVFrame& frame) {
  const AVPixFmtDescriptor& pixels = descriptor_of(frame);
  return frame.format != AV_PIX_FMT_RGB24 &&
         !((is_gray(pixels) || is_yuv(pixels)) && has_plain_planes(pixels));
}

/// Untagged gray is full range, and untagged YUV is limited.
bool is_full_range(const AVFrame& frame) {
  const AVPixFmtDescriptor& pixels = descriptor_of(frame);
  if (is_gray(pixels)) {
    return frame.color_range != AVCOL_RANGE_MPEG;
  }
  return frame.color_range == AVCOL_RANGE_JPEG || std::string_view(pixels.name).starts_with("yuvj");
}

/// What libswscale is to make of a frame that needs conversion.
AVPixelFormat readable_format(const AVFrame& frame) {
  const AVPixFmtDescriptor& pixels = descriptor_of(frame);
  const int depth = pixels.comp[0].depth;
  if (!is_gray(pixels) && !is_yuv(pixels)) {
    return depth > 8 ? AV_PIX_FMT_RGB48LE : AV_PIX_FMT_RGB24;
  }
  if (depth <= 8) {
    return is_gray(pixels) ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_YUV444P;
  }
  // Full range keeps its depth, since libswscale may widen it by a shift, which misses white.
  const int bits = is_full_range(frame) ? std::min(depth, 16) : 16;
  return av_get_pix_fmt(fmt::format("{}{}le", is_gray(pixels) ? "gray" : "yuv444p", bits).c_str());
}

PictureFormat format_of(const AVFrame& frame, bool keep_color) {
  PictureFormat format;
  format.stored = {frame.width, frame.height};
  if (frame.format == AV_PIX_FMT_RGB24) {
    format.layout = PixelLayout::kRgb;
    return format;
  }
  const AVPixFmtDescriptor& pixels = descriptor_of(frame);
  format.extra_bits = pixels.comp[0].depth - 8;
  format.full_range = is_full_range(frame);
  if (keep_color && is_yuv(pixels)) {
    format.layout = PixelLayout::kPlanar;
    format.chroma_shift_x = pixels.log2_chroma_w;
    format.chroma_shift_y = pixels.log2_chroma_h;
    format.matrix = av::color_matrix(frame.colorspace, format.stored);
  }
  return format;
}

void pack_planes(const AVFrame& frame, const PictureFormat& format, std::byte* out) {
  const int planes = format.layout == PixelLayout::kPlanar ? 3 : 1;
  for (int plane = 0; plane < planes; ++plane) {
    const Size size = plane == 0 ? format.stored : format.chroma();
    const int row_bytes = size.width * (format.layout == PixelLayout::kRgb ? 3 : format.sample_bytes());
    av_image_copy_plane(reinterpret_cast<std::uint8_t*>(out), row_bytes, frame.data[plane],
                        frame.linesize[plane], row_bytes, size.height);
    out += static_cast<std::size_t>(row_bytes) * size.height;
  }
}

std::uint16_t* deep_row(const AVFrame& frame, int plane, std::ptrdiff_t y) {
  return reinterpret_cast<std::uint16_t*>(frame.data[plane] + y * frame.linesize[plane]);
}

/// libswscale would go through YUV, and miss by a level.
av::Owned<AVFrame> deep_rgb_to_bytes(const AVFrame& deep) {
  av::Owned<AVFrame> rgb = av::make_like(deep, AV_PIX_FMT_RGB24);
  for (std::ptrdiff_t y = 0; y < deep.height; ++y) {
    const std::uint16_t* samples = deep_row(deep, 0, y);
    std::transform(samples, samples + std::ptrdiff_t{3} * deep.width, rgb->data[0] + y * rgb->linesize[0],
                   [](std::uint16_t sample) { return (sample + 128) / 257; });
  }
  return rgb;
}

/// The stages read no deep RGB. Unlike libswscale's, this luma leaves grays exactly as they are.
av::Owned<AVFrame> deep_rgb_to_yuv(const AVFrame& rgb) {
  av::Owned<AVFrame> yuv = av::make_like(rgb, AV_PIX_FMT_YUV444P16LE);
  yuv->color_range = AVCOL_RANGE_JPEG;
  yuv->colorspace = AVCOL_SPC_BT470BG;
  const auto rounded = [](double level) {
    return static_cast<std::uint16_t>(std::min(level + 0.5, 65535.0));
  };
  for (int y = 0; y < rgb.height; ++y) {
    const std::uint16_t* pixel = deep_row(rgb, 0, y);
    for (int x = 0; x < rgb.width; ++x, pixel += 3) {
      const double luma = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
      deep_row(*yuv, 0, y)[x] = rounded(luma);
      deep_row(*yuv, 1, y)[x] = rounded(32768 + (pixel[2] - luma) * (0.5 / (1 - 0.114)));
      deep_row(*yuv, 2, y)[x] = rounded(32768 + (pixel[0] - luma) * (0.5 / (1 - 0.299)));
    }
  }
  return yuv;
}

}  // namespace

Picture FrameImporter::import(const AVFrame& frame, AVCodecID codec) {
  check_picture_size({frame.width, frame.height});
  av::Owned<AVFrame> converted = needs_conversion(frame) ? convert(frame) : nullptr;
  if (av::is_woven(frame, codec)) {
    converted = av::deinterlace(converted ? *converted : frame);
  }
  const AVFrame& source = converted ? *converted : frame;

  Picture picture{format_of(source, store_.keep_color), nullptr};
  picture.format.orientation = av::orientation_of(frame);
  if (frame.sample_aspect_ratio.num > 0) {
    picture.format.pixel_aspect = av_q2d(frame.sample_aspect_ratio);
  }
  picture.pixels = store_.pool.take(picture.format.bytes());
  if (store_.device.is_host()) {
    pack_planes(source, picture.format, picture.pixels.get());
  } else {
    upload(source, picture);
  }
  return picture;
}

void FrameImporter::upload(const AVFrame& frame, Picture& picture) {
  const std::size_t bytes = picture.format.bytes();
  if (!queue_) {
    queue_ = store_.device.make_queue();
  }
  if (staging_bytes_ < bytes) {
    staging_ = store_.device.allocate_staging(bytes);
    staging_bytes_ = bytes;
  }
  pack_planes(frame, picture.format, staging_.get());
  queue_->copy(picture.pixels.get(), staging_.get(), bytes);
  queue_->finish();
}

av::Owned<AVFrame> FrameImporter::convert(const AVFrame& frame) {
  const AVPixFmtDescriptor& pixels = descriptor_of(frame);
  const AVPixelFormat target = readable_format(frame);
  constexpr int kExact =
      SWS_POINT | SWS_ACCURATE_RND | SWS_BITEXACT | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP;
  converter_.reset(sws_getCachedContext(converter_.release(), frame.width, frame.height,
                                        static_cast<AVPixelFormat>(frame.format), frame.width, frame.height,
                                        target, kExact, nullptr, nullptr, nullptr));
  if (!converter_) {
    throw Error(fmt::format("the pixel format {} is not supported", pixels.name));
  }

  av::Owned<AVFrame> converted = av::make_like(frame, target);
  av::check(sws_scale(converter_.get(), frame.data, frame.linesize, 0, frame.height, converted->data,
                      converted->linesize),
            "cannot convert a picture");
  if (target != AV_PIX_FMT_RGB48LE) {
    return converted;
  }
  return store_.keep_depth ? deep_rgb_to_yuv(*converted) : deep_rgb_to_bytes(*converted);
}

}  // namespace skysift
