#include "pipeline/sources/libav/complaints.h"

#include <spdlog/spdlog.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <mutex>

#include "pipeline/sources/libav/libav.h"

namespace skysift::av {
namespace {

thread_local std::string* listener = nullptr;

void on_log(void* sender, int level, const char* format, va_list arguments) {
  if ((level & 0xFF) > AV_LOG_WARNING) {  // The high bits hold a colour.
    return;
  }
  std::array<char, 256> buffer{};
  std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  std::string_view text(buffer.data());
  text = text.substr(0, text.find('\n'));
  spdlog::debug("libav: {}", text);

  const bool from_demuxer =
      sender != nullptr && *static_cast<const AVClass**>(sender) == avformat_get_class();
  if (from_demuxer && level <= AV_LOG_ERROR && listener != nullptr && listener->empty()) {
    *listener = text;
  }
}

}  // namespace

void capture_log() {
  static std::once_flag once;
  std::call_once(once, av_log_set_callback, on_log);
}

DemuxerComplaint::DemuxerComplaint() {
  capture_log();
  listener = &text_;
}

DemuxerComplaint::~DemuxerComplaint() {
  listener = nullptr;
}

}  // namespace skysift::av
