// Whether SIFT's keypoints lie where things are in the picture. No reference detector is involved.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "tests/conformance/support/keypoints.h"
#include "tests/conformance/support/random.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

constexpr int kBlobsPerSide = 8;

struct Blob {
  double x, y;
};

/// A grid of Gaussian blobs on middle gray, each at a random place near the middle of its square.
struct BlobField {
  BlobField(double sigma, double height)
      : square(static_cast<int>(8 * sigma) + 8), gray({kBlobsPerSide * square, kBlobsPerSide * square}) {
    Random random(square);
    const auto centre = [&](int index) { return (index + 0.5) * square + random.between(-2, 2); };
    for (int i = 0; i < kBlobsPerSide * kBlobsPerSide; ++i) {
      blobs.push_back({centre(i % kBlobsPerSide), centre(i / kBlobsPerSide)});
    }
    gray = rounded(reference::make_image(gray.size, 1, [&](int x, int y, int) {
      const Blob& blob = blobs[y / square * kBlobsPerSide + x / square];
      const double distance_squared = (x - blob.x) * (x - blob.x) + (y - blob.y) * (y - blob.y);
      return 128 + height * std::exp(-distance_squared / (2 * sigma * sigma));
    }));
  }

  int square;
  Image gray;
  std::vector<Blob> blobs;
};

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

void check_blobs(const Target& target, double sigma, double height, bool upscale) {
  SCOPED_TRACE(fmt::format("Blobs of sigma {} and height {}, upscale: {}", sigma, height, upscale));
  const BlobField field(sigma, height);
  const std::vector<Keypoint> keypoints =
      run_sift(target, field.gray, keeping_all(field.gray.size, {.upscale = upscale, .contrast = 0.02}));

  std::vector<double> errors_x;
  std::vector<double> errors_y;
  std::vector<double> scales;
  for (const Blob& blob : field.blobs) {
    const auto found = std::ranges::find_if(keypoints, [&](const Keypoint& keypoint) {
      return std::hypot(keypoint.x - blob.x, keypoint.y - blob.y) < 0.25;
    });
    ASSERT_TRUE(found != keypoints.end()) << "Nothing lies near the blob at " << blob.x << ", " << blob.y;
    errors_x.push_back(found->x - blob.x);
    errors_y.push_back(found->y - blob.y);
    scales.push_back(found->scale);
  }
  // A difference of Gaussians peaks where the blob's size, less the input's own blur, lies midway between the
  // scales of its two layers.
  const double scale = std::sqrt(sigma * sigma - 0.25) / std::exp2(1.0 / 6);
  EXPECT_NEAR(mean_of(errors_x), 0, 0.05);
  EXPECT_NEAR(mean_of(errors_y), 0, 0.05);
  EXPECT_NEAR(mean_of(scales) / scale, 1, 0.06);
}

TEST_P(Conformance, SiftPlacesBrightAndDarkBlobsWithoutBias) {
  for (const double height : {120, -120}) {
    check_blobs(GetParam(), 2.9, height, /*upscale=*/false);
    check_blobs(GetParam(), 5.7, height, /*upscale=*/false);
    check_blobs(GetParam(), 1.5, height, /*upscale=*/true);
    check_blobs(GetParam(), 2.9, height, /*upscale=*/true);
  }
}

/// The picture after a quarter turn from +x towards +y.
Image quarter_turned(const Image& gray) {
  return turned(gray, {.transpose = true, .mirror_x = true});
}

/// Moves keypoints of a picture of `size` along with such a turn.
void turn_a_quarter(std::vector<Keypoint>& keypoints, Size size) {
  for (Keypoint& keypoint : keypoints) {
    const double x = keypoint.x;
    keypoint.x = size.height - 1 - keypoint.y;
    keypoint.y = x;
    keypoint.angle += std::numbers::pi / 2;
  }
}

bool are_alike(const Keypoint& first, const Keypoint& second) {
  return std::abs(first.x - second.x) < 0.01 && std::abs(first.y - second.y) < 0.01 &&
         std::abs(first.scale / second.scale - 1) < 0.001 &&
         std::abs(first.response - second.response) < 2e-6 &&
         angle_between(first.angle, second.angle) < 0.01 &&
         cosine_between(first.descriptor, second.descriptor) > 0.999;
}

/// The share of `keypoints` that are among `others` too.
double share_among(const std::vector<Keypoint>& keypoints, const std::vector<Keypoint>& others) {
  const auto is_among = [&](const Keypoint& keypoint) {
    return std::ranges::any_of(others, [&](const Keypoint& other) { return are_alike(keypoint, other); });
  };
  return static_cast<double>(std::ranges::count_if(keypoints, is_among)) / keypoints.size();
}

void check_turns(const Target& target, Size size, bool upscale) {
  const Settings settings = keeping_all(size, {.upscale = upscale});
  Image gray = terrain(size);
  std::vector<Keypoint> expected = run_sift(target, gray, settings);
  for (const int degrees : {90, 180, 270}) {
    SCOPED_TRACE(fmt::format("Turned by {} degrees, upscale: {}", degrees, upscale));
    turn_a_quarter(expected, gray.size);
    gray = quarter_turned(gray);
    const std::vector<Keypoint> actual = run_sift(target, gray, settings);
    // Sums in another order round differently, which tips a few close decisions.
    EXPECT_GT(share_among(expected, actual), 0.99);
    EXPECT_GT(share_among(actual, expected), 0.99);
  }
}

// With sides of 2^k * n + 1, every octave's grid has samples on both edges, and so turns onto itself.
TEST_P(Conformance, SiftKeypointsTurnWithThePicture) {
  check_turns(GetParam(), {321, 257}, /*upscale=*/false);
  check_turns(GetParam(), {161, 129}, /*upscale=*/true);
}

}  // namespace
}  // namespace skysift::conformance
