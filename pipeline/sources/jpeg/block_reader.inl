// Huffman decoding on a CPU. It uses no vectors, but the newer instruction sets also have better shifts.

/// Blocks are transformed side by side, so each coefficient of so many lies together.
constexpr int kGroupBlocks = 16;

class BitReader {
 public:
  explicit BitReader(const std::uint8_t* start) : next_(start) { refill(); }

  /// After a refill, all 32 bits are valid, and 25 still are after any token.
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

  const HuffmanTable* dc_table = nullptr;
  const TokenPairs* ac_pairs = nullptr;
  std::int16_t dc = 0;

  /// If kKeeps, writes the coefficients that are not zero, kGroupBlocks apart. Returns whether it was valid.
  template <bool kKeeps>
  HWY_INLINE bool read(BitReader& in, std::int16_t* out) {
    const auto put = [out](std::size_t rank, int value) HWY_ATTR {
      if constexpr (kKeeps) {
        out[rank * kGroupBlocks] = static_cast<std::int16_t>(value);
      }
    };
    constexpr std::size_t kLast = kBlockArea - 1;
    in.refill();
    const Token first = dc_table->find(in.window());
    dc = static_cast<std::int16_t>(dc + first.value(in.window()));
    put(0, dc);
    in.skip(first.bits());

    const TokenPairs& ac = *ac_pairs;
    std::size_t rank = first.step() - 1;  // Of the last coefficient that is settled.
    while (rank < kLast) {
      const std::size_t bits = ac.bits[in.pair_prefix()];
      const TokenPair& pair = ac.pairs[in.pair_prefix()];
      in.refill();
      if (HWY_LIKELY(bits != 0 && rank + pair.first_step < kLast)) {
        put(rank + pair.first_step, pair.first_value);
        put(rank + pair.second_step, pair.second_value);
        in.skip(bits);
        rank += pair.step;
      } else if (bits != 0) {  // The second token is the next block's.
        put(rank + pair.first_step, pair.first_value);
        in.skip(pair.first_bits);
        return rank + pair.first_step == kLast;
      } else {
        const Token token = ac.table.find(in.window());
        const int value = token.value(in.window());
        in.skip(token.bits());
        rank += token.step();
        if (rank > kLast) {
          return token.step() == Token::kEndOfBlock;
        }
        put(rank, value);
      }
    }
    return rank == kLast || rank >= TokenPair::kEndOfBlock;
  }
};
