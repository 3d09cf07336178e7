// See stages/common/lanes.h for how this file is included.

/// The sums that `blur` gives for the places 0 to kCount - 1. One window slides each way, so that a step
/// takes two calls of `at` for all of them.
template <int kCount, class Lane, class Sample>
HOST_DEVICE void blur_neighbours(Lane (&sums)[kCount], const Octaves& op, const Sample& at) {
  Lane before[kCount];
  Lane after[kCount];
  UNROLL
  for (int i = 0; i < kCount; ++i) {
    before[i] = after[i] = at(i);
    sums[i] = Splat(before[i], op.weights[0]) * before[i];
  }
  // Unrolled, the windows move by renaming registers.
#ifdef __CUDACC__
#pragma unroll 4
#else
#pragma GCC unroll 4
#endif
  for (int k = 1; k <= op.radius; ++k) {
    UNROLL
    for (int i = 0; i < kCount - 1; ++i) {
      before[kCount - 1 - i] = before[kCount - 2 - i];
      after[i] = after[i + 1];
    }
    before[0] = at(-k);
    after[kCount - 1] = at(kCount - 1 + k);
    UNROLL
    for (int i = 0; i < kCount; ++i) {
      sums[i] = MulAdd(Splat(sums[i], op.weights[k]), before[i] + after[i], sums[i]);
    }
  }
}
