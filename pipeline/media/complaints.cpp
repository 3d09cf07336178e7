#include "pipeline/media/complaints.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdarg>
#include <cstdio>
#include <mutex>

#include "pipeline/media/libav.h"

namespace skysift::av {
namespace {

constexpr std::size_t kMostComplaints = 4096;

std::once_flag log_settled;
thread_local std::vector<Complaint>* listener = nullptr;
thread_local Size* size_listener = nullptr;
thread_local Owned<AVBufferRef> blame;  // One byte, shared with the picture that this thread decodes.

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// Decoders also log errors that do the picture no harm, such as those in a camera's private SEI.
bool tells_of_damage(std::string_view format, int level) {
  if (format.starts_with("Verifying checksum for frame")) {  // From version 6 on, only the level tells.
    return level <= AV_LOG_ERROR;
  }
  return starts_with_any(
      format, {"concealing ", "error while decoding MB", "The cu_qp_delta", "mismatching checksum of plane"});
}

/// `arguments` are those of a message that begins "Picture size %ux%u".
Size size_in(va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  const Size size{va_arg(copy, int), va_arg(copy, int)};
  va_end(copy);
  return size;
}

bool tells_of_lost_slice(std::string_view text) {
  constexpr std::string_view kStart = "Skipping invalid undecodable NALU: ";
  constexpr int kFirstNonSliceType = 32;
  int type = kFirstNonSliceType;
  if (text.starts_with(kStart)) {
    std::from_chars(text.data() + kStart.size(), text.data() + text.size(), type);
  }
  // Without its first slice, a picture is dropped, or taken for more of the one before.
  return type < kFirstNonSliceType ||
         starts_with_any(text, {"First slice in a frame missing", "Ignoring POC change between slices"});
}

/// For a demuxer's message. ASF tells of a frame that lacks a part only as information, and FLV's errors in
/// AMF concern only its metadata.
bool tells_of_lost_data(std::string_view format, int level) {
  const bool is_on_metadata =
      format.find("AMF") != std::string_view::npos || format.find(" amf ") != std::string_view::npos;
  return format.starts_with("freeing incomplete packet") || (level <= AV_LOG_ERROR && !is_on_metadata);
}

std::string first_line(const char* format, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  std::array<char, 256> buffer{};
  std::vsnprintf(buffer.data(), buffer.size(), format, copy);
  va_end(copy);
  const std::string_view text(buffer.data());
  return std::string(text.substr(0, text.find('\n')));
}

void note_complaint(const AVFormatContext& file, const char* format, va_list arguments) {
  if (listener != nullptr && listener->size() < kMostComplaints) {
    listener->push_back({first_line(format, arguments), file.pb != nullptr ? avio_tell(file.pb) : 0});
  }
}

void on_log(void* sender, int level, const char* format, va_list arguments) {
  level &= 0xFF;  // The high bits hold a colour.
  const AVClass* kind = sender != nullptr ? *static_cast<const AVClass**>(sender) : nullptr;
  auto* mishaps = kind == avcodec_get_class()
                      ? static_cast<DecoderMishaps*>(static_cast<AVCodecContext*>(sender)->opaque)
                      : nullptr;
  if (blame && tells_of_damage(format, level)) {
    *blame->data = 1;
  }
  if (size_listener != nullptr && std::string_view(format).starts_with("Picture size %ux%u")) {
    if (const Size size = size_in(arguments); size.width > 0 && size.height > 0) {
      *size_listener = size;
    }
  }
  if (kind == avformat_get_class() && tells_of_lost_data(format, level)) {
    note_complaint(*static_cast<AVFormatContext*>(sender), format, arguments);
  }
  if (level > AV_LOG_WARNING) {
    return;
  }
  const std::string text = first_line(format, arguments);
  spdlog::debug("libav: {}", text);

  if (mishaps != nullptr && tells_of_lost_slice(text)) {
    mishaps->lost_slice = true;
  }
}

}  // namespace

void blame_decoder_errors_on(AVFrame& picture) {
  blame.reset(av_buffer_allocz(1));
  av_buffer_unref(&picture.opaque_ref);
  picture.opaque_ref = blame ? av_buffer_ref(blame.get()) : nullptr;
}

bool was_blamed(const AVFrame& picture) {
  return picture.opaque_ref != nullptr && *picture.opaque_ref->data != 0;
}

void capture_log() {
  std::call_once(log_settled, av_log_set_callback, on_log);
}

void leave_log_alone() {
  std::call_once(log_settled, [] {});
}

DemuxerComplaint::DemuxerComplaint() {
  capture_log();
  listener = &all_;
}

DemuxerComplaint::~DemuxerComplaint() {
  listener = nullptr;
}

SizeComplaint::SizeComplaint() {
  capture_log();
  size_listener = &refused_;
}

SizeComplaint::~SizeComplaint() {
  size_listener = nullptr;
}

void SizeComplaint::check() const {
  check_picture_size(refused_);
}

}  // namespace skysift::av
