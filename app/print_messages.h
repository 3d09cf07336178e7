#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

namespace skysift {

// Both print each message's header as a line of JSON on standard output, and return the exit status:
// 1 if messages were missing or a source was not complete, which they log, and otherwise 0.

/// Throws Error if the file cannot be read or is not a whole recording.
int dump_recording(const std::filesystem::path& path);

/// Waits for the publisher, and returns once it has closed; with `follow`, only when asked to stop.
/// Throws UsageError for a wrong endpoint, and Error for a message that is not in the wire format.
int print_subscription(const std::string& endpoint, const std::vector<std::string>& topics, bool follow,
                       const std::stop_token& stop);

}  // namespace skysift
