#include "app/commands/print_messages.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"
#include "pipeline/text/sparse_log.h"
#include "pipeline/wire/format.h"
#include "pipeline/wire/loss_tracker.h"
#include "pipeline/wire/recording_finder.h"
#include "pipeline/wire/recording_reader.h"
#include "pipeline/wire/subscriber.h"

namespace skysift {
namespace {

/// Prints headers, and logs what is missing between them.
class HeaderPrinter {
 public:
  explicit HeaderPrinter(const std::vector<std::string>& topics = {}) {
    for (const std::string& topic : topics) {
      silent_prefixes_.insert(topic_prefix(topic));
    }
    silent_prefixes_.erase("");
  }

  /// Returns false once nobody reads the output any more, as after `| head`.
  bool print(const WireHeader& header) {
    if (std::puts(header.json.c_str()) == EOF || std::fflush(stdout) == EOF) {
      if (errno == EPIPE) {
        return false;
      }
      throw Error(fmt::format("cannot write to standard output: {}", errno_text()));
    }
    std::erase_if(silent_prefixes_,
                  [&](const std::string& prefix) { return header.topic.starts_with(prefix); });
    for (const std::string& loss : tracker_.observe(header)) {
      if (header.is_live) {
        camera_losses_.warn(loss);
      } else {
        spdlog::warn("{}", loss);
      }
      whole_ = false;
    }
    return true;
  }

  void publisher_closed() {
    for (const std::string& topic : tracker_.take_unfinished()) {
      spdlog::error("{}: the publisher went away before the end", topic);
      whole_ = false;
    }
    for (const std::string& prefix : std::exchange(silent_prefixes_, {})) {
      spdlog::error("{}: the publisher sent nothing on this topic", prefix);
      whole_ = false;
    }
  }

  [[nodiscard]] int exit_status() const { return whole_ ? EXIT_SUCCESS : EXIT_FAILURE; }

 private:
  LossTracker tracker_;
  std::set<std::string> silent_prefixes_;  ///< Subscribed to, and most likely misspelt if they stay so.
  SparseLog camera_losses_;
  bool whole_ = true;
};

std::optional<SubscriberKeys> keys_of(const SubscribeArguments& arguments) {
  if (!arguments.server_key) {
    return std::nullopt;
  }
  return SubscriberKeys{
      CurveKey(*arguments.server_key, "--server-key"),
      arguments.secret_key_file ? read_secret_key(*arguments.secret_key_file) : CurveKey::make_secret()};
}

}  // namespace

int dump_recording(const std::filesystem::path& path) {
  RecordingFinder recordings(path);
  HeaderPrinter printer;
  while (const auto recording = recordings.next()) {
    RecordingReader reader(*recording);
    while (const auto header = reader.next()) {
      if (!printer.print(*header)) {
        return printer.exit_status();
      }
    }
  }
  return printer.exit_status();
}

int print_subscription(const SubscribeArguments& arguments, const std::stop_token& stop) {
  Subscriber subscriber(arguments.endpoint, arguments.topics, keys_of(arguments));
  HeaderPrinter printer(arguments.topics);
  do {
    spdlog::info("waiting for messages from {}", arguments.endpoint);
    while (const auto header = subscriber.next(stop)) {
      if (!printer.print(*header)) {
        return printer.exit_status();
      }
    }
    if (stop.stop_requested()) {
      break;
    }
    printer.publisher_closed();
  } while (arguments.follow);
  return printer.exit_status();
}

}  // namespace skysift
