#include "pipeline/sources/stills/decode_png.h"

#include <libdeflate.h>

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <array>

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

const AVFrame* Decoder::decode(std::span<const std::uint8_t> file) {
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
  if (!unpack(chunks, size.area() * form->pixel_bytes + size.height)) {
    return nullptr;
  }
  if (!frame_ || frame_->format != form->format || Size{frame_->width, frame_->height} != size) {
    frame_ = av::make_picture(size, form->format);
  }
  unfilter(rows_.get(), size, form->pixel_bytes, frame_->data[0], frame_->linesize[0]);
  return form->format != AV_PIX_FMT_PAL8 || read_palette(chunks, *frame_) ? frame_.get() : nullptr;
}

/// Returns whether the pixels' chunks unpack to just so many bytes.
bool Decoder::unpack(std::span<const Chunk> chunks, std::size_t bytes) {
  packed_.clear();
  packed_.reserve(chunks.back().data.data() - chunks.front().data.data());
  for (const Chunk& chunk : chunks) {
    if (chunk.type == "IDAT") {
      packed_.insert(packed_.end(), chunk.data.begin(), chunk.data.end());
    }
  }
  if (room_for_rows_ < bytes) {
    rows_ = std::make_unique_for_overwrite<std::uint8_t[]>(bytes);
    room_for_rows_ = bytes;
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> unpacker(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return unpacker && libdeflate_zlib_decompress(unpacker.get(), packed_.data(), packed_.size(), rows_.get(),
                                                bytes, nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace skysift::png
