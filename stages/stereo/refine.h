#pragma once

#include <cstdint>
#include <limits>

#include "stages/stereo/prepare.h"
#include "stages/stereo/winner.h"

// The steps after the paths: from the winners to the disparities.

namespace skysift::stereo {

/// Drops a winner that lies outside the right view, or whose pixel there has a better claim from a disparity
/// more than 1 away. The first and last columns are repeated, for the median.
struct CrossCheck {
  View<Level> winners;
  View<std::uint32_t> claims;
  View<Level> out;
  Settings settings;

  HOST_DEVICE Level operator()(int column, int y, int frame) const {
    const int x = clamp_to(column - 1, 0, winners.size.width - 1);
    const Level level = winners.row(y, frame)[x];
    const int index = Winner::index_of_level(level, settings);
    const int claimed = Winner::index_of_claim(claims.row(y, frame)[x + index]);
    const int right_x = x + index - settings.max_disparity();
    const bool is_seen = static_cast<unsigned>(right_x) < static_cast<unsigned>(winners.size.width);
    return is_seen && (!settings.cross_check || difference(claimed, index) <= 1) ? level : kInvalid;
  }
};

/// The median of 3x3 levels. An invalid one counts as the least.
struct Median {
  View<Level> in;
  View<Level> out;

  static HOST_DEVICE Level least(Level a, Level b) { return a < b ? a : b; }
  static HOST_DEVICE Level most(Level a, Level b) { return a > b ? a : b; }
  static HOST_DEVICE Level middle(Level a, Level b, Level c) {
    return most(least(a, b), least(most(a, b), c));
  }

  HOST_DEVICE Level operator()(int x, int y, int frame) const {
    Level lows[3];
    Level middles[3];
    Level highs[3];
    UNROLL
    for (int i = 0; i < 3; ++i) {
      const Level* row = in.row(clamp_to(y - 1 + i, 0, in.size.height - 1), frame) + x;
      lows[i] = least(least(row[0], row[1]), row[2]);
      middles[i] = middle(row[0], row[1], row[2]);
      highs[i] = most(most(row[0], row[1]), row[2]);
    }
    return middle(most(most(lows[0], lows[1]), lows[2]), middle(middles[0], middles[1], middles[2]),
                  least(least(highs[0], highs[1]), highs[2]));
  }
};

/// Whether two adjacent pixels belong to one region, when speckles are sought.
HOST_DEVICE bool are_joined(Level a, Level b) {
  return a != kInvalid && b != kInvalid && difference(a, b) <= 2 * kLevelsPerPixel;
}

/// Turns levels into disparities. A short gap in a row takes the farther of its two ends, since what only one
/// camera sees is background.
struct Finish {
  View<Level> in;
  View<float> out;
  Strided<Agreement> agreement;
  Settings settings;

  HOST_DEVICE float operator()(int x, int y, int frame) const { return of(in.row(y, frame)[x], x, y, frame); }

  /// `own` is the pixel's level.
  HOST_DEVICE float of(Level own, int x, int y, int frame) const {
    const Level level = own != kInvalid ? own : filling(in.row(y, frame), x);
    const float disparity =
        static_cast<float>(level + (settings.min_disparity - 1) * kLevelsPerPixel) / kLevelsPerPixel;
    const bool is_trusted = level != kInvalid && !(settings.check_views && agreement[frame]->is_false);
    return is_trusted ? disparity : std::numeric_limits<float>::quiet_NaN();
  }

  HOST_DEVICE Level filling(const Level* row, int x) const {
    int left = x;
    while (left > 0 && x - left < settings.fill && row[left] == kInvalid) {
      --left;
    }
    if (row[left] == kInvalid) {
      return kInvalid;
    }
    int right = x;
    while (right < in.size.width - 1 && right - left <= settings.fill && row[right] == kInvalid) {
      ++right;
    }
    return Median::least(row[left], row[right]);
  }
};

}  // namespace skysift::stereo
