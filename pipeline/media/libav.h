#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <cstdint>
#include <filesystem>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pipeline/core/picture.h"

// Owners for libav's objects, and what differs between its versions.

namespace skysift::av {

struct Free {
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(AVBufferRef* buffer) const { av_buffer_unref(&buffer); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
  void operator()(AVCodecParameters* stream) const { avcodec_parameters_free(&stream); }
  void operator()(AVFormatContext* format) const { avformat_close_input(&format); }
  void operator()(AVBSFContext* filter) const { av_bsf_free(&filter); }
  void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

/// Takes what an allocating function returned.
template <class T>
Owned<T> own(T* object) {
  if (object == nullptr) {
    throw std::bad_alloc();
  }
  return Owned<T>(object);
}

/// Beside FFmpeg's own codes: a file has become shorter since it was opened.
inline constexpr int kFileHasShrunk = FFERRTAG('S', 'H', 'R', 'K');

std::string error_text(int code);

/// Throws Error, "`what`: cause", if `code` is an error.
void check(int code, std::string_view what);

/// Throws Error unless `path` is a regular file that holds something. Opening a FIFO would block for ever.
void check_readable(const std::filesystem::path& path);

Owned<AVPacket> make_packet(std::size_t bytes);

/// A packet of `parts`, with the timestamps and flags of `like`.
Owned<AVPacket> join(std::span<const std::span<const std::uint8_t>> parts, const AVPacket& like);

inline std::span<const std::uint8_t> bytes_of(const AVPacket& packet) {
  return {packet.data, static_cast<std::size_t>(packet.size)};
}

inline std::optional<std::int64_t> timestamp(std::int64_t value) {
  return value == AV_NOPTS_VALUE ? std::nullopt : std::optional(value);
}

/// Both leave the samples unset. The second takes the size, the times and the tags from `picture`.
Owned<AVFrame> make_picture(Size size, AVPixelFormat format);
Owned<AVFrame> make_like(const AVFrame& picture, AVPixelFormat format);

bool is_key(const AVFrame& frame);
Orientation orientation_of(const AVStream& stream);
Orientation orientation_of(const AVFrame& frame);

/// An untagged picture is taken to be BT.709 if it is larger than standard definition, as players do.
ColorMatrix color_matrix(int tag, Size size);

/// FFmpeg's version, for `skysift info`.
std::string version();

}  // namespace skysift::av
