// See stages/common/lanes.h for how this file is included.

/// Steps go in groups, whose reads can be in flight at once. Those past the radius have no weight.
inline constexpr int kStepsInGroup = 4;

/// How far `blur_neighbours` reads.
HOST_DEVICE int reach_of(const LayerBlur& layer) {
  static_assert(kMaxBlurRadius % kStepsInGroup == 0);
  return round_up(layer.radius, kStepsInGroup);
}

/// The sums that `blur` gives for the places 0 to kCount - 1. One window slides each way, so that a step
/// takes two calls of `at` for all of them. A window keeps `at(place)` at `place` modulo kCount.
template <int kCount, class Lane, class Sample>
HOST_DEVICE void blur_neighbours(Lane (&sums)[kCount], const LayerBlur& layer, const Sample& at) {
  static_assert(kCount % kStepsInGroup == 0);
  Lane before[kCount];
  Lane after[kCount];
  UNROLL
  for (int i = 0; i < kCount; ++i) {
    before[i] = after[i] = at(i);
    sums[i] = Splat(before[i], layer.weights[0]) * before[i];
  }
  for (int done = 0;; done += kCount) {
    UNROLL
    for (int step = 1; step <= kCount; ++step) {
      const int k = done + step;
      if (step % kStepsInGroup == 1 && k > layer.radius) {
        return;
      }
      before[kCount - step] = at(-k);
      after[step - 1] = at(kCount - 1 + k);
      UNROLL
      for (int i = 0; i < kCount; ++i) {
        const Lane pair = before[(kCount + i - step) % kCount] + after[(i + step) % kCount];
        sums[i] = MulAdd(Splat(pair, layer.weights[k]), pair, sums[i]);
      }
    }
  }
}
