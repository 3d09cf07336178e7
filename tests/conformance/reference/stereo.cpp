#include "tests/conformance/reference/stereo.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace skysift::reference {
namespace {

/// Less than any disparity.
constexpr double kNone = -std::numeric_limits<double>::infinity();

using Point = std::pair<int, int>;

bool is_inside(const Image& image, int x, int y) {
  return x >= 0 && x < image.size.width && y >= 0 && y < image.size.height;
}

double replicated(const Image& image, int x, int y) {
  return image.at(std::clamp(x, 0, image.size.width - 1), std::clamp(y, 0, image.size.height - 1));
}

Image smoothed(const Image& view, int bits) {
  return make_image(view.size, 1, [&](int x, int y, int /*channel*/) {
    const double mean = (replicated(view, x - 1, y) + 2 * view.at(x, y) + replicated(view, x + 1, y)) / 4;
    return std::round(mean * (bits == 8 ? 256 : 1));
  });
}

Image codes_of(const Image& smooth) {
  return make_image(smooth.size, 1, [&](int x, int y, int /*channel*/) {
    const double centre =
        std::floor((replicated(smooth, x, y - 1) + 2 * smooth.at(x, y) + replicated(smooth, x, y + 1)) / 4);
    int code = 0;
    for (int dy = -3; dy <= 3; ++dy) {
      for (int dx = -3; dx <= 3; ++dx) {
        if ((dx + dy) % 2 != 0) {
          code = 2 * code + (replicated(smooth, x + dx, y + dy) < centre ? 1 : 0);
        }
      }
    }
    return code;
  });
}

double contrast_of(const Image& smooth) {
  double sum = 0;
  for (int row = 0; row < 64; ++row) {
    for (int column = 0; column < 64; ++column) {
      const auto x = static_cast<int>((column + 0.5) / 64 * smooth.size.width);
      const auto y = static_cast<int>((row + 0.5) / 64 * smooth.size.height);
      sum += std::abs(smooth.at(x, y) - replicated(smooth, x - 1, y)) +
             std::abs(smooth.at(x, y) - replicated(smooth, x, y - 1));
    }
  }
  return std::max(1.0, std::floor(sum / (2 * 64 * 64)));
}

/// Channel k is for the disparity `min_disparity + k`.
Image matching_costs(const Image& left, const Image& right, const StereoOptions& options) {
  return make_image(left.size, options.disparities, [&](int x, int y, int k) {
    const int right_x = x - options.min_disparity - k;
    const double other = is_inside(right, right_x, y) ? right.at(right_x, y) : 0;
    return std::popcount(static_cast<unsigned>(left.at(x, y)) ^ static_cast<unsigned>(other));
  });
}

/// Hirschmueller's recurrence, for the paths that take steps of (dx, dy).
Image path_costs(Image costs, const Image& smooth, int dx, int dy, const StereoOptions& options) {
  const double contrast = contrast_of(smooth);
  const double slope = std::ceil((options.p2 - options.p1) / (4 * contrast) * 0x1p24) / 0x1p24;
  const auto [width, height] = costs.size;
  for (int pixel = 0; pixel < width * height; ++pixel) {
    const int x = dx >= 0 ? pixel % width : width - 1 - pixel % width;
    const int y = dy >= 0 ? pixel / width : height - 1 - pixel / width;
    if (!is_inside(costs, x - dx, y - dy)) {
      continue;
    }
    const double edge =
        std::clamp(std::abs(smooth.at(x, y) - smooth.at(x - dx, y - dy)) - contrast, 0.0, 4 * contrast);
    const double jump = options.p2 - std::floor(edge * slope);
    const double* before = &costs.at(x - dx, y - dy);
    const double least = *std::min_element(before, before + costs.channels);
    for (int k = 0; k < costs.channels; ++k) {
      const double beside = std::min(before[std::max(k - 1, 0)], before[std::min(k + 1, costs.channels - 1)]);
      costs.at(x, y, k) += std::min({before[k], beside + options.p1, least + jump}) - least;
    }
  }
  return costs;
}

Image total_costs(const Image& left, const Image& right, const StereoOptions& options) {
  const Image costs = matching_costs(codes_of(left), codes_of(right), options);
  constexpr Point kSteps[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1}};
  Image total(costs.size, costs.channels);
  for (int path = 0; path < options.paths; ++path) {
    const Image along = path_costs(costs, left, kSteps[path].first, kSteps[path].second, options);
    std::ranges::transform(total.values, along.values, total.values.begin(), std::plus());
  }
  return total;
}

/// The last of the cheapest.
int winner_at(const Image& total, int x, int y) {
  int best = 0;
  for (int k = 0; k < total.channels; ++k) {
    best = total.at(x, y, k) <= total.at(x, y, best) ? k : best;
  }
  return best;
}

bool is_unique(const Image& total, int x, int y, int best, double uniqueness) {
  const double limit = total.at(x, y, best) * (1 + std::round(uniqueness * 256) / 256);
  for (int k = 0; k < total.channels; ++k) {
    if (std::abs(k - best) > 1 && total.at(x, y, k) <= limit) {
      return false;
    }
  }
  return true;
}

double fraction_at(const Image& total, int x, int y, int best) {
  if (best == 0 || best == total.channels - 1) {
    return 0;
  }
  const double below = total.at(x, y, best - 1) - total.at(x, y, best);
  const double above = total.at(x, y, best + 1) - total.at(x, y, best);
  return std::clamp(std::trunc(32 * (below - above) / std::max(below, above)), -31.0, 31.0) / 64;
}

