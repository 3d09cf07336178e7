#include <endian.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "pipeline/core/error.h"
#include "pipeline/sources/jpeg/decode.h"
#include "pipeline/sources/jpeg/intervals.h"
#include "pipeline/sources/jpeg/token_pairs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/sources/jpeg/decode_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::jpeg::HWY_NAMESPACE {
namespace {

#include "pipeline/sources/jpeg/block_reader.inl"

namespace hn = hwy::HWY_NAMESPACE;
using hn::ShiftLeft;
using hn::ShiftRight;
using WordTag = hn::CappedTag<std::int32_t, kGroupBlocks>;
using Words = hn::Vec<WordTag>;

HWY_INLINE Words Splat(Words /*like*/, int value) {  // NOLINT(readability-identifier-naming)
  return hn::Set(WordTag(), value);
}

#include "pipeline/sources/jpeg/idct.inl"

/// Blocks that lie side by side.
struct alignas(64) Group {
  static constexpr int kWidth = kGroupBlocks * kBlockSide;

  std::int16_t coefficients[BlockReader::kRanks][kGroupBlocks];
};

using GroupPixels = std::int32_t[kBlockSide][Group::kWidth / sizeof(std::int32_t)];

/// As many of a group's blocks as a vector has lanes.
struct GroupPart {
  const Group& group;
  GroupPixels& pixels;
  std::size_t first = 0;

  [[nodiscard]] HWY_INLINE Words coefficient(int rank) const {
    const hn::Rebind<std::int16_t, WordTag> narrow;
    return hn::PromoteTo(WordTag(), hn::Load(narrow, &group.coefficients[rank][first]));
  }
  HWY_INLINE void store(int y, Words left, Words right) const {
    hn::StoreInterleaved2(left, right, WordTag(), &pixels[y][2 * first]);
  }
};

/// Writes as much of the group as lies in the plane, and clears it.
HWY_NOINLINE void finish_group(Group& group, const Component& component, int x, int y, std::byte* picture) {
  const auto [width, height] = component.plane;
  if (x < width && y < height) {
    alignas(64) GroupPixels pixels;
    for (std::size_t first = 0; first < kGroupBlocks; first += hn::Lanes(WordTag())) {
      transform_block<Words>(component, GroupPart{group, pixels, first});
    }
    std::byte* out = picture + component.plane_offset + Size{width, y}.area() + x;
    for (int row = 0; row < std::min(kBlockSide, height - y); ++row, out += width) {
      if (width - x >= Group::kWidth) {
        std::memcpy(out, pixels[row], Group::kWidth);
      } else {
        std::memcpy(out, pixels[row], width - x);
      }
    }
  }
  std::memset(group.coefficients, 0, kBlockArea * sizeof(group.coefficients[0]));
}

/// Decodes kGroupBlocks units at a time. They fill one group for each block of a unit.
class ScanDecoder {
 public:
  ScanDecoder(const Baseline& picture, const CpuDecoder::Pairs& pairs, const std::uint8_t* data,
              std::span<const std::uint32_t> ends)
      : layout_(picture.layout), data_(data), ends_(ends), in_(data) {
    for (int index = 0; index < layout_.coded_components; ++index) {
      readers_[index] = {&picture.tables[index][kDc], pairs[index].get()};
    }
  }

  void decode(std::byte* pixels) {
    int left_in_interval = layout_.units_in_interval;
    for (int y = 0; y < layout_.units.height; ++y) {
      for (int x = 0; x < layout_.units.width; x += kGroupBlocks) {
        for (int place = 0; place < std::min(kGroupBlocks, layout_.units.width - x); ++place) {
          if (left_in_interval-- == 0) {
            restart();
            left_in_interval = layout_.units_in_interval - 1;
          }
          if (!read_unit(place, layout_.kept_components)) {
            throw Error(kDamage);
          }
        }
        finish_groups(x, y, pixels);
      }
    }
    check_leftover();
  }

