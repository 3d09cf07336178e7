// A vector's lane is one block, so the transform needs no shuffles. Every step rounds as libjpeg does.

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "pipeline/media/images/jpeg_tokens.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/media/images/jpeg_scan_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::jpeg_scan::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using hn::ShiftLeft;
using hn::ShiftRight;

constexpr hn::ScalableTag<std::int32_t> kWords;
constexpr hn::ScalableTag<std::uint32_t> kUnsigned;
constexpr hn::ScalableTag<std::uint8_t> kBytes;
constexpr hn::ScalableTag<float> kFloats;
using Words = hn::Vec<decltype(kWords)>;

/// A *group* is so many blocks side by side.
constexpr std::size_t kBlocks = hn::MaxLanes(kWords);
constexpr std::size_t kGroupWidth = kBlocks * kSide;
constexpr int kMostChannels = 3;

HWY_INLINE Words all(int value) {
  return hn::Set(kWords, value);
}

/// The place of each coefficient, in the order of the data: up and down along the diagonals.
constexpr auto kZigzag = [] {
  std::array<std::uint8_t, kCoefficients> places{};
  for (int diagonal = 0, rank = 0; rank < kCoefficients; ++diagonal) {
    for (int along = 0; along <= diagonal; ++along) {
      if (const int across = diagonal - along; along < kSide && across < kSide) {
        places[rank++] = diagonal % 2 == 0 ? across * kSide + along : along * kSide + across;
      }
    }
  }
  return places;
}();

/// The factorisation of Loeffler, Ligtenberg and Moschytz, with 13 fractional bits, of eight values that lie
/// kStride apart. Rows come first, and get two more bits, which the columns drop.
template <std::ptrdiff_t kStride>
HWY_INLINE void transform_line(const Words* in, Words* out) {
  constexpr bool kIsRow = kStride == 1;
  constexpr int kShift = kIsRow ? 11 : 15;
  const Words half = all(1 << (kShift - 1));
  Words sums[4];
  Words odd[4];
#pragma GCC unroll 4
  for (int index = 0; index < 4; ++index) {
    sums[index] = in[index * kStride] + in[(kSide - 1 - index) * kStride];
    odd[index] = in[index * kStride] - in[(kSide - 1 - index) * kStride];
  }
  const Words outer = sums[0] + sums[3];
  const Words inner = sums[1] + sums[2];
  out[0] = kIsRow ? ShiftLeft<2>(outer + inner) : ShiftRight<2>(outer + all(2) + inner);
  out[4 * kStride] = kIsRow ? ShiftLeft<2>(outer - inner) : ShiftRight<2>(outer + all(2) - inner);

  const Words wide = sums[0] - sums[3];
  const Words narrow = sums[1] - sums[2];
  const Words turn = (wide + narrow) * all(4433) + half;
  out[2 * kStride] = ShiftRight<kShift>(turn + wide * all(6270));
  out[6 * kStride] = ShiftRight<kShift>(turn - narrow * all(15137));

  const Words shared = ((odd[0] + odd[2]) + (odd[1] + odd[3])) * all(9633) + half;
  const Words of_0_2 = shared - (odd[0] + odd[2]) * all(3196);
  const Words of_1_3 = shared - (odd[1] + odd[3]) * all(16069);
  const Words of_0_3 = (odd[0] + odd[3]) * all(7373);
  const Words of_1_2 = (odd[1] + odd[2]) * all(20995);
  out[1 * kStride] = ShiftRight<kShift>(odd[0] * all(12299) + of_0_2 - of_0_3);
  out[3 * kStride] = ShiftRight<kShift>(odd[1] * all(25172) + of_1_3 - of_1_2);
  out[5 * kStride] = ShiftRight<kShift>(odd[2] * all(16819) + of_0_2 - of_1_2);
  out[7 * kStride] = ShiftRight<kShift>(odd[3] * all(2446) + of_1_3 - of_0_3);
}

/// One row of a group's channel, as a vector for each column of the blocks.
HWY_INLINE void load_columns(const std::uint8_t* row, Words* columns) {
  hn::Vec<decltype(kUnsigned)> halves[2];
  hn::LoadInterleaved2(kUnsigned, reinterpret_cast<const std::uint32_t*>(row), halves[0], halves[1]);
  for (const auto four : halves) {
    *columns++ = hn::BitCast(kWords, four) & all(255);
    *columns++ = hn::BitCast(kWords, ShiftRight<8>(four)) & all(255);
    *columns++ = hn::BitCast(kWords, ShiftRight<16>(four)) & all(255);
    *columns++ = hn::BitCast(kWords, ShiftRight<24>(four));
  }
}

