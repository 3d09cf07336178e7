#include "pipeline/storage/file_appender.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "pipeline/storage/atomic_file.h"

namespace skysift {
namespace {

/// Writes end at multiples of this, so that the page cache can take them in large folios.
constexpr std::int64_t kWriteAlignment = 64 << 10;
/// So little that the disk works while a short file is written, and leaves little to its last sync.
constexpr std::int64_t kWriteBackBytes = 4 << 20;
constexpr std::int64_t kBytesUnderWay = 14 * kWriteBackBytes;
constexpr std::int64_t kBytesReservedAhead = 2 * kWriteBackBytes;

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

/// Returns false, with `errno` set, on a failure.
bool write_all(int descriptor, std::span<iovec> pieces) {
  for (drop_front(pieces, 0); !pieces.empty();) {
    const auto count = static_cast<int>(std::min<std::size_t>(pieces.size(), IOV_MAX));
    const ssize_t written = TEMP_FAILURE_RETRY(writev(descriptor, pieces.data(), count));
    if (written < 0) {
      return false;
    }
    drop_front(pieces, written);
  }
  return true;
}

bool is_on_ext4(int descriptor) {
  struct statfs disk {};
  return fstatfs(descriptor, &disk) == 0 && disk.f_type == EXT4_SUPER_MAGIC;
}

}  // namespace

FileAppender::FileAppender(int descriptor, std::filesystem::path path)
    : descriptor_(descriptor), path_(std::move(path)) {}

void FileAppender::append(std::span<const std::span<const std::byte>> pieces) {
  std::int64_t end = size();
  for (const auto piece : pieces) {
    end += std::ssize(piece);
  }
  const std::int64_t cut = end - end % kWriteAlignment;
  std::int64_t skipped = 0;
  if (cut > size()) {
    skipped = cut - size();
    reserve(cut);
    write_up_to(cut, pieces);
    limit_dirty_pages();
  }
  for (const auto piece : pieces) {
    const std::int64_t start = std::min(std::ssize(piece), skipped);
    tail_.insert(tail_.end(), piece.begin() + start, piece.end());
    skipped -= start;
  }
}

/// Writes the tail, and as much of `pieces` as makes the file `end` bytes long.
void FileAppender::write_up_to(std::int64_t end, std::span<const std::span<const std::byte>> pieces) {
  std::vector<iovec> vectors{{tail_.data(), tail_.size()}};
  for (std::size_t left = end - size(); const auto piece : pieces) {
    vectors.push_back({const_cast<std::byte*>(piece.data()), std::min(piece.size(), left)});
    left -= vectors.back().iov_len;
  }
  if (!write_all(descriptor_, vectors)) {
    fail_to_write(path_);
  }
  written_ = end;
  tail_.clear();
}

void FileAppender::skip_to_end() {
  written_back_ = written_ = lseek(descriptor_, 0, SEEK_END);
  if (written_ < 0) {
    fail_to_write(path_);
  }
}

void FileAppender::finish() {
  flush();
  if (reserved_ > written_ && ftruncate(descriptor_, written_) != 0) {
    fail_to_write(path_);
  }
}

void FileAppender::sync() {
  if (!try_to_sync()) {
    fail_to_write(path_);
  }
}

bool FileAppender::try_to_sync() {
  has_lost_bytes_ |= fsync(descriptor_) != 0;
  return !has_lost_bytes_;
}

/// Spares ext4 its accounting for each block of a long file. Elsewhere it gains nothing, or stops
/// compression.
void FileAppender::reserve(std::int64_t end) {
  if (written_ >= kWriteBackBytes && end > reserved_ && is_on_ext4(descriptor_)) {
    reserved_ = end + kBytesReservedAhead;
    fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, written_,
              reserved_ - written_);  // Writes tell of a full disk.
  }
}

/// Starts writing each full stretch to the disk, then waits for a much earlier one and drops it from the
/// cache.
void FileAppender::limit_dirty_pages() {
  const auto write_back = [this](std::int64_t offset, unsigned flags) {
    // Other errors mean "not supported".
    const bool failed = sync_file_range(descriptor_, offset, kWriteBackBytes, flags) != 0;
    if (failed && (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
      has_lost_bytes_ = true;
      fail_to_write(path_);
    }
  };
  for (; written_back_ + kWriteBackBytes <= written_; written_back_ += kWriteBackBytes) {
    write_back(written_back_, SYNC_FILE_RANGE_WRITE);
    if (const std::int64_t earlier = written_back_ - kBytesUnderWay; earlier >= 0) {
      write_back(earlier, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
      posix_fadvise(descriptor_, earlier, kWriteBackBytes, POSIX_FADV_DONTNEED);
    }
  }
}

}  // namespace skysift
