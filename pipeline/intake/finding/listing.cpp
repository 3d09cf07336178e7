#include "pipeline/intake/finding/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "pipeline/core/error.h"
#include "pipeline/intake/finding/sidecars.h"
#include "pipeline/sources/inputs.h"
#include "pipeline/storage/output_marker.h"
#include "pipeline/storage/set_aside.h"
#include "pipeline/text/describe.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

/// Bins, snapshots and thumbnails of operating systems, NAS boxes and cameras.
constexpr auto kSystemFolders = std::to_array<std::string_view>(
    {"#recycle", "#snapshot", "$recycle.bin", "@eadir", "@recently-snapshot", "@recycle", "__macosx",
     "lost+found", "recycler", "system volume information", "thmbnl"});

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

bool is_listed_folder(std::string_view name) {
  const bool is_download = name.ends_with(".download");  // Safari keeps the unfinished file in it.
  return !is_download && std::ranges::count(kSystemFolders, to_lower(name)) == 0;
}

bool is_output(const std::filesystem::path& folder, const std::filesystem::path& out_dir) {
  std::error_code ignored;
  const bool is_set_aside = folder.filename() == kSetAsideFolderName &&
                            std::filesystem::exists(folder.parent_path() / kStateFolderName, ignored);
  return is_set_aside || std::filesystem::equivalent(folder, out_dir, ignored) || is_image_folder(folder);
}

/// Whether the video sink wrote this file, as SOURCE.SINK.mp4, and the user did not point at it. A run would
/// be fed its own results without end, or take another's for footage.
bool is_own_video(const std::filesystem::path& file, const std::filesystem::path& out_dir, int depth) {
  if (file.extension() != ".mp4" || !file.stem().has_extension() || !is_marked_video(file)) {
    return false;
  }
  std::error_code ignored;
  std::filesystem::path folder = file.parent_path();
  const std::filesystem::path below = std::filesystem::relative(folder, out_dir, ignored);
  const std::filesystem::path source = file.stem().stem();  // A folder's stills have its name.
  const bool is_beside_source = std::filesystem::exists(folder / source, ignored) ||
                                std::filesystem::canonical(folder, ignored).filename() == source;
  bool is_passed_over = is_beside_source || (!below.empty() && *below.begin() != "..");
  for (int level = 0; level < depth; ++level, folder = folder.parent_path()) {
    is_passed_over |= std::filesystem::exists(folder / kStateFolderName, ignored);
  }
  return is_passed_over;
}

std::optional<Listing::Entry> read_entry(int folder, const dirent& found) {
  const std::string_view name = found.d_name;
  if (name.starts_with('.') || (found.d_type == DT_REG && !is_listed_file(name))) {
    return std::nullopt;
  }
  struct stat status {};
  if (fstatat(folder, found.d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT) {
    return std::nullopt;
  }
  // A file that cannot be examined stays in the list, so that it gets its error.
  const bool is_link = S_ISLNK(status.st_mode);
  if (is_link && fstatat(folder, found.d_name, &status, 0) != 0) {
    status = {};
  }
  const bool is_folder = S_ISDIR(status.st_mode) || found.d_type == DT_DIR;
  if (is_folder ? !is_listed_folder(name) : !is_listed_file(name)) {
    return std::nullopt;
  }
  return Listing::Entry{std::string(name), stamp_of(status), is_folder, is_link};
}

}  // namespace

bool is_listed_file(std::string_view name) {
  return !name.starts_with('.') && (is_video_name(name) || is_still_name(name));
}

Listing list_folder(const std::filesystem::path& folder, const std::filesystem::path& out_dir, int depth) {
  const std::unique_ptr<DIR, CloseFolder> stream(opendir(folder.c_str()));
  if (!stream) {
    throw Error(errno_text());
  }
  const auto next = [&] {
    errno = 0;
    const dirent* found = readdir(stream.get());
    if (found == nullptr && errno != 0) {
      throw Error(errno_text());
    }
    return found;
  };

  Listing listing;
  Sidecars sidecars(folder);
  while (const dirent* found = next()) {
    sidecars.add(found->d_name);
    std::optional<Listing::Entry> entry = read_entry(dirfd(stream.get()), *found);
    if (entry && !(entry->is_folder ? is_output(folder / entry->name, out_dir)
                                    : is_own_video(folder / entry->name, out_dir, depth))) {
      const bool is_still = !entry->is_folder && is_still_name(entry->name);
      (is_still ? listing.stills : listing.entries).push_back(std::move(*entry));
    }
  }
  for (Listing::Entry& entry : listing.entries) {
    entry.sidecar = entry.is_folder ? "" : sidecars.name_for(entry.name);
  }
  std::ranges::sort(listing.entries, natural_less, &Listing::Entry::name);
  std::ranges::sort(listing.stills, natural_less, &Listing::Entry::name);
  return listing;
}

}  // namespace skysift
