#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace skysift {

/// Fills an empty file with little work for the kernel, and keeps little of it in the page cache.
/// Throws Error with the path and the cause.
class FileAppender {
 public:
  /// `descriptor` stays the caller's. `path` is for errors.
  FileAppender(int descriptor, std::filesystem::path path);

  /// Up to 64 KiB wait in memory for the next call, or for `flush`.
  void append(std::span<const std::span<const std::byte>> pieces);
  void flush() { write_up_to(size(), {}); }
  /// For a file that has been filled in another way so far.
  void skip_to_end();
  /// Flushes, and leaves the file no more room on the disk than its bytes take. It does not sync.
  void finish();
  /// Waits until what is written is on the disk.
  void sync();
  /// The same, but it tells whether all that was ever written is there, and never throws.
  [[nodiscard]] bool try_to_sync();

  [[nodiscard]] std::int64_t size() const { return written_ + std::ssize(tail_); }

 private:
  void write_up_to(std::int64_t end, std::span<const std::span<const std::byte>> pieces);
  void reserve(std::int64_t end);
  void limit_dirty_pages();

  int descriptor_;
  std::filesystem::path path_;
  std::vector<std::byte> tail_;  ///< What follows the written bytes.
  std::int64_t written_ = 0;
  std::int64_t written_back_ = 0;  ///< The disk has been asked to write the bytes before this.
  std::int64_t reserved_ = 0;      ///< The file may have room on the disk up to here.
  bool has_lost_bytes_ = false;    ///< The kernel reports that only once.
};

}  // namespace skysift
