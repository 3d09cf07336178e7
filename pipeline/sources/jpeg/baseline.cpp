#include "pipeline/sources/jpeg/baseline.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

namespace skysift::jpeg {
namespace {

/// What the segments before the scan define. Each function returns false for what is faulty or unusual.
class HeaderReader {
 public:
  bool add(const Segment& segment) {
    constexpr std::size_t kAdobeTransform = 11;
    const Bytes data = segment.data;
    switch (segment.marker) {
      case kBaselineFrame:
      case kExtendedFrame:
        return std::exchange(frame_, data).empty();
      case kHuffmanTables:
        return add_huffman_tables(data);
      case kQuantizers:
        return add_quantizers(data);
      case kRestartInterval:
        interval_ = data.size() == 2 ? data[0] << 8 | data[1] : -1;
        return interval_ >= 0;
      case kStartOfScan:
        scan_ = data;
        return true;
      case kAdobe:  // Transform 0 is RGB.
        is_rgb_ |=
            segment.starts_with("Adobe") && data.size() > kAdobeTransform && data[kAdobeTransform] == 0;
        return true;
      case kComment:
        is_limited_ |= segment.starts_with("CS=ITU601");  // FFmpeg's note of video levels.
        return true;
      default:
        return segment.marker >= kJfif;
    }
  }

  bool describe(bool keep_color, Baseline& picture) const {
    const std::size_t count = frame_.size() > kFrameBytes ? frame_[kFrameBytes - 1] : 0;
    if ((count != 1 && count != kMostComponents) || frame_.size() != kFrameBytes + 3 * count ||
        frame_[0] != 8 || !has_all_in_one_scan(count) || (count > 1 && (is_rgb_ || entry(0)[0] == 'R'))) {
      return false;
    }
    Layout& layout = picture.layout;
    layout.coded_components = static_cast<int>(count);
    layout.kept_components = keep_color ? layout.coded_components : 1;
    for (std::size_t index = 0; index < count; ++index) {
      if (!describe_component(index, picture)) {
        return false;
      }
    }
    picture.format.full_range = !is_limited_;
    return lay_out_planes(picture.format, layout);
  }

 private:
  static constexpr std::size_t kFrameBytes = 6;  ///< Depth, height, width and the number of components.

  /// A component's name, its blocks across and down, and the number of its quantizers.
  [[nodiscard]] Bytes entry(std::size_t component) const {
    return frame_.subspan(kFrameBytes + 3 * component);
  }

  [[nodiscard]] bool has_all_in_one_scan(std::size_t count) const {
    constexpr std::array<std::uint8_t, 3> kAllBitsOfAllCoefficients{0, kBlockArea - 1, 0};
    return scan_.size() == 4 + 2 * count && scan_[0] == count &&
           std::ranges::equal(scan_.last(3), kAllBitsOfAllCoefficients);
  }

  bool add_huffman_tables(Bytes data) {
    constexpr std::size_t kHeadBytes = 1 + HuffmanTable::kLongestCode;
    while (data.size() >= kHeadBytes) {
      const Bytes counts = data.first(kHeadBytes).subspan(1);
      const std::size_t bytes = std::accumulate(counts.begin(), counts.end(), kHeadBytes);
      if (bytes > data.size()) {
        return false;
      }
      huffman_tables_[data[0]] = {counts, data.first(bytes).subspan(kHeadBytes)};
      data = data.subspan(bytes);
    }
    return data.empty();
  }

  bool add_quantizers(Bytes data) {
    while (!data.empty()) {
      const std::size_t width = data[0] >> 4 == 0 ? 1 : 2;
      if (data.size() <= width * kBlockArea) {
        return false;
      }
      std::array<std::uint16_t, kBlockArea>& steps = quantizers_[data[0] & 15];
      data = data.subspan(1);
      for (std::uint16_t& step : steps) {
        step = width == 1 ? data[0] : data[0] << 8 | data[1];
        data = data.subspan(width);
      }
    }
    return true;
  }

