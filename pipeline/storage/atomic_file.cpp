#include "pipeline/storage/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporarySuffix = ".skysift-partial";
constexpr int kTemporaryFlags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;

/// Whether `path` is still this file. Its last owner may have renamed or removed it since it was opened.
bool is_at(const FileDescriptor& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file.get(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/// Fails if it is gone, or someone is writing it.
bool lock_abandoned(const FileDescriptor& file, const fs::path& temporary) {
  return file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && is_at(file, temporary);
}

void remove_if_abandoned(const fs::path& temporary) {
  if (const FileDescriptor file(open(temporary.c_str(), kTemporaryFlags)); lock_abandoned(file, temporary)) {
    unlink(temporary.c_str());
  }
}

/// Makes or opens the temporary file for `path`.
FileDescriptor lock_temporary(const fs::path& temporary, const fs::path& path) {
  // Another process also takes the lock for a moment, to see whether the file is abandoned.
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    FileDescriptor file(open(temporary.c_str(), kTemporaryFlags | O_CREAT, 0666));
    if (!file) {
      fail_to_write(path);
    }
    // Any other failure means a file system without locks, which is no reason to give up.
    const bool is_locked = flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_locked && is_at(file, temporary)) {
      return file;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  fail_to_write(path, "another process is writing it");
}

FileDescriptor begin_temporary(const fs::path& temporary, const fs::path& path) {
  // What would make the final renaming fail is better known before the work is done.
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 && errno != ENOENT) {
    fail_to_write(path);
  }
  if (S_ISDIR(status.st_mode)) {
    fail_to_write(path, errno_text(EISDIR));
  }
  FileDescriptor file = lock_temporary(temporary, path);
  if (ftruncate(file.get(), 0) != 0) {
    fail_to_write(path);
  }
  if (S_ISREG(status.st_mode)) {  // A result that was made private stays so. Some file systems have no modes.
    fchmod(file.get(), (status.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
  }
  return file;
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path) : AtomicFile(path, temporary_path(path)) {}

AtomicFile::AtomicFile(fs::path path, fs::path temporary)
    : path_(std::move(path)), temporary_(std::move(temporary)), file_(begin_temporary(temporary_, path_)) {}

AtomicFile::AtomicFile(fs::path path, fs::path temporary, FileDescriptor file)
    : path_(std::move(path)), temporary_(std::move(temporary)), file_(std::move(file)) {}

AtomicFile::~AtomicFile() {
  if (!file_ || leftover_ == Leftover::kKept) {
    return;
  }
  if (leftover_ == Leftover::kRemoved || !appender_.try_to_sync()) {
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

std::unique_ptr<AtomicFile> AtomicFile::make_in_locked_folder(const fs::path& path) {
  const fs::path temporary = temporary_path(path);
  const auto create = [&] { return open(temporary.c_str(), kTemporaryFlags | O_CREAT | O_EXCL, 0666); };
  int descriptor = create();
  if (descriptor < 0 && errno == ENOENT) {
    make_folders(path.parent_path());
    descriptor = create();
  }
  FileDescriptor file(descriptor);
  if (!file) {
    fail_to_write(path);
  }
  return std::unique_ptr<AtomicFile>(new AtomicFile(path, temporary, std::move(file)));
}

std::unique_ptr<AtomicFile> AtomicFile::take_over(const fs::path& path, const fs::path& temporary) {
  FileDescriptor file(open(temporary.c_str(), kTemporaryFlags));
  if (!file && errno != ENOENT) {
    fail_to_write(path);
  }
  if (!lock_abandoned(file, temporary)) {
    return nullptr;
  }
  std::unique_ptr<AtomicFile> abandoned(new AtomicFile(path, temporary, std::move(file)));
  abandoned->leftover_ = Leftover::kKept;
  return abandoned;
}

void AtomicFile::cut(std::int64_t bytes) {
  flush();
  if (ftruncate(file_.get(), bytes) != 0) {
    fail_to_write(path_);
  }
  skip_to_end();
}

void AtomicFile::commit() {
  appender_.finish();
  appender_.sync();
  take_name();
  sync_folder(path_.parent_path());
}

void AtomicFile::commit_all(std::span<const std::unique_ptr<AtomicFile>> files) {
  for (const auto& file : files) {
    file->appender_.finish();
    sync_file_range(file->file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);  // Only a start; fsync tells of errors.
  }
  // All are synced before any is renamed, or each would give a file system's journal more to commit.
  for (const auto& file : files) {
    file->appender_.sync();
  }
  std::set<fs::path> folders;
  for (const auto& file : files) {
    file->take_name();
    folders.insert(file->path_.parent_path());
  }
  std::ranges::for_each(folders, sync_folder);
}

void AtomicFile::take_name() {
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail_to_write(path_);
  }
  file_ = FileDescriptor();
}

fs::path temporary_path(const fs::path& path) {
  std::string name = path.filename().string();
  if (1 + name.size() + kTemporarySuffix.size() > NAME_MAX) {
    name = std::to_string(std::hash<std::string>()(name));
  }
  return path.parent_path() / fmt::format(".{}{}", name, kTemporarySuffix);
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

void move_files(std::span<const std::string> names, const fs::path& from, const fs::path& to) {
  std::set<fs::path> folders;
  for (const std::string& name : names) {
    if (const auto [folder, is_new] = folders.insert((to / name).parent_path()); is_new) {
      make_folders(*folder);
    }
    rename_file(from / name, to / name);
  }
  std::ranges::for_each(folders, sync_folder);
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
