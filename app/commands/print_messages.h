#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace skysift {

// Both print each message's header as a line of JSON on standard output, and return the exit status:
// 1 if messages were missing or a source was not complete, which they log, and otherwise 0.

/// Takes a recording, or all in a folder. Throws Error if a file cannot be read or is not a whole recording.
int dump_recording(const std::filesystem::path& path);

struct SubscribeArguments {
  std::string endpoint;
  std::vector<std::string> topics;
  bool follow = false;
  std::optional<std::string> server_key;       ///< Turns CURVE on.
  std::optional<std::string> secret_key_file;  ///< Without one, a pair is made for this run.
};

/// Waits for the publisher, and returns once it has closed; with `follow`, only when asked to stop.
/// Throws UsageError for a malformed endpoint or key, and Error for keys that do not fit or a message that is
/// not in the wire format.
int print_subscription(const SubscribeArguments& arguments, const std::stop_token& stop);

}  // namespace skysift
