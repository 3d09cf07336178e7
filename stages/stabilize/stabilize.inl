// The math of `stabilize`. See stages/common/lanes.h for how this file is included.

#include "stages/resize/resize.inl"

/// The input's column for the output's pixel `x`.
template <class V>
HOST_DEVICE V column_at(const Stabilize::Line& line, V x) {
  const V column = MulAdd(Splat(x, line.x_step), x, Splat(x, line.x_start)) /
                   MulAdd(Splat(x, line.w_step), x, Splat(x, line.w_start));
  return Min(Max(column, Splat(x, 0)), Splat(x, line.last_column));
}

/// The row in which the line crosses a column of the input.
template <class V>
HOST_DEVICE V row_at(const Stabilize::Line& line, V column) {
  const V row = MulAdd(Splat(column, line.slope), column, Splat(column, line.intercept));
  return Min(Max(row, Splat(row, 0)), Splat(row, line.last_row));
}

/// Interpolates at a position between the samples at `whole` - 1, `whole`, `whole` + 1 and `whole` + 2.
template <class V>
struct Cubic {
  V whole;
  V weights[Stabilize::kTaps];

  /// The results are `gain` times as large. A power of two there changes no rounding.
  HOST_DEVICE explicit Cubic(V position, float gain = 1) : whole(Floor(position)) {
    const V t = position - whole;
    const V squared = t * t;
    const auto of = [&](float coefficient) { return Splat(t, coefficient * gain); };
    weights[0] = t * MulAdd(t, MulAdd(t, of(-0.5F), of(1)), of(-0.5F));
    weights[1] = MulAdd(squared, MulAdd(t, of(1.5F), of(-2.5F)), of(1));
    weights[2] = t * MulAdd(t, MulAdd(t, of(-1.5F), of(2)), of(0.5F));
    weights[3] = squared * MulAdd(t, of(0.5F), of(-0.5F));
  }

  template <class Sample>
  HOST_DEVICE V operator()(const Sample& sample) const {
    return weighted_sum(
        Stabilize::kTaps, [&](int tap) { return weights[tap]; }, sample);
  }
};

/// Rounds to 0..255. The sum leaves that in the lowest bits of the float, sooner than a conversion would.
template <class V>
HOST_DEVICE V with_level_in_low_byte(V value) {
  return Min(Max(value, Splat(value, 0)), Splat(value, 255)) + Splat(value, 0x1p23F);
}

/// A stretch of an output row, and the columns of the input that it draws on. Their values where the line
/// crosses them are kept in between, in a plane of floats for each channel.
template <int kChannels, int kPixels>
struct Stretch {
  static constexpr int kMaxColumns = Stabilize::kMaxStep * kPixels + Stabilize::kTaps;

  const Stabilize& op;
  const std::uint8_t* pixels;  ///< Of the input.
  Stabilize::Line line;
  int end;           ///< Of its pixels.
  int first_column;  ///< May be -1, just as the last may lie beyond the input.
  int columns;

  HOST_DEVICE Stretch(const Stabilize& operation, int left, int y, int frame)
      : op(operation),
        pixels(op.in.pixels[frame]),
        line(op.line(y, frame)),
        end(clamp_to(left + kPixels, 0, op.size.width)),
        first_column(static_cast<int>(column_at(line, static_cast<float>(left))) - 1),
        columns(clamp_to(static_cast<int>(column_at(line, static_cast<float>(end - 1))) + 3 - first_column,
                         Stabilize::kTaps, kMaxColumns)) {}

  [[nodiscard]] HOST_DEVICE const std::uint8_t* input_row(int y) const {
    return pixels + std::ptrdiff_t{clamp_to(y, 0, op.size.height - 1)} * op.in.pitch;
  }

  /// Keeps a position's taps among the columns, whatever the map. It changes none that keeps to kMaxStep.
  template <class V>
  HOST_DEVICE V reachable(V column) const {
    const V last = Splat(column, static_cast<float>(first_column + columns - 3));
    return IfThenElse(Floor(column) > last, last,
                      Max(column, Splat(column, static_cast<float>(first_column + 1))));
  }

  /// Fills in one of the columns, with `gain` times what `to_float` makes of the levels.
  template <class Planes, class ToFloat>
  HOST_DEVICE void cross_column(int index, Planes& planes, float gain, const ToFloat& to_float) const {
    const int column = clamp_to(first_column + index, 0, op.size.width - 1);
    const Cubic cubic(row_at(line, static_cast<float>(column)), gain);
    const int row = static_cast<int>(cubic.whole);
    // An image has fewer than 2^30 bytes.
    const auto step_if = [&](bool is_inside) { return is_inside ? op.in.pitch : 0; };
    const unsigned centre = row * op.in.pitch + column * kChannels;
    const unsigned below = centre + step_if(row + 1 < op.size.height);
    const unsigned taps[] = {centre - step_if(row > 0), centre, below,
                             below + step_if(row + 2 < op.size.height)};
    UNROLL
    for (int channel = 0; channel < kChannels; ++channel) {
      planes[channel][index] = cubic([&](int tap) { return to_float((pixels + taps[tap])[channel]); });
    }
  }
};
