#include "app/log/console.h"

#include <fmt/chrono.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <nlohmann/json.hpp>

#include "pipeline/text/describe.h"

namespace skysift {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr int kAssumedColumns = 80;

std::atomic<bool> json_log = false;

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < ' ' || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result;
}

std::string as_json(const spdlog::details::log_msg& entry) {
  const auto milliseconds =
      std::chrono::duration_cast<std::chrono::milliseconds>(entry.time.time_since_epoch());
  const std::tm time = fmt::gmtime(std::chrono::system_clock::to_time_t(entry.time));
  const nlohmann::ordered_json line{
      {"time", fmt::format("{:%FT%T}.{:03}Z", time, milliseconds.count() % 1000)},
      {"level", fmt::format("{}", spdlog::level::to_string_view(entry.level))},
      {"message", escape_invalid_utf8({entry.payload.data(), entry.payload.size()})}};
  // In ASCII, since some readers also end a line at U+0085 or U+2028.
  return line.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true);
}

/// Lines for a terminal are bare. Those for a file or a log collector begin with the time.
class ConsoleSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void show_status(const std::string& line) {
    const std::lock_guard lock(mutex_);
    status_ = line;
    write(fmt::format("{}{}", kEraseLine, status_));
  }

 private:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    if (json_log) {
      write(as_json(entry) + '\n');
      return;
    }
    std::string line(status_.empty() ? "" : kEraseLine);
    if (!on_terminal_) {
      line += fmt::format("{:%FT%TZ} ", fmt::gmtime(std::chrono::system_clock::to_time_t(entry.time)));
    }
    if (entry.level != spdlog::level::info) {
      line += fmt::format("{}: ", spdlog::level::to_string_view(entry.level));
    }
    write(line + printable({entry.payload.data(), entry.payload.size()}) + '\n' + status_);
  }

  void flush_() override {}

  static void write(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

  const bool on_terminal_ = terminal_columns() > 0;
  std::string status_;
};

const std::shared_ptr<ConsoleSink>& console() {
  static const auto kConsole = std::make_shared<ConsoleSink>();
  return kConsole;
}

}  // namespace

void set_up_log() {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("skysift", console()));
}

void set_json_log(bool json) {
  json_log = json;
}

bool is_json_log() {
  return json_log;
}

int terminal_columns() {
  winsize window{};
  if (json_log || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) {
    return 0;
  }
  return window.ws_col > 0 ? window.ws_col : kAssumedColumns;
}

void show_status_line(const std::string& line) {
  console()->show_status(line);
}

}  // namespace skysift
