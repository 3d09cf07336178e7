#include "pipeline/sources/pairs/start_times.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/media/video_file.h"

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
  double period = 0;  ///< Of its frames.
  double length = NAN;
  bool is_preset = false;  ///< Its timecode is a full hour, as where nobody has set one.
};

const char* tag_in(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* entry = av_dict_get(tags, key, nullptr, 0);
  return entry != nullptr ? entry->value : nullptr;
}

Start start_of(const std::filesystem::path& path) {
  const av::Owned<AVFormatContext> file = av::open_video_file(path);
  AVStream* video = av::select_main_video(*file);
  Start start;
  std::int64_t microseconds = 0;
  if (const char* text = tag_in(file->metadata, "creation_time");
      text != nullptr && av_parse_time(&microseconds, text, /*duration=*/0) == 0) {
    start.creation_time = static_cast<double>(microseconds) / 1e6;
  }
  const AVRational rate = av_guess_frame_rate(file.get(), video, nullptr);
  start.period = rate.num > 0 ? av_q2d(av_inv_q(rate)) : 0;
  if (const std::int64_t ticks = video->duration; ticks > 0) {
    start.length = static_cast<double>(ticks) * av_q2d(video->time_base);
  } else if (file->duration > 0) {
    start.length = static_cast<double>(file->duration) / AV_TIME_BASE;
  }
  for (const AVDictionary* tags : {file->metadata, video->metadata}) {
    AVTimecode timecode{};
    if (const char* text = tag_in(tags, "timecode");
        text != nullptr && rate.num > 0 &&
        av_timecode_init_from_string(&timecode, rate, text, nullptr) == 0) {
      start.is_preset = std::string_view(text).find_first_not_of("0:;.", 2) == std::string_view::npos;
      start.timecode = timecode.start * start.period;
    }
  }
  return start;
}

}  // namespace

void check_start_times(const std::filesystem::path& left, const std::filesystem::path& right, double delay) {
  const Start first = start_of(left);
  const Start second = start_of(right);
  const double period = std::max(first.period, second.period);
  const auto check = [&](std::string_view what, double apart, double slack) {
    if (std::isnan(apart) || std::abs(apart - delay) <= slack) {
      return;
    }
    // By such times the videos share no moment. If they are equally long, the clocks were never set alike.
    const bool is_beyond = apart > first.length + slack || -apart > second.length + slack;
    if (is_beyond && std::abs(first.length - second.length) < 1.5 * period) {
      return;
    }
    const std::string advice =
        is_beyond ? "if the cameras' clocks are wrong, give a measured offset"
                  : fmt::format("if so, give offset {:.3f}, or better a measured one", apart - delay);
    throw Error(fmt::format(
        "cannot be paired with {}: by their {}, that begins {:.3f} s {}; {}, and if they do begin together, "
        "offset 0",
        right.string(), what, std::abs(apart), apart > 0 ? "later" : "earlier", advice));
  };
  constexpr double kDay = 24 * 3600;  // Timecodes begin anew at midnight.
  const double by_timecodes = std::remainder(second.timecode - first.timecode, kDay);
  const double slack = 0.9 * period;
  if (std::abs(by_timecodes - delay) <= slack && !first.is_preset) {
    return;  // They agree to the frame, which tells more than creation times do.
  }
  check("timecodes", by_timecodes, slack);
  constexpr double kRounding = 1.5;  // Most containers keep whole seconds.
  check("creation times", second.creation_time - first.creation_time, kRounding);

  // No refusal: cameras that were started together may well have been stopped apart.
  if (const double excess = std::abs(first.length - second.length);
      std::abs(delay) <= slack && excess > 1.5 * period) {
    spdlog::warn(
        "{}: its partner is {:.3f} s {}, and nothing shows that they begin together; if they do not, "
        "the results are wrong without a measured offset, and if they do, offset 0 says so",
        left.string(), excess, second.length > first.length ? "longer" : "shorter");
  }
}

}  // namespace skysift::pairs