/// From R, G and B to Y, Cb and Cr. The last two are centred on zero.
HWY_INLINE void convert_color(Words& first, Words& second, Words& third) {
  const Words red = first - second;
  const Words blue = third - second;
  first = second + ShiftRight<16>(red * all(19595) + blue * all(7471) + all(32768));
  second = ShiftRight<16>(ShiftLeft<15>(blue) - red * all(11059) + all(32767));
  third = ShiftRight<16>(ShiftLeft<15>(red) - blue * all(5329) + all(32767));
}

/// Fills bytes from their highest bit. It may write eight bytes past `next`.
struct BitWriter {
  std::uint8_t* next = nullptr;
  std::uint64_t word = 0;
  unsigned count = 0;  ///< So many of the word's lowest bits still wait for their byte to fill.

  HWY_INLINE void put(CodeToken first, CodeToken second) {
    constexpr CodeToken kLengthMask = (1 << kLengthBits) - 1;
    const unsigned bits = (first & kLengthMask) + (second & kLengthMask);
    word = word << bits |
           (std::uint64_t{first >> kLengthBits} << (second & kLengthMask) | second >> kLengthBits);
    count += bits;
    const std::uint64_t bytes = htobe64(std::rotr(word, static_cast<int>(count)));
    std::memcpy(next, &bytes, sizeof(bytes));
    next += count / 8;
    count %= 8;
  }
};

/// One component of a group, on its way from samples to quantised coefficients.
struct Component {
  explicit Component(const ComponentTables& tables) : coder(tables) {
    // The transform's results are eight times too large. With this nudge, halves round away from zero; any
    // other quotient is too far from a half to mind it.
    constexpr double kNudge = 1 + 0x1p-20;
    for (int rank = 0; rank < kCoefficients; ++rank) {
      reciprocals[rank] = static_cast<float>(kNudge / (8 * tables.quantizers[kZigzag[rank]]));
    }
  }

  /// `values` have their rows transformed. `level` is the samples' middle.
  HWY_NOINLINE void finish(int level) {
    for (Words* column = values; column < values + kSide; ++column) {
      transform_line<kSide>(column, column);
    }
    values[0] = values[0] - all(level * kCoefficients);
    for (int part = 0; part < 2; ++part) {
      Words zeros = all(0);
#pragma GCC unroll 32
      for (int bit = 31; bit >= 0; --bit) {
        const int rank = 32 * part + bit;
        const Words quantised = hn::NearestInt(hn::ConvertTo(kFloats, values[kZigzag[rank]]) *
                                               hn::Set(kFloats, reciprocals[rank]));
        hn::Store(quantised, kWords, coefficients[rank]);
        zeros = ShiftLeft<1>(zeros) - hn::VecFromMask(kWords, quantised == all(0));
      }
      hn::Store(hn::BitCast(kUnsigned, hn::Not(zeros)), kUnsigned, nonzero[part]);
    }
  }

  HWY_INLINE CodeToken* list_tokens(std::size_t block, CodeToken* out) {
    return coder.list<kBlocks>(&coefficients[0][block],
                               std::uint64_t{nonzero[1][block]} << 32 | nonzero[0][block], out);
  }

  Words values[kCoefficients];
  HWY_ALIGN std::int32_t coefficients[kCoefficients][kBlocks];
  HWY_ALIGN std::uint32_t nonzero[2][kBlocks];
  float reciprocals[kCoefficients];
  BlockCoder coder;
};

template <int kChannels>
class ScanEncoder {
 public:
  ScanEncoder(const PixelRows& image, Component* components, std::vector<std::byte>& file)
      : image_(image), components_(components), file_(file) {}

  void encode() {
    const std::size_t width = image_.size.width;
    for (int top = 0; top < image_.size.height; top += kSide) {
      for (std::size_t left = 0; left < width; left += kGroupWidth) {
        const std::size_t inside = std::min(kGroupWidth, width - left);
        for (int y = 0; y < kSide; ++y) {
          split_row(image_.row(std::min(top + y, image_.size.height - 1)) + left * kChannels, inside, y);
        }
        transform_group();
        write_group(divide_up<std::size_t>(inside, kSide));
      }
    }
    tokens_[0] = 0x7F << kLengthBits | 7;  // Ones fill the last byte.
    write_tokens(tokens_ + 1);
  }

