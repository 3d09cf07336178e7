#include "app/log/progress_display.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>

#include "app/log/console.h"
#include "pipeline/threads/pause.h"

namespace skysift {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kBarInterval = 200ms;
constexpr auto kLogInterval = 10s;
constexpr auto kServiceLogInterval = 600s;
constexpr auto kRateWindow = 10s;  ///< Rates are recent ones, so a wait for a subscriber is soon forgotten.
constexpr int kMaxBarWidth = 30;

struct Reading {
  Clock::time_point time;
  std::int64_t frames;
  double work;
};

Reading read(const Monitor& progress) {
  return {Clock::now(), progress.frames, progress.done_work};
}

double share_done(const Monitor& progress) {
  return progress.total_work > 0 ? std::clamp(progress.done_work / progress.total_work, 0.0, 1.0) : 0;
}

double seconds_between(const Reading& earlier, const Reading& now) {
  return std::chrono::duration<double>(now.time - earlier.time).count();
}

std::string frames_and_rate(const Reading& earlier, const Reading& now) {
  const auto frames = static_cast<double>(now.frames - earlier.frames);
  return fmt::format("{} frames, {}", now.frames, format_rate(frames / seconds_between(earlier, now)));
}

std::string describe_service(const Monitor& progress, const Reading& earlier, const Reading& now) {
  return fmt::format("{}, {} dropped; files: {} complete, {} with errors, {} waiting",
                     frames_and_rate(earlier, now), progress.dropped_frames.load(), progress.complete.load(),
                     progress.failed.load(), progress.queued_files.load());
}

std::string describe(const Monitor& progress, const Reading& earlier, const Reading& now) {
  const double seconds = seconds_between(earlier, now);
  std::string text =
      fmt::format("{:.0f}%, {}", std::floor(100 * share_done(progress)), frames_and_rate(earlier, now));
  if (now.work > earlier.work) {
    const double left = std::max(progress.total_work - now.work, 0.0) / (now.work - earlier.work) * seconds;
    text += fmt::format(", {} left", format_duration(left));
  }
  if (progress.sources > 1) {
    text += fmt::format(", {} of {} sources", progress.complete + progress.failed, progress.sources.load());
  }
  return text;
}

void draw_bar(double share, const std::string& text) {
  const int columns = terminal_columns() - 1;
  const int width = std::clamp(columns - static_cast<int>(text.size()) - 3, 0, kMaxBarWidth);
  const std::string filled(static_cast<std::size_t>(share * width), '#');
  show_status_line(fmt::format("[{:.<{}}] {}", filled, width, text).substr(0, columns));
}

void show_until_stopped(const std::stop_token& stop, const Monitor& progress, bool endless) {
  const bool on_terminal = terminal_columns() > 0;
  const std::chrono::milliseconds interval =
      on_terminal ? kBarInterval : (endless ? kServiceLogInterval : kLogInterval);
  std::deque<Reading> readings{read(progress)};
  while (pause_for(interval, stop)) {
    readings.push_back(read(progress));
    while (readings.back().time - readings[1].time >= kRateWindow) {
      readings.pop_front();
    }
    const std::string text =
        (endless ? describe_service : describe)(progress, readings.front(), readings.back());
    if (on_terminal && endless) {
      show_status_line(text.substr(0, terminal_columns() - 1));
    } else if (on_terminal) {
      draw_bar(share_done(progress), text);
    } else {
      spdlog::info("{}", text);
    }
  }
  if (on_terminal) {
    show_status_line("");
  }
}

}  // namespace

ProgressDisplay::ProgressDisplay(const Monitor& progress, bool endless)
    : thread_(show_until_stopped, std::cref(progress), endless) {}

std::string format_duration(double seconds) {
  if (seconds < 60) {
    return fmt::format("{:.1f} s", seconds);
  }
  const long long whole = std::llround(seconds);
  if (whole < 3600) {
    return fmt::format("{}:{:02}", whole / 60, whole % 60);
  }
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string format_rate(double frames_per_second) {
  return fmt::format("{:.{}f} fps", frames_per_second, frames_per_second < 100 ? 1 : 0);
}

}  // namespace skysift
