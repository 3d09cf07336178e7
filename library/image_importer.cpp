#include "library/image_importer.h"

#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/core/picture_planes.h"
#include "pipeline/media/libav.h"

namespace skysift {
namespace {

ColorMatrix matrix_of(const ImageView& image) {
  switch (image.matrix) {
    case YuvMatrix::kBt601:
      return ColorMatrix::kBt601;
    case YuvMatrix::kBt709:
      return ColorMatrix::kBt709;
    case YuvMatrix::kBt2020:
      return ColorMatrix::kBt2020;
    default:
      return av::color_matrix(AVCOL_SPC_UNSPECIFIED, {image.width, image.height});
  }
}

PictureFormat format_of(const ImageView& image, bool keep_color) {
  PictureFormat format;
  format.stored = {image.width, image.height};
  if (image.format == PixelFormat::kRgb || image.format == PixelFormat::kBgr) {
    format.layout = PixelLayout::kRgb;
  } else if (image.format == PixelFormat::kGray8 || image.format == PixelFormat::kGray16) {
    format.extra_bits = image.format == PixelFormat::kGray16 ? 8 : 0;
    format.full_range = true;
  } else {
    format.full_range = image.full_range;
    if (keep_color) {
      format.layout = image.format == PixelFormat::kNv12 ? PixelLayout::kSemiPlanar : PixelLayout::kPlanar;
      format.chroma_shift_x = format.chroma_shift_y = 1;
      format.matrix = matrix_of(image);
    }
  }
  return format;
}

void check_size(Size size) {
  if (size.width < 1 || size.height < 1) {
    throw UsageError(fmt::format("a picture of {}x{} is empty", size.width, size.height));
  }
  try {
    check_picture_size(size);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

void copy_swapping_red_and_blue(const std::byte* in, std::size_t bytes, std::byte* __restrict out) {
  for (std::size_t i = 0; i < bytes; i += 3) {
    out[i] = in[i + 2];
    out[i + 1] = in[i + 1];
    out[i + 2] = in[i];
  }
}

void pack(const ImageView& image, const PictureFormat& format, std::byte* out) {
  const std::vector<Size> planes = planes_of(format);
  for (std::size_t plane = 0; plane < planes.size(); ++plane) {
    const std::size_t row_bytes = planes[plane].width;
    const std::size_t stride = image.strides[plane] > 0 ? image.strides[plane] : row_bytes;
    const auto* first = static_cast<const std::byte*>(image.planes[plane]);
    if (first == nullptr) {
      throw UsageError(fmt::format("plane {} is null", plane));
    }
    if (stride < row_bytes) {
      throw UsageError(
          fmt::format("the stride of plane {} is {}, expected at least {} bytes", plane, stride, row_bytes));
    }
    for (int y = 0; y < planes[plane].height; ++y, out += row_bytes) {
      if (image.format == PixelFormat::kBgr) {
        copy_swapping_red_and_blue(first + y * stride, row_bytes, out);
      } else {
        std::memcpy(out, first + y * stride, row_bytes);
      }
    }
  }
}

}  // namespace

ImageImporter::ImageImporter(Device& device, bool keep_color)
    : device_(device),
      keep_color_(keep_color),
      pool_(device, device.limits().decode_bytes / 8),
      queue_(device.make_queue()) {}

Picture ImageImporter::import(const ImageView& image) {
  check_size({image.width, image.height});
  const PictureFormat format = format_of(image, keep_color_);
  Picture picture{format, pool_.take(format.bytes())};
  if (device_.is_host()) {
    pack(image, format, picture.pixels.get());
    return picture;
  }
  if (staging_bytes_ < format.bytes()) {
    staging_ = device_.allocate_staging(format.bytes());
    staging_bytes_ = format.bytes();
  }
  pack(image, format, staging_.get());
  queue_->copy(picture.pixels.get(), staging_.get(), format.bytes());
  queue_->finish();
  return picture;
}

}  // namespace skysift
