#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "pipeline/graph/kinds.h"
#include "stages/frame/picture_joiner.h"
#include "tests/conformance/support/compare.h"
#include "tests/conformance/support/pictures.h"
#include "tests/conformance/support/random.h"

// tests/end_to_end/test_rigs.py compares the lens models with OpenCV's.

namespace skysift::conformance {
namespace {

constexpr Size kViewSizes[] = {{1, 1}, {2, 3}, {37, 21}, {130, 19}};

template <class T>
Bytes input_bytes_of(const std::vector<T>& values, const Port& port) {
  Bytes bytes(port.bytes(), StageRunner::kPoison);
  std::memcpy(bytes.data(), values.data(), values.size() * sizeof(T));
  return bytes;
}

template <class T>
std::vector<T> run_one(const Target& target, const Stage& stage, const Bytes& input) {
  const std::vector<Output> outputs = run_batch(target, stage, {input, input});
  expect_bytes_of_best_cpu(target, stage, {input, input}, outputs);
  return outputs.back().array<T>(0);
}

/// A rig without distortion, whose rectified left view shows the point (x + 1.25, y - 0.75) at (x, y).
/// The right one's centre is 3 pixels further left, and the focal length times the baseline is 25.
class ShiftedRig {
 public:
  explicit ShiftedRig(Size size) {
    std::ofstream(path_) << fmt::format(
        "image_size: [{0}, {1}]\nM1: {2}\nM2: {2}\nD1: []\nD2: []\nR1: [0, 0, 0.0]\nR2: [0, 0, 0.0]\n"
        "P1: [100, 0, 8.75, 0, 0, 100, 10.75, 0, 0, 0, 1, 0]\n"
        "P2: [100, 0, 5.75, -25, 0, 100, 10.75, 0, 0, 0, 1, 0]\n",
        size.width, size.height, "[100, 0, 10, 0, 100, 10, 0, 0, 1]");
  }
  ~ShiftedRig() { std::remove(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  static inline int count_ = 0;  // A process reads each path once.
  std::string path_ =
      std::filesystem::temp_directory_path() / fmt::format("skysift-rig-{}-{}.yaml", getpid(), ++count_);
};

TEST_P(Conformance, RectifyBlendsDeepGray) {
  Random random(1);
  for (const Size size : kViewSizes) {
    const Image image = reference::make_image(size, 1, [&](int, int, int) { return random.below(65536); });
    const Image expected = reference::make_image(size, 1, [&](int x, int y, int) {
      if (y == 0 || x + 1 == size.width) {
        return 0.0;
      }
      const auto in_row = [&](int row) {
        return 0.75 * image.at(x + 1, row) + 0.25 * image.at(std::min(x + 2, size.width - 1), row);
      };
      return 0.75 * in_row(y - 1) + 0.25 * in_row(y);
    });
    const ShiftedRig rig(size);
    const Port port = Port::plane(kGray16Image, "image", kUint16, size);
    const std::vector<std::uint16_t> levels(image.values.begin(), image.values.end());
    const std::vector<std::uint16_t> found = run_one<std::uint16_t>(
        GetParam(), stage_of("rectify", {{"calibration", rig.path()}, {"camera", "left"}}, port),
        input_bytes_of(levels, port));
    Image actual(size);
    actual.values.assign(found.begin(), found.end());
    EXPECT_TRUE(is_near(actual, expected, kRounding));
  }
}

TEST_P(Conformance, DepthIsKnownWhereBothCamerasSeeSomethingAhead) {
  Random random(2);
  for (const Size size : kViewSizes) {
    std::vector<float> disparities(size.area());
    std::ranges::generate(disparities, [&] {
      const float special[] = {NAN, INFINITY, -INFINITY, 3, -2};
      return random.below(4) == 0 ? special[random.below(5)] : static_cast<float>(random.below(12));
    });
    const ShiftedRig rig(size);
    const Port port = Port::plane(kDisparity, "disparity", kFloat32, size);
    const std::vector<float> depths =
        run_one<float>(GetParam(), stage_of("depth", {{"calibration", rig.path()}}, port),
                       input_bytes_of(disparities, port));
    for (int pixel = 0; pixel < std::ssize(depths); ++pixel) {
      const int x = pixel % size.width;
      const double disparity = disparities[pixel];
      const bool is_seen =
          pixel >= size.width && x + 1 < size.width && x >= disparity && x - disparity + 4 < size.width;
      if (is_seen && disparity > 3 && std::isfinite(disparity)) {
        ASSERT_NEAR(depths[pixel], 25 / (disparity - 3), 1e-5) << pixel;
      } else {
        ASSERT_TRUE(std::isnan(depths[pixel])) << pixel;
      }
    }
  }
}

/// What `frame` makes of the two pictures, once they are joined.
Image joined_frame(const Target& target, Kind kind, const Picture& left, const Picture& right) {
  const Backend& backend = use_backend(target);
  BufferPool pool(*backend.device, 0);
  const std::unique_ptr<Queue> queue = backend.device->make_queue();
  const auto upload = [&](const Picture& picture) {
    const Bytes bytes = bytes_of(picture);
    skysift::Picture stored{picture.format, pool.take(bytes.size())};
    queue->copy(stored.pixels.get(), bytes.data(), bytes.size());
    queue->finish();
    return stored;
  };
  const skysift::Picture joined = picture_joiner(backend.kernels)(
      upload(left), upload(right), {*backend.device, pool, kind == kColorImage}, *queue);
  Bytes bytes(joined.format.bytes());
  queue->copy(bytes.data(), joined.pixels.get(), bytes.size());
  queue->finish();
  return run_batch(target, frame_stage(kind, joined.format), {bytes}).front().image();
}

TEST_P(Conformance, EachHalfOfAJoinedPictureIsItsView) {
  Random random(3);
  for (const Size size : {Size{18, 7}, Size{5, 6}}) {
    const std::vector<PictureFormat> formats = storage_formats(size);
    const std::vector<Orientation> turns = all_orientations();
    for (const PictureFormat& format : formats) {
      PictureFormat other = formats[random.below(static_cast<int>(formats.size()))];
      other.orientation = turns[random.below(static_cast<int>(turns.size()))];
      other.stored = other.orientation.transpose ? Size{size.height, size.width} : size;
      for (const PictureFormat& right_format : {format, other}) {
        const Picture views[] = {noise_picture(format, 1), noise_picture(right_format, 2)};
        const Image gray = joined_frame(GetParam(), kGrayImage, views[0], views[1]);
        const Image color = joined_frame(GetParam(), kColorImage, views[0], views[1]);
        for (int side = 0; side < 2; ++side) {
          const Picture& view = views[side];
          const auto half = [&](const Image& image) { return cropped(image, side * size.width, 0, size); };
          // RGB's gray is rounded twice here. Deep luma in limited range is stretched before it is rounded
          // here, and afterwards when alone.
          const bool is_deep_and_limited = view.format.extra_bits > 0 && !view.format.full_range;
          const int slack = is_deep_and_limited || view.format.layout == PixelLayout::kRgb ? 1 : 0;
          EXPECT_TRUE(is_near(half(gray), turned(luma_of(view), view.format.orientation), slack));
          EXPECT_TRUE(is_near(half(color), rounded(turned(color_of(view), view.format.orientation)), 1));
        }
      }
    }
  }
}

}  // namespace
}  // namespace skysift::conformance
