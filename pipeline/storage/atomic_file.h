#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pipeline/storage/file_appender.h"
#include "pipeline/storage/file_descriptor.h"
#include "pipeline/text/describe.h"

namespace skysift {

/// A file that gets its name only once it is whole and on the disk.
///
/// Until `commit` it is a hidden, locked file in the same folder, which the destructor removes.
/// Throws Error with the path and the cause; after that it is only fit to be destroyed.
class AtomicFile {
 public:
  /// The folder must exist. Fails if someone else is writing `path`.
  explicit AtomicFile(const std::filesystem::path& path);
  /// The same with a place of the caller's choice for the time until `commit`, on the same file system.
  AtomicFile(std::filesystem::path path, std::filesystem::path temporary);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Returns none if there is a file at `path`, or one is being written. So it never replaces any.
  static std::unique_ptr<AtomicFile> make_if_free(const std::filesystem::path& path,
                                                  const std::filesystem::path& temporary);
  /// For a free name below a folder that the caller has locked, and cleared of abandoned files. It makes the
  /// folders between. Without a lock and checks of its own, it keeps many threads from queueing for the
  /// folder.
  static std::unique_ptr<AtomicFile> make_in_locked_folder(const std::filesystem::path& path);
  /// Takes what an ended process has written, and leaves it there unless it is committed. Returns none if it
  /// is gone or still being written.
  static std::unique_ptr<AtomicFile> take_over(const std::filesystem::path& path,
                                               const std::filesystem::path& temporary);

  /// Unless it is committed, what is written stays for `take_over`, if the disk has lost none of it.
  void keep_if_unfinished() { leftover_ = Leftover::kKeptIfSound; }
  /// Undoes that.
  void discard() { leftover_ = Leftover::kRemoved; }

  void append(std::span<const std::span<const std::byte>> pieces) { appender_.append(pieces); }
  /// A library may fill `temporary` by itself. `append` then needs this call first.
  void skip_to_end() { appender_.skip_to_end(); }
  /// Writes the last bytes that `append` has held back, so that they outlast a kill.
  void flush() { appender_.flush(); }
  /// Drops all after the first `bytes`, and goes on from there.
  void cut(std::int64_t bytes);
  /// Replaces any earlier file at the path.
  void commit();
  /// The same for many, in little more than the time of one.
  static void commit_all(std::span<const std::unique_ptr<AtomicFile>> files);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::filesystem::path& temporary() const { return temporary_; }
  [[nodiscard]] std::int64_t size() const { return appender_.size(); }

 private:
  enum class Leftover : std::uint8_t { kRemoved, kKeptIfSound, kKept };

  AtomicFile(std::filesystem::path path, std::filesystem::path temporary, FileDescriptor file);
  void take_name();

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  FileDescriptor file_;  ///< Holds the lock. None after `commit`.
  Leftover leftover_ = Leftover::kRemoved;
  FileAppender appender_{file_.get(), path_};
};

/// A hidden name beside `path`. Every process gets the same one, so that a lock on it guards `path`.
std::filesystem::path temporary_path(const std::filesystem::path& path);

/// Whether anything has this name, even a link that leads nowhere.
bool is_taken(const std::filesystem::path& path);

/// What is in a folder, as far as it can be read.
std::vector<std::filesystem::path> paths_in(const std::filesystem::path& folder);

/// Throws Error with the path and the cause.
[[noreturn]] void fail_to_write(const std::filesystem::path& path, const std::string& cause = errno_text());

/// Removes a file, unless there is none. Throws Error.
void remove_file(const std::filesystem::path& path);

/// Replaces any file at `to`. Throws Error.
void rename_file(const std::filesystem::path& from, const std::filesystem::path& to);

/// Renames each FROM/NAME to TO/NAME, so that it lasts through a power cut. Makes the folders. Throws Error.
void move_files(std::span<const std::string> names, const std::filesystem::path& from,
                const std::filesystem::path& to);

/// Writes `bytes` as an AtomicFile.
void write_whole_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// Makes the names in `folder` last through a power cut. Throws Error.
void sync_folder(const std::filesystem::path& folder);

/// Makes `folder` and those above it if need be, so that they last through a power cut. Throws Error.
void make_folders(const std::filesystem::path& folder);

/// Removes the temporary files that killed processes left in `folder`.
void remove_abandoned_files(const std::filesystem::path& folder);

/// Does the last two. Throws Error if no file can be made in `folder`.
void prepare_output_folder(const std::filesystem::path& folder);

}  // namespace skysift
