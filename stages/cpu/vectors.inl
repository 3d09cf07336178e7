// Float vectors for one instruction set. Include this inside Highway's namespace for it, before shared math.

namespace hn = hwy::HWY_NAMESPACE;

/// Padded rows are multiples of 16 elements long, so no vector may be longer.
using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(FloatTag()));

HWY_INLINE Floats splat(float value) {
  return hn::Set(FloatTag(), value);
}

HWY_INLINE Floats Splat(Floats /*like*/, float value) {  // NOLINT(readability-identifier-naming)
  return splat(value);
}

HWY_INLINE Floats load(const float* from) {
  return hn::LoadU(FloatTag(), from);
}

HWY_INLINE void store(Floats values, float* to) {
  hn::StoreU(values, FloatTag(), to);
}

/// Stores the lanes for which a row has `room`.
template <class Tag>
HWY_INLINE void store_within(hn::Vec<Tag> values, Tag tag, hn::TFromD<Tag>* to, int room) {
  constexpr int kCount = static_cast<int>(hn::MaxLanes(Tag()));
  if (room >= kCount) {
    hn::StoreU(values, tag, to);
    return;
  }
  hn::TFromD<Tag> all[kCount];
  hn::StoreU(values, tag, all);
  __builtin_memcpy(to, all, room * sizeof(*to));
}

/// Truncates.
HWY_INLINE Ints to_ints(Floats values) {
  return hn::ConvertTo(IntTag(), values);
}

HWY_INLINE Floats to_floats(Ints values) {
  return hn::ConvertTo(FloatTag(), values);
}

HWY_INLINE Floats load_bytes(const std::uint8_t* from) {
  return to_floats(hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<std::uint8_t, FloatTag>(), from)));
}
