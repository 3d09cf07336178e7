#include "pipeline/sinks/images/redo_folder.h"

#include <utility>

#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/output_marker.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

/// Beside what a link leads to, since images can be renamed only within a file system.
fs::path path_for(const fs::path& place) {
  std::error_code error;
  const fs::path real = fs::canonical(place, error);
  return temporary_path(error ? place : real);
}

/// What would make the commit fail is better known before the work is done.
fs::path checked(fs::path place) {
  const ImageFolder untouched(place, ImageFolder::Earlier::kLeave);
  return place;
}

}  // namespace

bool RedoFolder::is_needed_for(const fs::path& place) {
  return !ImageFolder::listed(place / kImageListName).empty() || is_taken(path_for(place));
}

RedoFolder::RedoFolder(fs::path place)
    : place_(checked(std::move(place))),
      path_(path_for(place_)),
      images_(path_, ImageFolder::Earlier::kRemove) {
  std::error_code ignored;  // A folder that was made private stays so. Some file systems have no modes.
  fs::permissions(path_, fs::status(place_, ignored).permissions(), ignored);
}

RedoFolder::~RedoFolder() {
  std::error_code ignored;
  // The list goes last, or what a kill leaves of the folder would not be known as skysift's.
  for (const fs::path& entry : paths_in(path_)) {
    if (entry.filename() != kImageListName) {
      fs::remove_all(entry, ignored);
    }
  }
  fs::remove_all(path_, ignored);
}

void RedoFolder::commit(bool is_whole) {
  ImageFolder target(place_, ImageFolder::Earlier::kRemove);
  target.take_images_of(path_);
  if (is_whole) {
    target.mark_whole();
  }
}

}  // namespace skysift
