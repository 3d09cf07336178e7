#include "pipeline/sources/pairs/start_times.h"

#include <fmt/format.h>

#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/sources/libav/video_file.h"

extern "C" {
#include <libavutil/parseutils.h>
#include <libavutil/timecode.h>
}

namespace skysift::pairs {
namespace {

/// When a video says that it begins, in seconds. What it does not say is NaN.
struct Start {
  double timecode = NAN;
  double creation_time = NAN;
  double period = 0;  ///< Of its frames, if it has a timecode.
};

const char* tag_in(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* entry = av_dict_get(tags, key, nullptr, 0);
  return entry != nullptr ? entry->value : nullptr;
}

Start start_of(const std::filesystem::path& path) {
  const av::Owned<AVFormatContext> file = av::open_video_file(path, [](const std::string& /*cause*/) {});
  AVStream* video = av::select_main_video(*file);
  Start start;
  std::int64_t microseconds = 0;
  if (const char* text = tag_in(file->metadata, "creation_time");
      text != nullptr && av_parse_time(&microseconds, text, /*duration=*/0) == 0) {
    start.creation_time = static_cast<double>(microseconds) / 1e6;
  }
  const AVRational rate = av_guess_frame_rate(file.get(), video, nullptr);
  for (const AVDictionary* tags : {file->metadata, video->metadata}) {
    AVTimecode timecode{};
    if (const char* text = tag_in(tags, "timecode");
        text != nullptr && rate.num > 0 && av_timecode_init_from_string(&timecode, rate, text, nullptr) == 0) {
      start.period = av_q2d(av_inv_q(rate));
      start.timecode = timecode.start * start.period;
    }
  }
  return start;
}

}  // namespace

void check_start_times(const std::filesystem::path& left, const std::filesystem::path& right, double delay) {
  const auto check = [&](std::string_view what, double apart, double slack) {
    if (std::abs(apart - delay) > slack) {
      throw Error(fmt::format(
          "cannot be paired with {}: by their {}, that begins {:.3f} s {}; if so, give offset {:.3f}, or "
          "better a measured one, and if they do begin together, offset 0",
          right.string(), what, std::abs(apart), apart > 0 ? "later" : "earlier", apart - delay));
    }
  };
  const Start first = start_of(left);
  const Start second = start_of(right);
  check("timecodes", second.timecode - first.timecode, std::max(first.period, second.period) * 0.9);
  constexpr double kRounding = 1.5;  // Most containers keep whole seconds.
  check("creation times", second.creation_time - first.creation_time, kRounding);
}

}  // namespace skysift::pairs