Image checked_winners(const Image& total, const StereoOptions& options) {
  Image result(total.size, 1, kNone);
  for (int y = 0; y < total.size.height; ++y) {
    std::map<int, std::pair<double, int>> best_of_right;
    for (int x = 0; x < total.size.width; ++x) {
      const int k = winner_at(total, x, y);
      if (!best_of_right.contains(x - k) || total.at(x, y, k) <= best_of_right[x - k].first) {
        best_of_right[x - k] = {total.at(x, y, k), k};
      }
    }
    for (int x = 0; x < total.size.width; ++x) {
      const int k = winner_at(total, x, y);
      const bool agrees = !options.cross_check || std::abs(best_of_right[x - k].second - k) <= 1;
      if (agrees && is_inside(total, x - k - options.min_disparity, y) &&
          is_unique(total, x, y, k, options.uniqueness)) {
        result.at(x, y) = options.min_disparity + k + fraction_at(total, x, y, k);
      }
    }
  }
  return result;
}

Image medians(const Image& image) {
  return make_image(image.size, 1, [&](int x, int y, int /*channel*/) {
    double window[9];
    for (int i = 0; i < 9; ++i) {
      window[i] = replicated(image, x + i % 3 - 1, y + i / 3 - 1);
    }
    std::ranges::sort(window);
    return window[4];
  });
}

std::vector<Point> flood(const Image& image, Point start, Image& seen) {
  std::vector<Point> region{start};
  seen.at(start.first, start.second) = 1;
  for (std::size_t i = 0; i < region.size(); ++i) {
    const auto [x, y] = region[i];
    for (const auto& [u, v] : {Point{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}}) {
      if (is_inside(image, u, v) && seen.at(u, v) == 0 && std::abs(image.at(u, v) - image.at(x, y)) <= 2) {
        seen.at(u, v) = 1;
        region.emplace_back(u, v);
      }
    }
  }
  return region;
}

Image without_speckles(Image image, int speckle) {
  Image seen(image.size);
  for (int y = 0; y < image.size.height; ++y) {
    for (int x = 0; x < image.size.width; ++x) {
      const std::vector<Point> region =
          seen.at(x, y) == 0 ? flood(image, {x, y}, seen) : std::vector<Point>();
      if (std::ssize(region) <= speckle) {
        for (const auto& [u, v] : region) {
          image.at(u, v) = kNone;
        }
      }
    }
  }
  return image;
}

Image filled(Image image, int fill) {
  for (int y = 0; y < image.size.height; ++y) {
    for (int x = 0, last = -1; x < image.size.width; ++x) {
      if (image.at(x, y) != kNone) {
        if (last >= 0 && x - last - 1 <= fill) {
          std::fill(&image.at(last + 1, y), &image.at(x, y), std::min(image.at(last, y), image.at(x, y)));
        }
        last = x;
      }
    }
  }
  return image;
}

double slope_at(const Image& view, int x, int y) {
  double slope = 0;
  for (const int dy : {-1, 0, 1}) {
    for (const int dx : {1, 2}) {
      slope += replicated(view, x + dx, y + dy) - replicated(view, x - dx, y + dy);
    }
  }
  return slope;
}

bool are_false(const Image& disparity, const Image& left, const Image& right) {
  std::vector<double> all[2];
  std::vector<double> matched[2];
  for (int y = 0; y < left.size.height; y += 7) {
    for (int x = 0; x < left.size.width; x += 7) {
      all[0].push_back(slope_at(left, x, y));
      all[1].push_back(slope_at(right, x, y));
      if (disparity.at(x, y) != kNone) {
        matched[0].push_back(slope_at(left, x, y));
        matched[1].push_back(slope_at(right, x - static_cast<int>(std::lround(disparity.at(x, y))), y));
      }
    }
  }
  const auto dot = [](const auto& a, const auto& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  const auto lengths = [&](const auto& two) { return std::sqrt(dot(two[0], two[0]) * dot(two[1], two[1])); };
  return dot(matched[0], matched[1]) <
         std::clamp(0.75 * lengths(matched), 0.15 * lengths(all), 0.4 * lengths(all));
}

std::uint64_t census_at(const Image& image, int x, int y, bool is_symmetric, bool skips_cross) {
  std::uint64_t code = 0;
  for (int place = 0; place < (is_symmetric ? 31 : 63); ++place) {
    const int dx = place % 9 - 4;
    const int dy = place / 9 - 3;
    if (is_symmetric) {
      code = 2 * code + (image.at(x + dx, y + dy) > image.at(x - dx, y - dy) ? 1 : 0);
    } else if (skips_cross ? dx * dy != 0 : place != 31) {
      code = 2 * code + (image.at(x, y) > image.at(x + dx, y + dy) ? 1 : 0);
    }
  }
  return code;
}

}  // namespace

std::vector<std::uint64_t> census(const Image& image, const std::string& variant) {
  std::vector<std::uint64_t> codes(image.size.area());
  for (int y = 3; y < image.size.height - 3; ++y) {
    for (int x = 4; x < image.size.width - 4; ++x) {
      codes[image.index(x, y, 0)] = census_at(image, x, y, variant == "symmetric", variant == "libsgm");
    }
  }
  return codes;
}

Image stereo(const Image& left, const Image& right, int bits, const StereoOptions& options) {
  const Image total = total_costs(smoothed(left, bits), smoothed(right, bits), options);
  const Image matches = without_speckles(medians(checked_winners(total, options)), options.speckle);
  Image result = options.check_views && are_false(matches, left, right) ? Image(left.size, 1, kNone)
                                                                        : filled(matches, options.fill);
  std::ranges::replace(result.values, kNone, std::numeric_limits<double>::quiet_NaN());
  return result;
}

}  // namespace skysift::reference
