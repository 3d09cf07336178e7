#include <algorithm>
#include <array>
#include <memory>

#include "pipeline/media/images/encode_image.h"
#include "pipeline/media/images/png_chunks.h"
#include "pipeline/media/images/tone_map.h"
#include "pipeline/media/images/zlib_stream.h"

namespace skysift {
namespace {

constexpr std::uint8_t kPaethFilter = 4;

/// Of the three neighbours, the one nearest to left + above - corner. The narrow type lets it be vectorised.
std::uint8_t paeth_prediction(std::int16_t left, std::int16_t above, std::int16_t corner) {
  const auto distance = [](std::int16_t value) { return std::max<std::int16_t>(value, -value); };
  const std::int16_t to_left = distance(above - corner);
  const std::int16_t to_above = distance(left - corner);
  const std::int16_t to_corner = distance(left + above - 2 * corner);
  const std::int16_t other = to_above <= to_corner ? above : corner;
  return to_left <= std::min(to_above, to_corner) ? left : other;
}

/// Each row as its filter's number, and then what the filter leaves of its bytes.
std::unique_ptr<std::uint8_t[]> filter_rows(const PixelRows& image) {
  const std::size_t row_bytes = image.row_bytes();
  const std::size_t pixel_bytes = row_bytes / image.size.width;
  auto filtered = std::make_unique_for_overwrite<std::uint8_t[]>((1 + row_bytes) * image.size.height);
  // Both start with a black pixel, left of the picture.
  std::vector<std::uint8_t> rows[2];
  std::ranges::fill(rows, std::vector<std::uint8_t>(pixel_bytes + row_bytes));
  for (int y = 0; y < image.size.height; ++y) {
    std::uint8_t* row = rows[y % 2].data();
    const std::uint8_t* above = rows[1 - y % 2].data();
    std::copy_n(image.row(y), row_bytes, row + pixel_bytes);
    if (image.sample_bytes == 2) {
      for (std::size_t at = pixel_bytes; at < pixel_bytes + row_bytes; at += 2) {
        std::swap(row[at], row[at + 1]);  // PNG has the high byte first.
      }
    }
    std::uint8_t* out = &filtered[y * (1 + row_bytes)];
    *out++ = kPaethFilter;
    for (std::size_t at = 0; at < row_bytes; ++at) {
      out[at] = row[at + pixel_bytes] - paeth_prediction(row[at], above[at + pixel_bytes], above[at]);
    }
  }
  return filtered;
}

std::vector<std::uint8_t> png_header(const PixelRows& image) {
  constexpr int kGray = 0;
  constexpr int kColor = 2;
  std::vector<std::uint8_t> header;
  for (const int side : {image.size.width, image.size.height}) {
    for (const int shift : {24, 16, 8, 0}) {
      header.push_back(side >> shift);
    }
  }
  // The zeros stand for deflate, the usual filters, and no interlacing.
  for (const int field : {8 * image.sample_bytes, image.channels == 1 ? kGray : kColor, 0, 0, 0}) {
    header.push_back(field);
  }
  return header;
}

}  // namespace

std::vector<std::byte> encode_png(const PixelRows& image, const ColorTags& color) {
  const std::vector<std::uint8_t> header = png_header(image);
  const ZlibStream pixels({filter_rows(image).get(), (1 + image.row_bytes()) * image.size.height});
  // The last two stand for RGB, in full range.
  const std::array<std::uint8_t, 4> tags{static_cast<std::uint8_t>(color.primaries),
                                         static_cast<std::uint8_t>(color.transfer), 0, 1};
  std::vector<png::Chunk> chunks{{"IHDR", header}, {"IDAT", pixels.bytes()}, {"IEND", {}}};
  if (is_beyond_srgb(color) && image.channels == 3) {
    chunks.insert(chunks.begin() + 1, {"cICP", tags});
  }
  return png::join_chunks(chunks);
}

}  // namespace skysift
