// Vectors with a pixel in each lane. Include this inside Highway's namespace for an instruction set, after
// stages/cpu/vectors.inl.

using ByteTag = hn::Rebind<std::uint8_t, FloatTag>;

// Whole vectors at any address. For AVX2 a memcpy would go through the stack, in halves.

HWY_INLINE Ints load_words(const std::uint8_t* from) {
#if HWY_TARGET == HWY_SCALAR
  Ints words;
  std::memcpy(&words, from, sizeof(words));
  return words;
#else
  return hn::BitCast(IntTag(), hn::LoadU(hn::Repartition<std::uint8_t, IntTag>(), from));
#endif
}

HWY_INLINE void store_words(Ints words, std::uint8_t* to) {
#if HWY_TARGET == HWY_SCALAR
  std::memcpy(to, &words, sizeof(words));
#else
  const hn::Repartition<std::uint8_t, IntTag> tag;
  hn::StoreU(hn::BitCast(tag, words), tag, to);
#endif
}

/// Puts a pixel into the low bytes of each lane. For colour, it reads 4 bytes for each lane.
template <int kChannels>
HWY_INLINE Ints load_pixels(const std::uint8_t* from) {
  if constexpr (kChannels == 1) {
    return hn::PromoteTo(IntTag(), hn::LoadU(ByteTag(), from));
  } else {
    Ints words = load_words(from);
#if HWY_TARGET != HWY_SCALAR
    // Bytes move only within blocks of 16, so each block first gets the 12 bytes of its pixels.
    static constexpr int kWords[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
    alignas(16) static constexpr int kBytes[] = {0x02020100, 0x05050403, 0x08080706, 0x0B0B0A09};
    words = hn::TableLookupLanes(words, hn::SetTableIndices(IntTag(), kWords));
    words = hn::TableLookupBytes(words, hn::LoadDup128(IntTag(), kBytes));
#endif
    return words;
  }
}

/// The reverse of `load_pixels`, for pixels of one to three bytes, of which a row has `room` for so many.
template <int kPixelBytes>
HWY_INLINE void store_pixels(Ints words, std::uint8_t* to, int room) {
  if constexpr (kPixelBytes == 1) {
    store_within(hn::DemoteTo(ByteTag(), words), ByteTag(), to, room);
  } else if constexpr (kPixelBytes == 2) {
    const hn::Rebind<std::uint16_t, FloatTag> tag;
    store_within(hn::DemoteTo(tag, words), tag, reinterpret_cast<std::uint16_t*>(to), room);
  } else {
#if HWY_TARGET != HWY_SCALAR
    alignas(16) static constexpr int kBytes[] = {0x04020100, 0x09080605, 0x0E0D0C0A, 0};
    // Narrower vectors take the first few of these, which must lie within them.
    static constexpr int kWords[] = {0,  1,  2,  4 % kLanes, 5, 6, 8 % kLanes, 9 % kLanes,
                                     10, 12, 13, 14,         0, 0, 0,          0};
    words = hn::TableLookupBytes(words, hn::LoadDup128(IntTag(), kBytes));
    words = hn::TableLookupLanes(words, hn::SetTableIndices(IntTag(), kWords));
#endif
    // The whole vector spills into the next pixels, so those must be stored later.
    if (room * kPixelBytes >= kLanes * 4) {
      store_words(words, to);
    } else {
      std::uint8_t last[4 * kLanes];
      store_words(words, last);
      std::copy_n(last, std::min(room, kLanes) * kPixelBytes, to);
    }
  }
}
