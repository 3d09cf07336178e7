#include "stages/frame/picture_joiner.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/picture_planes.h"
#include "stages/crop/crop.h"
#include "stages/frame/frame.h"
#include "stages/frame/read_plane.h"
#include "stages/frame/views.h"

namespace skysift {
namespace {

bool has_chroma(const PictureFormat& format) {
  return format.layout == PixelLayout::kPlanar || format.layout == PixelLayout::kSemiPlanar;
}

void check_views(const PictureFormat& left, const PictureFormat& right) {
  const bool looks_alike = left.displayed() == right.displayed();
  if (!looks_alike || left.upright() != right.upright()) {
    const auto in_words = [&](const PictureFormat& view) {
      const Size size = looks_alike ? view.upright() : view.displayed();
      return fmt::format("{}{}x{}", looks_alike ? "stored as " : "", size.width, size.height);
    };
    throw Error(fmt::format("the views must be of one size, but the left is {} and the right is {}",
                            in_words(left), in_words(right)));
  }
  if (left.displayed().height != left.upright().height) {
    throw Error("views that are turned on their side must have square pixels");
  }
}

/// Two pictures on their way into one.
class Joining {
 public:
  Joining(const Picture& left, const Picture& right, const PictureStore& store, const Kernels& kernels)
      : left_(left), right_(right), store_(store), kernels_(kernels) {}

  /// Two like cameras take the first way. The others lose nothing either, but for the depth of unlike colour.
  Picture enqueue(Queue& queue) {
    const PictureFormat& left = left_.format;
    const PictureFormat& right = right_.format;
    const bool has_whole_chroma = left.stored.width % (1 << left.chroma_shift_x) == 0;
    const bool is_gray = left.layout == PixelLayout::kLuma && right.layout == PixelLayout::kLuma;
    if (left == right && left.orientation == Orientation{} && has_whole_chroma) {
      copy_rows(queue);
    } else if (!store_.keep_color || is_gray) {
      convert_to_luma(queue);
    } else if (has_chroma(left) && has_chroma(right) && left.full_range == right.full_range &&
               left.matrix == right.matrix) {
      convert_to_planes(queue);
    } else {
      convert_to_rgb(queue);
    }
    return std::move(joined_);
  }

 private:
  void allocate(PictureFormat format) {
    const Size view = left_.format.upright();
    format.stored = {2 * view.width, view.height};
    format.pixel_aspect = static_cast<double>(left_.format.displayed().width) / view.width;
    check_picture_size(format.stored);
    joined_ = {format, store_.pool.take(format.bytes())};
  }

  /// Calls `write` with each picture and its half of the plane that begins at `offset`.
  template <class T>
  void for_each_half(std::size_t offset, Size half, const auto& write) {
    for (const Picture* view : {&left_, &right_}) {
      std::byte* first = joined_.pixels.get() + offset + (view == &left_ ? 0 : half.width * sizeof(T));
      write(Pictures{{view->pixels.get()}, view->format}, View<T>{{first}, half, 2 * half.width});
    }
  }

  void copy_rows(Queue& queue) {
    allocate(left_.format);
    std::size_t offset = 0;
    for (const Size plane : planes_of(left_.format)) {
      for_each_half<std::uint8_t>(2 * offset, plane, [&](const Pictures& in, const View<std::uint8_t>& out) {
        kernels_.launch(Crop{{{in.data[0] + offset}, plane, plane.width}, out, 0, 0}, 1, queue);
      });
      offset += plane.area();
    }
  }

  void convert_to_luma(Queue& queue) {
    const int white = std::max(deep_gray_white(left_.format), deep_gray_white(right_.format));
    allocate({.stored = {},
              .extra_bits = 8,
              .full_range = true,
              .orientation = {},
              .padding_bits = padding_bits_for(white)});
    for_each_half<std::uint16_t>(0, left_.format.upright(), [&](const Pictures& in, const auto& out) {
      kernels_.launch(read_deep_gray(in, out, white), 1, queue);
    });
  }

  void convert_to_planes(Queue& queue) {
    const PictureFormat& left = left_.format;
    const int white = wide_white(left) == wide_white(right_.format) ? wide_white(left) : kSixteenBitWhite;
    allocate({.stored = {},
              .layout = PixelLayout::kPlanar,
              .extra_bits = 8,
              .full_range = left.full_range,
              .matrix = left.matrix,
              .orientation = {},
              .padding_bits = padding_bits_for(white)});
    for (int plane = 0; plane < 3; ++plane) {
      const std::size_t offset = plane * joined_.format.stored.area() * sizeof(std::uint16_t);
      for_each_half<std::uint16_t>(offset, left.upright(), [&](const Pictures& in, const auto& out) {
        const Rescaling rescale = rescaling(wide_white(in.format), white, plane);
        kernels_.launch(ViewToSamples{in, upright_plane(in.format, plane), out, rescale}, 1, queue);
      });
    }
  }

  void convert_to_rgb(Queue& queue) {
    allocate({.stored = {}, .layout = PixelLayout::kRgb, .orientation = {}});
    for_each_half<Rgb>(0, left_.format.upright(), [&](const Pictures& in, const auto& out) {
      enqueue_color(in, out, 1, kernels_, queue);
    });
  }

  const Picture& left_;
  const Picture& right_;
  const PictureStore& store_;
  const Kernels& kernels_;
  Picture joined_;
};

}  // namespace

PictureJoiner picture_joiner(const Kernels& kernels) {
  return [&kernels](const Picture& left, const Picture& right, const PictureStore& store, Queue& queue) {
    check_views(left.format, right.format);
    Picture joined = Joining(left, right, store, kernels).enqueue(queue);
    queue.finish();
    return joined;
  };
}

}  // namespace skysift
