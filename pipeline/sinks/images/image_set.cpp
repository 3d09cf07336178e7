#include "pipeline/sinks/images/image_set.h"

#include <utility>
#include <vector>

#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/output_marker.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;
using enum ImageFolder::Earlier;

std::set<std::string> images_in(const fs::path& place) {
  const std::vector<std::string> images = ImageFolder::listed(place / kImageListName);
  return {images.begin(), images.end()};
}

/// Empty if none is needed. One that a killed run has left is used again, so that it goes in the end.
fs::path draft_for(const fs::path& place, bool has_images) {
  // Beside what a link leads to, since images can be renamed only within a file system.
  std::error_code error;
  const fs::path real = fs::canonical(place, error);
  fs::path draft = temporary_path(error ? place : real);
  if (!has_images && !is_taken(draft)) {
    return {};
  }
  ImageFolder::check_is_free(place);
  return draft;
}

}  // namespace

ImageSet::ImageSet(fs::path place, bool extends)
    : place_(std::move(place)),
      earlier_(extends ? std::set<std::string>() : images_in(place_)),
      draft_(extends ? fs::path() : draft_for(place_, !earlier_.empty())),
      folder_(is_draft() ? draft_ : place_, extends ? kExtend : kRemove) {
  if (is_draft()) {
    std::error_code ignored;  // A folder that was made private stays so. Some file systems have no modes.
    fs::permissions(draft_, fs::status(place_, ignored).permissions(), ignored);
  }
}

ImageSet::~ImageSet() {
  if (!is_draft()) {
    return;
  }
  std::error_code ignored;
  // The list goes last, or what a kill leaves of the folder would not be known as skysift's.
  for (const fs::path& entry : paths_in(draft_)) {
    if (entry.filename() != kImageListName) {
      fs::remove_all(entry, ignored);
    }
  }
  fs::remove_all(draft_, ignored);
}

ImageFolder::Place ImageSet::reserve(const std::string& image) {
  if (is_draft() && !earlier_.contains(image)) {
    check_is_not_taken(place_ / image);
  }
  return folder_.reserve(image);
}

void ImageSet::end(Status status) {
  if (status == Status::kComplete) {
    folder_.mark_whole();
  }
  if (!is_draft() || status == Status::kStopped) {
    return;
  }
  if (is_taken(place_)) {
    ImageFolder(place_, kExtend).replace_with(draft_);
  } else {  // The earlier images were set aside.
    rename_file(draft_, place_);
    sync_folder(place_.parent_path());
  }
}

}  // namespace skysift
