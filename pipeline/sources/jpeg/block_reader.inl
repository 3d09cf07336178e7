// Huffman decoding on a CPU. It uses no vectors, but the newer instruction sets also have better shifts.

/// Blocks are transformed side by side, so each coefficient of so many lies together.
constexpr int kGroupBlocks = 16;

class BitReader {
 public:
  explicit BitReader(const std::uint8_t* start) : next_(start) { refill(); }

  /// A refill makes 56 bits valid.
  [[nodiscard]] HWY_INLINE std::uint32_t window() const { return bits_ >> 32; }
  [[nodiscard]] HWY_INLINE std::size_t pair_prefix() const { return bits_ >> (64 - kPairBits); }
  /// Negative once it has read past `end`.
  [[nodiscard]] HWY_INLINE std::ptrdiff_t bits_before(const std::uint8_t* end) const {
    return (end - next_) * 8 + static_cast<std::ptrdiff_t>(count_);
  }

  HWY_INLINE void refill() {
    std::uint64_t word = 0;
    std::memcpy(&word, next_, sizeof(word));
    bits_ |= be64toh(word) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }

  HWY_INLINE void skip(std::size_t bits) {
    bits_ <<= bits;
    count_ -= bits;
  }

 private:
  const std::uint8_t* next_;
  std::uint64_t bits_ = 0;
  std::size_t count_ = 0;
};

/// Reads the blocks of one component.
struct BlockReader {
  /// A pair of tokens may write so far past a block's end.
  static constexpr int kRanks = kBlockArea + 32;
  static constexpr std::size_t kUnit = TokenPair::kUnit;
  static constexpr std::size_t kLast = (kBlockArea - 1) * kUnit;

  const HuffmanTable* dc_table = nullptr;
  const TokenPairs* ac_pairs = nullptr;
  std::int16_t dc = 0;

  /// If kKeeps, writes the coefficients that are not zero, kGroupBlocks apart. Returns whether it was valid.
  template <bool kKeeps>
  HWY_INLINE bool read(BitReader& in, std::int16_t* out) {
    in.refill();
    const Token first = dc_table->find(in.window());
    dc = static_cast<std::int16_t>(dc + first.value(in.window()));
    put<kKeeps>(out, 0, dc);
    in.skip(first.bits());

    const TokenPairs& ac = *ac_pairs;
    std::size_t place = (first.step() - 1) * kUnit;  // Of the last coefficient that is settled.
    while (place < kLast) {
      if (read_pairs<kKeeps>(ac, in, out, place)) {
        break;
      }
      if (const TokenPair& pair = ac.pairs[in.pair_prefix()]; pair.first_bits != 0) {
        put<kKeeps>(out, place + pair.first_step, pair.first_value);  // The second is the next block's.
        in.skip(pair.first_bits);
        return place + pair.first_step == kLast;
      }
      in.refill();
      const Token token = ac.table.find(in.window());
      const int value = token.value(in.window());
      in.skip(token.bits());
      place += token.step() * kUnit;
      if (place > kLast) {
        return token.step() == Token::kEndOfBlock;
      }
      put<kKeeps>(out, place, value);
    }
    return place == kLast || place >= TokenPair::kEndOfBlock;
  }

  template <bool kKeeps>
  static HWY_INLINE void put(std::int16_t* out, std::size_t place, int value) {
    if constexpr (kKeeps) {
      out[place * (kGroupBlocks / kUnit)] = static_cast<std::int16_t>(value);
    }
  }

  /// Returns true at the block's end, and false before a token that is too long or may be its last.
  template <bool kKeeps>
  static HWY_INLINE bool read_pairs(const TokenPairs& ac, BitReader& in, std::int16_t* out,
                                    std::size_t& place) {
    constexpr int kPairsPerRefill =
        56 / kPairBits - 1;  // A prefix remains, so no look-up waits for a refill.
    // Each look-up comes before the stores of the pair before it. Many virtual machines forbid a load to pass
    // a store whose address is still unknown.
    TokenPair next = ac.pairs[in.pair_prefix()];
    std::size_t bits = ac.bits[in.pair_prefix()];
    for (;;) {
      in.refill();
#pragma GCC unroll 4
      for (int turn = 0; turn < kPairsPerRefill; ++turn) {
        const TokenPair pair = next;
        if (HWY_UNLIKELY(place + pair.first_step >= kLast)) {
          return false;
        }
        in.skip(bits);
        next = ac.pairs[in.pair_prefix()];
        bits = ac.bits[in.pair_prefix()];
        put<kKeeps>(out, place + pair.first_step, pair.first_value);
        put<kKeeps>(out, place + pair.second_step, pair.second_value);
        place += pair.step;
        if (place >= kLast) {
          return true;
        }
      }
    }
  }
};
