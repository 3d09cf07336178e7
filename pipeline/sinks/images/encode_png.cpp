#include <libdeflate.h>

#include <algorithm>
#include <memory>
#include <string_view>

#include "pipeline/sinks/images/encode_image.h"
#include "pipeline/sinks/images/tone_map.h"
#include "pipeline/sinks/images/zlib_stream.h"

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

void append_bytes(std::vector<std::byte>& file, std::span<const std::byte> bytes) {
  file.insert(file.end(), bytes.begin(), bytes.end());
}

void append_number(std::vector<std::byte>& file, std::uint32_t number) {
  for (const int shift : {24, 16, 8, 0}) {
    file.push_back(static_cast<std::byte>(number >> shift));
  }
}

void append_chunk(std::vector<std::byte>& file, std::string_view type, std::span<const std::byte> data) {
  append_number(file, data.size());
  const std::size_t start = file.size();
  append_bytes(file, std::as_bytes(std::span(type)));
  append_bytes(file, data);
  append_number(file, libdeflate_crc32(0, &file[start], file.size() - start));
}

std::vector<std::byte> png_header(const PixelRows& image) {
  constexpr int kGray = 0;
  constexpr int kColor = 2;
  std::vector<std::byte> header;
  append_number(header, image.size.width);
  append_number(header, image.size.height);
  // The zeros stand for deflate, the usual filters, and no interlacing.
  for (const int field : {8 * image.sample_bytes, image.channels == 1 ? kGray : kColor, 0, 0, 0}) {
    header.push_back(static_cast<std::byte>(field));
  }
  return header;
}

}  // namespace

std::vector<std::byte> encode_png(const PixelRows& image, const ColorTags& color) {
  const ZlibStream pixels({filter_rows(image).get(), (1 + image.row_bytes()) * image.size.height});
  constexpr std::size_t kOtherBytes = 80;
  constexpr std::string_view kSignature = "\x89PNG\r\n\x1A\n";
  const auto signature = std::as_bytes(std::span(kSignature));
  std::vector<std::byte> file(signature.begin(), signature.end());
  file.reserve(pixels.bytes().size() + kOtherBytes);
  append_chunk(file, "IHDR", png_header(image));
  if (is_beyond_srgb(color) && image.channels == 3) {  // The last two stand for RGB, in full range.
    append_chunk(file, "cICP",
                 {{std::byte(color.primaries), std::byte(color.transfer), std::byte{0}, std::byte{1}}});
  }
  append_chunk(file, "IDAT", pixels.bytes());
  append_chunk(file, "IEND", {});
  return file;
}

}  // namespace skysift
