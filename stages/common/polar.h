#pragma once

#include "stages/common/lanes.h"

namespace skysift {

inline constexpr float kPi = 3.14159265F;

struct Vec2 {
  float x, y;
};

HOST_DEVICE float length_of(Vec2 vector) {
  return Sqrt(vector.x * vector.x + vector.y * vector.y);
}

/// `angle` is in 0..2 pi. Its sine and cosine come from series, since the libraries' would differ.
HOST_DEVICE Vec2 from_polar(float length, float angle) {
  const int quarters = static_cast<int>(angle * (2 / kPi) + 0.5F);
  const float rest = angle - static_cast<float>(quarters) * (kPi / 2);
  const float square = rest * rest;
  const float signed_length = quarters % 4 >= 2 ? -length : length;
  const float across =
      signed_length * rest * (1 - square * (1.0F / 6 - square * (1.0F / 120 - square * (1.0F / 5040))));
  const float along = signed_length * (1 - square * (0.5F - square * (1.0F / 24 - square * (1.0F / 720))));
  return quarters % 2 == 0 ? Vec2{along, across} : Vec2{-across, along};
}

}  // namespace skysift
