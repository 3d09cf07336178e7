#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "pipeline/core/error.h"

namespace skysift {

/// A file could not be opened or read, which says nothing about what it holds.
struct Unreadable : Error {
  using Error::Error;
};

/// Reads a file or a pipe from front to back, with look-ahead. Throws Unreadable with the cause alone.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// The next `count` bytes, or fewer at the end of the file. They are valid until the next call.
  std::string_view peek(std::size_t count);
  /// Moves on by `count` bytes without holding them in memory. Returns false if there are fewer.
  bool skip(std::uint64_t count);

  [[nodiscard]] std::uint64_t position() const { return position_; }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, Close> file_;
  std::optional<std::uint64_t> size_;  ///< Known for regular files, which can seek.
  std::uint64_t position_ = 0;
  std::string ahead_;  ///< Read from the file, but not yet skipped.
};

}  // namespace skysift