 private:
  /// Past the image's edge, the last pixel is repeated.
  HWY_INLINE void split_row(const std::uint8_t* pixels, std::size_t inside, int y) {
    if constexpr (kChannels == 1) {
      std::copy_n(pixels, inside, planes_[y][0]);
    } else {
      if (inside < kGroupWidth) {
        std::copy_n(pixels, inside * kChannels, last_pixels_);
        pixels = last_pixels_;
      }
      for (std::size_t x = 0; x < kGroupWidth; x += hn::Lanes(kBytes)) {
        hn::Vec<decltype(kBytes)> channels[kChannels];
        hn::LoadInterleaved3(kBytes, pixels + x * kChannels, channels[0], channels[1], channels[2]);
        for (int channel = 0; channel < kChannels; ++channel) {
          hn::Store(channels[channel], kBytes, &planes_[y][channel][x]);
        }
      }
    }
    for (std::uint8_t* row : planes_[y]) {
      std::fill(row + inside, row + round_up<std::size_t>(inside, kSide), row[inside - 1]);
    }
  }

  HWY_NOINLINE void transform_group() {
    for (std::ptrdiff_t y = 0; y < kSide; ++y) {
      Words rows[kChannels][kSide];
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) {
        load_columns(planes_[y][channel], rows[channel]);
      }
      if constexpr (kChannels > 1) {
#pragma GCC unroll 8
        for (int x = 0; x < kSide; ++x) {
          convert_color(rows[0][x], rows[1][x], rows[2][x]);
        }
      }
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) {
        transform_line<1>(rows[channel], components_[channel].values + y * kSide);
      }
    }
    for (int channel = 0; channel < kChannels; ++channel) {
      components_[channel].finish(channel == 0 ? 128 : 0);
    }
  }

  HWY_NOINLINE void write_group(std::size_t blocks) {
    CodeToken* end = tokens_;
    for (std::size_t block = 0; block < blocks; ++block) {
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) {
        end = components_[channel].list_tokens(block, end);
      }
    }
    write_tokens(end);
  }

  /// Up to seven bits are left for the next call.
  HWY_INLINE void write_tokens(CodeToken* end) {
    std::fill_n(end, kTokensAtOnce, 0);
    BitWriter out{coded_, left_.word, left_.count};
    for (const CodeToken* next = tokens_; next < end; next += kTokensAtOnce) {
      const std::array four{next[0], next[1], next[2], next[3]};
      out.put(four[0], four[1]);
      out.put(four[2], four[3]);
    }
    append_stuffed({coded_, out.next}, file_);
    left_ = out;
  }

  static constexpr std::size_t kMostTokens = kBlocks * kChannels * kCoefficients;
  static constexpr std::size_t kTokensAtOnce = 4;

  const PixelRows& image_;
  Component* components_;
  std::vector<std::byte>& file_;
  HWY_ALIGN std::uint8_t planes_[kSide][kChannels][kGroupWidth] = {};
  std::uint8_t last_pixels_[kGroupWidth * kChannels] = {};
  CodeToken tokens_[kMostTokens + kTokensAtOnce] = {};
  std::uint8_t coded_[sizeof(tokens_)] = {};
  BitWriter left_;
};

}  // namespace

std::size_t blocks_at_once() {
  return kBlocks;
}

void append_scan(const PixelRows& image, std::span<const ComponentTables> tables,
                 std::vector<std::byte>& file) {
  if (image.channels == 1) {
    Component gray(tables[0]);
    ScanEncoder<1>(image, &gray, file).encode();
  } else {
    Component components[kMostChannels]{Component(tables[0]), Component(tables[1]), Component(tables[2])};
    ScanEncoder<kMostChannels>(image, components, file).encode();
  }
}

}  // namespace skysift::jpeg_scan::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::jpeg_scan {

HWY_EXPORT(blocks_at_once);
HWY_EXPORT(append_scan);

bool is_faster_than_libjpeg() {
  constexpr std::size_t kFewestBlocks = 8;
  return HWY_DYNAMIC_DISPATCH(blocks_at_once)() >= kFewestBlocks;
}

void append(const PixelRows& image, std::span<const ComponentTables> tables, std::vector<std::byte>& file) {
  HWY_DYNAMIC_DISPATCH(append_scan)(image, tables, file);
}

}  // namespace skysift::jpeg_scan
#endif