  bool describe_component(std::size_t index, Baseline& picture) const {
    const Bytes in_frame = entry(index);
    const Bytes in_scan = scan_.subspan(1 + 2 * index);
    if (in_scan[0] != in_frame[0] || !quantizers_.contains(in_frame[2])) {
      return false;
    }
    Layout& layout = picture.layout;
    Component& component = layout.components[index];
    component.quantizers = quantizers_.at(in_frame[2]);
    component.blocks = layout.coded_components == 1 ? Size{1, 1} : Size{in_frame[1] >> 4, in_frame[1] & 15};
    component.first_block = layout.blocks_in_unit;
    layout.blocks_in_unit += static_cast<int>(component.blocks.area());
    return component.blocks.area() > 0 && layout.blocks_in_unit <= kMostBlocksInUnit &&
           make_table(kDc, in_scan[1] >> 4, picture.tables[index][kDc]) &&
           make_table(kAc, in_scan[1] & 15, picture.tables[index][kAc]);
  }

  bool make_table(TableClass table_class, int number, HuffmanTable& table) const {
    const auto found = huffman_tables_.find(table_class << 4 | number);
    if (found == huffman_tables_.end()) {
      return false;
    }
    const std::optional made = make_huffman_table(table_class, found->second.first, found->second.second);
    table = made.value_or(table);
    return made.has_value();
  }

  /// Nothing unless luma has one, two or four blocks for each of chroma.
  static std::optional<int> chroma_shift(int luma, int chroma) {
    const unsigned ratio = luma % chroma == 0 ? luma / chroma : 0;
    return std::has_single_bit(ratio) && ratio <= 4 ? std::optional(std::countr_zero(ratio)) : std::nullopt;
  }

  bool lay_out_planes(PictureFormat& format, Layout& layout) const {
    auto& [luma, blue, red] = layout.components;
    const Size chroma = layout.coded_components > 1 ? blue.blocks : luma.blocks;
    const std::optional<int> shift_x = chroma_shift(luma.blocks.width, chroma.width);
    const std::optional<int> shift_y = chroma_shift(luma.blocks.height, chroma.height);
    if (!shift_x || !shift_y || blue.blocks != red.blocks) {
      return false;
    }
    if (layout.kept_components > 1) {
      format.layout = PixelLayout::kPlanar;
      format.chroma_shift_x = *shift_x;
      format.chroma_shift_y = *shift_y;
    }
    luma.plane = format.stored;
    blue.plane = red.plane = format.chroma();
    blue.plane_offset = luma.plane.area();
    red.plane_offset = blue.plane_offset + blue.plane.area();
    layout.units = {divide_up(luma.plane.width, kBlockSide * luma.blocks.width),
                    divide_up(luma.plane.height, kBlockSide * luma.blocks.height)};
    layout.units_in_interval = interval_ > 0 ? interval_ : layout.unit_count();
    return true;
  }

  Bytes frame_;
  Bytes scan_;
  std::map<int, std::pair<Bytes, Bytes>> huffman_tables_;  ///< Counts and symbols.
  std::map<int, std::array<std::uint16_t, kBlockArea>> quantizers_;
  int interval_ = 0;
  bool is_rgb_ = false;
  bool is_limited_ = false;
};

}  // namespace

std::unique_ptr<Baseline> read_baseline(Bytes file, bool keep_color) {
  auto picture = std::make_unique<Baseline>();
  const Size size = picture->format.stored = declared_size(file);
  picture->coded = file.subspan(headers_of(file).size());
  HeaderReader reader;
  const bool is_baseline =
      size.area() > 0 && is_within_limits(size) &&
      std::ranges::all_of(segments_of(file), [&](const Segment& segment) { return reader.add(segment); }) &&
      reader.describe(keep_color, *picture);
  return is_baseline ? std::move(picture) : nullptr;
}

}  // namespace skysift::jpeg
