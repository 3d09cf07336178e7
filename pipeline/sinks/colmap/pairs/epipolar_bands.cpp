#include "pipeline/sinks/colmap/pairs/epipolar_bands.h"

#include <algorithm>
#include <cmath>

namespace skysift::mapping {
namespace {

/// Of both keyframes together. Narrower bands would cost less, but let more wrong matches pass as inliers.
constexpr std::size_t kFeaturesPerBand = 2048;
constexpr std::size_t kSamplingStep = 16;

using Triple = std::array<double, 3>;

Triple cross(const Triple& a, const Triple& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double magnitude(const Triple& v) {
  return std::abs(v[0]) + std::abs(v[1]) + std::abs(v[2]);
}

/// The epipolar lines of the second picture, each with a number from -1 to 1 that rises as they turn.
class Pencil {
 public:
  explicit Pencil(const Link& guide) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto column_of = [i](const std::vector<double>& rows) {
        return Triple{rows[i], rows[3 + i], rows[6 + i]};
      };
      // A homography fits any epipole.
      columns_[i] = guide.fundamental.empty() ? cross({1, 0, 0}, column_of(guide.homography))
                                              : column_of(guide.fundamental);
    }
    epipole_ = std::ranges::max(
        {cross(columns_[0], columns_[1]), cross(columns_[1], columns_[2]), cross(columns_[2], columns_[0])},
        {}, magnitude);
    implied_ = std::ranges::max_element(epipole_, {}, [](double value) { return std::abs(value); }) -
               epipole_.begin();
  }

  [[nodiscard]] double of_first(const Keypoint& point) const {
    Triple line;
    for (std::size_t i = 0; i < line.size(); ++i) {
      line[i] = columns_[0][i] * point.x + columns_[1][i] * point.y + columns_[2][i];
    }
    return number_of(line);
  }
  [[nodiscard]] double of_second(const Keypoint& point) const {
    return number_of(cross(epipole_, {point.x, point.y, 1}));
  }

 private:
  /// A line through the epipole is fixed by the ratio of two of its coefficients.
  [[nodiscard]] double number_of(const Triple& line) const {
    const double a = line[(implied_ + 1) % 3];
    const double b = line[(implied_ + 2) % 3];
    const double size = std::abs(a) + std::abs(b);
    return size > 0 ? (a < 0 ? -b : b) / size : 0;
  }

  std::array<Triple, 3> columns_{};  ///< Of the fundamental matrix.
  Triple epipole_{};
  std::size_t implied_ = 0;
};

}  // namespace

std::vector<ListPair> epipolar_bands(const Features& first, const Features& second, const Link& guide) {
  const Pencil pencil(guide);
  std::array<std::vector<double>, 2> lines;
  for (const Keypoint& point : first.keypoints) {
    lines[0].push_back(pencil.of_first(point));
  }
  for (const Keypoint& point : second.keypoints) {
    lines[1].push_back(pencil.of_second(point));
  }

  std::vector<double> sample;
  for (const std::vector<double>& side : lines) {
    for (std::size_t index = 0; index < side.size(); index += kSamplingStep) {
      sample.push_back(side[index]);
    }
  }
  std::ranges::sort(sample);
  std::vector<ListPair> bands(divide_up(lines[0].size() + lines[1].size(), kFeaturesPerBand));
  std::vector<double> borders;
  for (std::size_t band = 1; band < bands.size(); ++band) {
    borders.push_back(sample[band * sample.size() / bands.size()]);
  }

  for (std::size_t side = 0; side < lines.size(); ++side) {
    for (std::uint32_t index = 0; index < lines[side].size(); ++index) {
      bands[std::ranges::upper_bound(borders, lines[side][index]) - borders.begin()][side].push_back(index);
    }
  }
  std::erase_if(bands, [](const ListPair& band) { return band[0].empty() || band[1].empty(); });
  return bands;
}

}  // namespace skysift::mapping
