#include "pipeline/sinks/video/pictures.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "pipeline/core/error.h"

namespace skysift::video {
namespace {

constexpr int kPlanes = 3;

/// The largest even size of the same shape within `room`.
Size fitted(Size size, Size room) {
  const double zoom =
      std::min(static_cast<double>(room.width) / size.width, static_cast<double>(room.height) / size.height);
  const auto side = [&](int length) {
    return std::max(2 * static_cast<int>(std::lround(length * zoom / 2)), 2);
  };
  return {side(size.width), side(size.height)};
}

}  // namespace

PictureForm form_of(const Message& message) {
  constexpr AVPixelFormat kFormats[2][3] = {
      {AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUV420P},
      {AV_PIX_FMT_YUV444P10, AV_PIX_FMT_YUV422P10, AV_PIX_FMT_YUV420P10}};
  const ArraySpec& luma = message.arrays.at(0).spec;
  const ArraySpec& chroma = message.arrays.at(1).spec;
  const int halved_sides =
      (chroma.shape[0] < luma.shape[0] ? 1 : 0) + (chroma.shape[1] < luma.shape[1] ? 1 : 0);
  PictureForm form{{static_cast<int>(luma.shape[1]), static_cast<int>(luma.shape[0])},
                   kFormats[luma.dtype.bytes - 1][halved_sides],
                   {}};
  std::memcpy(&form.coding, message.arrays.at(kYuvCodingArray).bytes.data(), sizeof(form.coding));
  return form;
}

av::Owned<AVFrame> picture_of(const Message& message) {
  const PictureForm form = form_of(message);
  av::Owned<AVFrame> picture = av::own(av_frame_alloc());
  picture->format = form.pixels;
  picture->width = form.size.width;
  picture->height = form.size.height;
  for (int plane = 0; plane < kPlanes; ++plane) {
    const Array& array = message.arrays[plane];
    auto* samples = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(array.bytes.data()));
    using Storage = std::shared_ptr<const void>;
    auto storage = std::make_unique<Storage>(message.storage);
    const auto release = [](void* held, std::uint8_t* /*data*/) { delete static_cast<Storage*>(held); };
    picture->buf[plane] = av::own(av_buffer_create(samples, array.bytes.size(), release, storage.get(),
                                                   AV_BUFFER_FLAG_READONLY))
                              .release();
    std::ignore = storage.release();
    picture->data[plane] = samples;
    picture->linesize[plane] = static_cast<int>(array.spec.shape[1] * array.spec.dtype.bytes);
  }
  return picture;
}

av::Owned<AVFrame> black_picture(const PictureForm& form) {
  av::Owned<AVFrame> picture = av::make_picture(form.size, form.pixels);
  const std::array<std::ptrdiff_t, 4> pitches{picture->linesize[0], picture->linesize[1],
                                              picture->linesize[2]};
  av::check(av_image_fill_black(picture->data, pitches.data(), form.pixels,
                                form.coding.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG, form.size.width,
                                form.size.height),
            "cannot clear a picture");
  return picture;
}

av::Owned<AVFrame> to_p010(const AVFrame& picture) {
  constexpr int kSpareBits = 6;
  av::Owned<AVFrame> packed = av::make_like(picture, AV_PIX_FMT_P010);
  for (int plane = 0; plane < kPlanes; ++plane) {
    const int step = plane == 0 ? 1 : 2;  // Also by how much the plane is smaller.
    const int to_plane = std::min(plane, 1);
    for (std::ptrdiff_t y = 0; y < picture.height / step; ++y) {
      const auto* from =
          reinterpret_cast<const std::uint16_t*>(picture.data[plane] + y * picture.linesize[plane]);
      auto* to = reinterpret_cast<std::uint16_t*>(packed->data[to_plane] + y * packed->linesize[to_plane]);
      for (int x = 0; x < picture.width / step; ++x) {
        to[x * step + plane - to_plane] = static_cast<std::uint16_t>(from[x] << kSpareBits);
      }
    }
  }
  return packed;
}

av::Owned<AVFrame> Fitter::fit(const Message& message) {
  const PictureForm from = form_of(message);
  av::Owned<AVFrame> picture = picture_of(message);
  if (from == form_) {
    return picture;
  }
  if (from != from_) {
    prepare(from);
  }
  av::check(sws_scale(scaler_.get(), picture->data, picture->linesize, 0, from.size.height, scaled_->data,
                      scaled_->linesize),
            "cannot scale a picture");

  picture = black_picture(form_);
  const int left = (form_.size.width - scaled_->width) / 4 * 2;
  const int top = (form_.size.height - scaled_->height) / 4 * 2;
  for (int plane = 0; plane < kPlanes; ++plane) {
    const int shift = plane == 0 ? 0 : av_pix_fmt_desc_get(form_.pixels)->log2_chroma_h;
    const std::ptrdiff_t pitch = picture->linesize[plane];
    av_image_copy_plane(
        picture->data[plane] + (top >> shift) * pitch + av_image_get_linesize(form_.pixels, left, plane),
        picture->linesize[plane], scaled_->data[plane], scaled_->linesize[plane],
        av_image_get_linesize(form_.pixels, scaled_->width, plane), scaled_->height >> shift);
  }
  return picture;
}

void Fitter::prepare(const PictureForm& from) {
  const Size size = fitted(from.size, form_.size);
  scaled_ = black_picture({size, form_.pixels, form_.coding});
  scaler_ = av::own(sws_alloc_context());
  // The ranges must be known at the start, or a picture of the right size would only be copied.
  const std::pair<const char*, int> options[] = {
      {"srcw", from.size.width},
      {"srch", from.size.height},
      {"src_format", from.pixels},
      {"src_range", from.coding.full_range},
      {"dstw", size.width},
      {"dsth", size.height},
      {"dst_format", form_.pixels},
      {"dst_range", form_.coding.full_range},
      {"sws_flags", SWS_BICUBIC | SWS_ACCURATE_RND | SWS_BITEXACT}};
  for (const auto& [name, value] : options) {
    av::check(av_opt_set_int(scaler_.get(), name, value, 0), "cannot set up the scaler");
  }
  av::check(sws_init_context(scaler_.get(), nullptr, nullptr), "cannot set up the scaler");
  // Some versions report a failure whenever both sides are YUV, so the result says nothing.
  constexpr int kUnchanged = 1 << 16;
  sws_setColorspaceDetails(scaler_.get(), sws_getCoefficients(from.coding.matrix),
                           from.coding.full_range ? 1 : 0, sws_getCoefficients(form_.coding.matrix),
                           form_.coding.full_range ? 1 : 0, 0, kUnchanged, kUnchanged);
  from_ = from;
}

}  // namespace skysift::video
