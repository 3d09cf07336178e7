#include "pipeline/storage/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporarySuffix = ".skysift-partial";
constexpr int kTemporaryFlags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
/// So little that the disk works while a short file is written, and leaves little to its last sync.
constexpr std::int64_t kWriteBackBytes = 4 << 20;
constexpr std::int64_t kBytesUnderWay = 14 * kWriteBackBytes;

/// Every process gets the same name, so that its lock guards `path`.
fs::path temporary_path(const fs::path& path) {
  std::string name = path.filename().string();
  if (1 + name.size() + kTemporarySuffix.size() > NAME_MAX) {
    name = std::to_string(std::hash<std::string>()(name));
  }
  return path.parent_path() / fmt::format(".{}{}", name, kTemporarySuffix);
}

/// Whether `path` is still this file. Its last owner may have renamed or removed it since it was opened.
bool is_at(const FileDescriptor& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file.get(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/// None if it is gone, or someone is writing it.
FileDescriptor lock_abandoned(const fs::path& temporary) {
  FileDescriptor file(open(temporary.c_str(), kTemporaryFlags));
  const bool is_ours = file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && is_at(file, temporary);
  return is_ours ? std::move(file) : FileDescriptor();
}

void remove_if_abandoned(const fs::path& temporary) {
  if (const FileDescriptor file = lock_abandoned(temporary)) {
    unlink(temporary.c_str());
  }
}

/// Drops the first `bytes` bytes, and the empty pieces after them.
void drop_front(std::span<iovec>& pieces, std::size_t bytes) {
  while (!pieces.empty() && pieces.front().iov_len <= bytes) {
    bytes -= pieces.front().iov_len;
    pieces = pieces.subspan(1);
  }
  if (!pieces.empty()) {
    pieces.front().iov_base = static_cast<std::byte*>(pieces.front().iov_base) + bytes;
    pieces.front().iov_len -= bytes;
  }
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path) : AtomicFile(path, temporary_path(path)) {}

AtomicFile::AtomicFile(fs::path path, fs::path temporary)
    : path_(std::move(path)), temporary_(std::move(temporary)) {
  // What would make the final renaming fail is better known before the work is done.
  struct stat status {};
  if (lstat(path_.c_str(), &status) != 0 && errno != ENOENT) {
    fail(errno);
  }
  if (S_ISDIR(status.st_mode)) {
    fail(EISDIR);
  }
  lock_temporary();
  if (ftruncate(file_.get(), 0) != 0) {
    fail(errno);
  }
  if (S_ISREG(status.st_mode)) {  // A result that was made private stays so. Some file systems have no modes.
    fchmod(file_.get(), (status.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
  }
}

AtomicFile::AtomicFile(fs::path path, fs::path temporary, FileDescriptor abandoned)
    : path_(std::move(path)),
      temporary_(std::move(temporary)),
      file_(std::move(abandoned)),
      is_taken_over_(true) {}

AtomicFile::~AtomicFile() {
  if (file_ && !is_taken_over_) {
    unlink(temporary_.c_str());
  }
}

std::unique_ptr<AtomicFile> AtomicFile::make_if_free(const fs::path& path, const fs::path& temporary) {
  std::error_code ignored;
  if (fs::exists(temporary, ignored)) {
    return nullptr;
  }
  auto file =
      std::make_unique<AtomicFile>(path, temporary);  // While it holds the lock, nobody else can commit.
  return fs::exists(path, ignored) ? nullptr : std::move(file);
}

std::unique_ptr<AtomicFile> AtomicFile::take_over(const fs::path& path, const fs::path& temporary) {
  FileDescriptor file = lock_abandoned(temporary);
  return std::unique_ptr<AtomicFile>(file ? new AtomicFile(path, temporary, std::move(file)) : nullptr);
}

void AtomicFile::lock_temporary() {
  // Another process also takes the lock for a moment, to see whether the file is abandoned.
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    FileDescriptor file(open(temporary_.c_str(), kTemporaryFlags | O_CREAT, 0666));
    if (!file) {
      fail(errno);
    }
    // Any other failure means a file system without locks, which is no reason to give up.
    const bool is_taken = flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_taken && is_at(file, temporary_)) {
      file_ = std::move(file);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  throw Error(fmt::format("cannot write {}: another process is writing it", path_.string()));
}

void AtomicFile::append(std::span<const std::span<const std::byte>> pieces) {
  std::vector<iovec> vectors;
  vectors.reserve(pieces.size());
  for (const auto piece : pieces) {
    vectors.push_back({const_cast<std::byte*>(piece.data()), piece.size()});
  }
  for (std::span<iovec> left = vectors; !left.empty();) {
    const auto count = static_cast<int>(std::min<std::size_t>(left.size(), IOV_MAX));
    if (const ssize_t written = writev(file_.get(), left.data(), count); written >= 0) {
      size_ += written;
      drop_front(left, written);
    } else if (errno != EINTR) {
      fail(errno);
    }
  }
  limit_dirty_pages();
}

void AtomicFile::skip_to_end() {
  written_back_ = size_ = lseek(file_.get(), 0, SEEK_END);
  if (size_ < 0) {
    fail(errno);
  }
}

void AtomicFile::cut(std::int64_t bytes) {
  if (ftruncate(file_.get(), bytes) != 0) {
    fail(errno);
  }
  skip_to_end();
}

/// Starts writing each full stretch to the disk, then waits for a much earlier one and drops it from the
/// cache.
void AtomicFile::limit_dirty_pages() {
  const auto write_back = [this](std::int64_t offset, unsigned flags) {
    // An I/O error is reported only once, so fsync would not repeat it. Others mean "not supported".
    const bool failed = sync_file_range(file_.get(), offset, kWriteBackBytes, flags) != 0;
    if (failed && (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
      fail(errno);
    }
  };
  for (; written_back_ + kWriteBackBytes <= size_; written_back_ += kWriteBackBytes) {
    write_back(written_back_, SYNC_FILE_RANGE_WRITE);
    if (const std::int64_t earlier = written_back_ - kBytesUnderWay; earlier >= 0) {
      write_back(earlier, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
      posix_fadvise(file_.get(), earlier, kWriteBackBytes, POSIX_FADV_DONTNEED);
    }
  }
}

void AtomicFile::commit() {
  if (fsync(file_.get()) != 0 || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail(errno);
  }
  file_ = FileDescriptor();
  sync_folder(path_.parent_path());
}

void AtomicFile::fail(int error_number) const {
  fail_to_write(path_, errno_text(error_number));
}

bool is_taken(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

std::vector<fs::path> paths_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    paths.push_back(entry->path());
  }
  return paths;
}

void fail_to_write(const std::filesystem::path& path, const std::string& cause) {
  throw Error(fmt::format("cannot write {}: {}", path.string(), cause));
}

void remove_file(const std::filesystem::path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) {
    fail_to_write(path);
  }
}

void rename_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    fail_to_write(to);
  }
}

void write_whole_file(const fs::path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path);
  file.append({&bytes, 1});
  file.commit();
}

void sync_folder(const fs::path& folder) {
  const FileDescriptor file(open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems cannot sync a folder.
  if (file && fsync(file.get()) != 0 && errno != EINVAL && errno != ENOTSUP) {
    const std::string cause = errno_text();
    throw Error(fmt::format("cannot write in the folder {}: {}", folder.string(), cause));
  }
}

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::path existing = folder;
  while (existing.has_relative_path() && !fs::exists(existing, error)) {
    existing = existing.parent_path();
  }
  fs::create_directories(folder, error);
  if (error) {
    throw Error(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
  }
  for (fs::path made = folder; made != existing; made = made.parent_path()) {
    sync_folder(made.parent_path());
  }
}

void remove_abandoned_files(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') && name.ends_with(kTemporarySuffix)) {
      remove_if_abandoned(entry->path());
    }
  }
}

void prepare_output_folder(const fs::path& folder) {
  make_folders(folder);
  remove_abandoned_files(folder);

  std::string probe = temporary_path(folder / "XXXXXX").string();
  const FileDescriptor file(mkostemps(probe.data(), kTemporarySuffix.size(), O_CLOEXEC));
  if (!file) {
    const std::string cause = errno_text();
    throw Error(fmt::format("cannot write in the folder {}: {}", folder.string(), cause));
  }
  unlink(probe.c_str());
}

}  // namespace skysift
