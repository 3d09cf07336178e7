#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "pipeline/storage/input_file.h"
#include "pipeline/wire/header.h"

namespace skysift {

/// Reads a recording's headers and checks its structure. Arrays are skipped, so any size takes little memory.
///
/// Throws Error, with the path and the cause, for a file that is Unreadable, cut short, corrupt, of a newer
/// version or no recording at all.
class RecordingReader {
 public:
  explicit RecordingReader(const std::filesystem::path& path);

  /// Returns nothing after the last message.
  std::optional<WireHeader> next();
  /// The byte after the message that `next` has just returned.
  [[nodiscard]] std::uint64_t position() const { return input_.position(); }

 private:
  void check_ending() const;

  std::filesystem::path path_;
  InputFile input_;
  std::set<std::string> unfinished_topics_;
};

}  // namespace skysift
