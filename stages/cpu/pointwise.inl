// Runs pointwise operations. Include this inside Highway's namespace for an instruction set.

/// The compiler vectorises this loop for the instruction set. A copy of `op` cannot alias the output.
template <class Op>
HWY_NOINLINE void compute_stretch(const Op op, int left, int right, int y, int frame) {
  auto* HWY_RESTRICT out = op.out.row(y, frame);
  for (int x = left; x < right; ++x) {
    out[x] = op(x, y, frame);
  }
}

template <class Op>
void run_pointwise(const Op& op, int frames) {
  for_each_item(frames, op.out.size.height, kRowGrain, [&](int frame, int y) {
    in_whole_vectors(op.out.size.width,
                     [&](int left, int right) { compute_stretch(op, left, right, y, frame); });
  });
}
