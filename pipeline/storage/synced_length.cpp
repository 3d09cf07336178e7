#include "pipeline/storage/synced_length.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>

#include "pipeline/storage/file_descriptor.h"

namespace skysift {
namespace {

constexpr const char* kSyncAttribute = "user.skysift.synced";

struct SyncNote {
  std::uintmax_t length = 0;
  std::string boot;
};

const std::string& this_boot() {
  static const std::string kBoot = [] {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
  }();
  return kBoot;
}

FileDescriptor open_to_sync(const std::filesystem::path& file) {
  return FileDescriptor(open(file.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

std::optional<SyncNote> read_sync_note(const FileDescriptor& file) {
  std::array<char, 80> text{};
  if (fgetxattr(file.get(), kSyncAttribute, text.data(), text.size() - 1) <= 0) {
    return std::nullopt;
  }
  SyncNote note;
  std::istringstream(text.data()) >> note.length >> note.boot;
  return note;
}

/// It reaches the disk with the next sync.
void write_sync_note(const FileDescriptor& file, std::uintmax_t length) {
  const std::string text = fmt::format("{} {}", length, this_boot());
  fsetxattr(file.get(), kSyncAttribute, text.data(), text.size(), 0);
}

}  // namespace

void begin_noting_syncs(const std::filesystem::path& file) {
  write_sync_note(open_to_sync(file), 0);
}

void begin_sync(const std::filesystem::path& file) {
  sync_file_range(open_to_sync(file).get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void sync_and_note(const std::filesystem::path& file) {
  const FileDescriptor opened = open_to_sync(file);
  struct stat before {};
  if (fstat(opened.get(), &before) != 0 || fsync(opened.get()) != 0) {
    return;
  }
  if (const std::optional<SyncNote> note = read_sync_note(opened); note && note->boot == this_boot()) {
    write_sync_note(opened, before.st_size);
  }
}

std::uintmax_t trusted_length(const std::filesystem::path& file) {
  const std::uintmax_t length = std::filesystem::file_size(file);
  const std::optional<SyncNote> note = read_sync_note(open_to_sync(file));
  return !note || (!note->boot.empty() && note->boot == this_boot()) ? length
                                                                     : std::min(length, note->length);
}

}  // namespace skysift