 private:
  [[nodiscard]] const std::uint8_t* interval_end() const { return data_ + ends_.front(); }

  /// Returns whether it is valid, and ends within the interval.
  HWY_NOINLINE bool read_unit(int place, int kept_components) {
    BitReader in = in_;  // This copy stays in registers.
    bool is_valid = true;
    for (int index = 0; index < kept_components; ++index) {
      const Component& component = layout_.components[index];
      const auto [across, down] = component.blocks;
      for (int y = 0; y < down; ++y) {
        Group* row = &groups_[component.first_block + y * across];
        for (unsigned x = place * across, end = x + across; x < end; ++x) {
          is_valid &=
              readers_[index].read<true>(in, &row[x / kGroupBlocks].coefficients[0][x % kGroupBlocks]);
        }
      }
    }
    for (int index = kept_components; index < layout_.coded_components; ++index) {
      for (std::size_t block = 0; block < layout_.components[index].blocks.area(); ++block) {
        is_valid &= readers_[index].read<false>(in, nullptr);
      }
    }
    in_ = in;
    return is_valid && in.bits_before(interval_end()) >= 0;
  }

  void finish_groups(int unit_x, int unit_y, std::byte* pixels) {
    Group* group = groups_.data();
    for (const Component& component : std::span(layout_.components).first(layout_.kept_components)) {
      const auto [across, down] = component.blocks;
      for (int y = 0; y < down; ++y) {
        for (int x = 0; x < across; ++x) {
          finish_group(*group++, component, unit_x * across * kBlockSide + x * Group::kWidth,
                       (unit_y * down + y) * kBlockSide, pixels);
        }
      }
    }
  }

  void restart() {
    check_leftover();
    in_ = BitReader(interval_end());
    ends_ = ends_.subspan(1);
    for (BlockReader& reader : readers_) {
      reader.dc = 0;
    }
  }

  /// Some cameras leave filler after the data, which does no harm. But if the rest is whole units, up to the
  /// ones that fill the last byte, then damage has made up others, and the picture is out of place.
  void check_leftover() {
    const std::uint8_t* const end = interval_end();
    if (std::adjacent_find(end - in_.bits_before(end) / 8, end, std::not_equal_to()) == end) {
      return;
    }
    while (in_.bits_before(end) >= 8) {
      if (!read_unit(0, /*kept_components=*/0)) {
        return;
      }
    }
    if (std::countr_one(end[-1]) >= in_.bits_before(end)) {
      throw Error(kDamage);
    }
  }

  const Layout layout_;
  const std::uint8_t* data_;
  std::span<const std::uint32_t> ends_;  ///< From this interval on.
  BitReader in_;
  std::array<BlockReader, kMostComponents> readers_;
  std::array<Group, kMostBlocksInUnit> groups_{};
};

}  // namespace

void decode_scan(const Baseline& picture, const CpuDecoder::Pairs& pairs, const std::uint8_t* data,
                 std::span<const std::uint32_t> ends, std::byte* pixels) {
  ScanDecoder(picture, pairs, data, ends).decode(pixels);
}

}  // namespace skysift::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::jpeg {

HWY_EXPORT(decode_scan);

void CpuDecoder::decode(const Baseline& picture, std::byte* pixels) {
  for (int index = 0; index < picture.layout.coded_components; ++index) {
    const HuffmanTable& table = picture.tables[index][kAc];
    const auto known =
        std::ranges::find_if(pairs_, [&](const auto& pairs) { return pairs && pairs->table == table; });
    pairs_[index] = known != pairs_.end() ? *known : std::make_shared<const TokenPairs>(table);
  }
  data_.resize(std::max(data_.size(), picture.coded.size() + kPaddingBytes));
  const std::vector<std::uint32_t> ends = extract_intervals(picture, data_.data());
  HWY_DYNAMIC_DISPATCH(decode_scan)(picture, pairs_, data_.data(), ends, pixels);
}

}  // namespace skysift::jpeg
#endif
