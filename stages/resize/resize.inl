// The math of `resize`. See stages/common/lanes.h for how this file is included.

/// The sum of `weight(tap) * sample(tap)`, in rising order.
template <class Weight, class Sample>
HOST_DEVICE auto weighted_sum(int taps, const Weight& weight, const Sample& sample) {
  auto sum = weight(0) * sample(0);
  for (int tap = 1; tap < taps; ++tap) {
    sum = MulAdd(weight(tap), sample(tap), sum);
  }
  return sum;
}
