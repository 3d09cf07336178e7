// One pass of a Gaussian blur. See stages/common/lanes.h for how this file is included.

/// Blurs the samples `at(-radius)` to `at(radius)`. `weight(k)` is the weight at distance k.
template <class Weight, class Sample>
HOST_DEVICE auto blur(int radius, const Weight& weight, const Sample& at) {
  auto sum = weight(0) * at(0);
  UNROLL
  for (int k = 1; k <= radius; ++k) {
    sum = MulAdd(weight(k), at(-k) + at(k), sum);
  }
  return sum;
}
