// Several vectors as one lane type of the shared math, so that neighbouring results share their loads and
// weights. Include this inside Highway's namespace for an instruction set, after stages/cpu/vectors.inl.

template <int kCount>
struct Bundle {
  Floats parts[kCount];
};

/// The bundle of `part(0)` to `part(kCount - 1)`.
template <int kCount, class Part>
HWY_INLINE Bundle<kCount> bundle_of(const Part& part) {
  Bundle<kCount> bundle;
  UNROLL
  for (int i = 0; i < kCount; ++i) {
    bundle.parts[i] = part(i);
  }
  return bundle;
}

template <int kCount>
HWY_INLINE Bundle<kCount> operator+(const Bundle<kCount>& a, const Bundle<kCount>& b) {
  return bundle_of<kCount>([&](int i) { return a.parts[i] + b.parts[i]; });
}

template <int kCount>
HWY_INLINE Bundle<kCount> operator*(Floats weight, const Bundle<kCount>& values) {
  return bundle_of<kCount>([&](int i) { return weight * values.parts[i]; });
}

template <int kCount>
HWY_INLINE Bundle<kCount> MulAdd(Floats weight, const Bundle<kCount>& values, const Bundle<kCount>& sums) {
  return bundle_of<kCount>([&](int i) { return hn::MulAdd(weight, values.parts[i], sums.parts[i]); });
}
