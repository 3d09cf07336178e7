#include "pipeline/sources/stills/decode_png.h"

#include <libdeflate.h>

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "pipeline/media/images/png_chunks.h"
#include "pipeline/sources/stills/unfilter_png.h"

namespace skysift::png {
namespace {

constexpr std::size_t kMostUnpackedBytes = std::size_t{256} << 20;

struct Form {
  int depth;
  int color_type;
  int pixel_bytes;
  AVPixelFormat format;
};

constexpr auto kForms = std::to_array<Form>({
    {8, 0, 1, AV_PIX_FMT_GRAY8},
    {8, 2, 3, AV_PIX_FMT_RGB24},
    {8, 3, 1, AV_PIX_FMT_PAL8},
    {8, 4, 2, AV_PIX_FMT_YA8},
    {8, 6, 4, AV_PIX_FMT_RGBA},
    {16, 0, 2, AV_PIX_FMT_GRAY16BE},
    {16, 2, 6, AV_PIX_FMT_RGB48BE},
    {16, 4, 4, AV_PIX_FMT_YA16BE},
    {16, 6, 8, AV_PIX_FMT_RGBA64BE},
});

/// Null unless it is one of those, with the only compression and filters that there are, and not interlaced.
const Form* form_of(const Chunk& header) {
  const std::span<const std::uint8_t> data = header.data;
  if (header.type != "IHDR" || data.size() != 13 || AV_RB24(&data[10]) != 0) {
    return nullptr;
  }
  const auto* form = std::ranges::find_if(
      kForms, [&](const Form& it) { return it.depth == data[8] && it.color_type == data[9]; });
  return form != kForms.end() ? form : nullptr;
}

/// Returns whether the pixels' chunks unpack to just as many bytes as `rows` has.
bool unpack(std::span<const Chunk> chunks, std::span<std::uint8_t> rows) {
  std::vector<std::uint8_t> stream;
  stream.reserve(chunks.back().data.data() - chunks.front().data.data());
  for (const Chunk& chunk : chunks) {
    if (chunk.type == "IDAT") {
      stream.insert(stream.end(), chunk.data.begin(), chunk.data.end());
    }
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> unpacker(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return unpacker && libdeflate_zlib_decompress(unpacker.get(), stream.data(), stream.size(), rows.data(),
                                                rows.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

/// Returns whether there is one. Colours that it lacks are black.
bool read_palette(std::span<const Chunk> chunks, AVFrame& frame) {
  const auto palette = std::ranges::find(chunks, "PLTE", &Chunk::type);
  if (palette == chunks.end()) {
    return false;
  }
  for (std::size_t index = 0; index < AVPALETTE_COUNT; ++index) {
    const std::uint32_t color = 3 * index + 2 < palette->data.size() ? AV_RB24(&palette->data[3 * index]) : 0;
    AV_WN32(frame.data[1] + 4 * index, 0xFF000000 | color);
  }
  return true;
}

}  // namespace

av::Owned<AVFrame> decode(std::span<const std::uint8_t> file) {
  const std::vector<Chunk> chunks = chunks_of(file);
  const Form* form = !chunks.empty() && chunks.back().type == "IEND" ? form_of(chunks.front()) : nullptr;
  if (form == nullptr) {
    return nullptr;
  }
  const Size size{static_cast<int>(AV_RB32(&chunks[0].data[0])),
                  static_cast<int>(AV_RB32(&chunks[0].data[4]))};
  if (size.width < 1 || size.height < 1 || !is_within_limits(size) ||
      size.area() * form->pixel_bytes > kMostUnpackedBytes) {
    return nullptr;
  }
  const std::size_t bytes = size.area() * form->pixel_bytes + size.height;
  const auto rows = std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
  if (!unpack(chunks, {rows.get(), bytes})) {
    return nullptr;
  }
  av::Owned<AVFrame> frame = av::make_picture(size, form->format);
  unfilter(rows.get(), size, form->pixel_bytes, frame->data[0], frame->linesize[0]);
  return form->format != AV_PIX_FMT_PAL8 || read_palette(chunks, *frame) ? std::move(frame) : nullptr;
}

}  // namespace skysift::png
