#include "pipeline/sinks/colmap/project.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "pipeline/core/error.h"
#include "pipeline/sinks/colmap/interruption.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/digest.h"
#include "pipeline/storage/output_marker.h"
#include "pipeline/storage/set_aside.h"
#include "pipeline/text/describe.h"
#include "pipeline/threads/pause.h"

namespace skysift::mapping {
namespace {

namespace fs = std::filesystem;

/// Heights above the sea and above take-off must not be mixed, so the kind that more keyframes have is taken.
void choose_altitudes(std::span<Keyframe> keyframes) {
  const auto count_with = [&](double Position::*height) {
    return std::ranges::count_if(keyframes,
                                 [&](const Keyframe& one) { return !std::isnan(one.position.*height); });
  };
  if (count_with(&Position::relative_altitude) > count_with(&Position::altitude)) {
    for (Keyframe& keyframe : keyframes) {
      keyframe.position.altitude = keyframe.position.relative_altitude;
    }
  }
}

/// Of keyframes with the same pixels, the last one that has a position counts, or else the last. So a
/// folder whose photos were tagged anew, and which has got a number to its name, takes the place of the old
/// one.
Roster without_twins(const std::vector<Keyframe>& keyframes) {
  std::map<std::string, const Keyframe*> chosen;
  for (const Keyframe& keyframe : keyframes) {
    const Keyframe*& best = chosen[keyframe.pixels_digest];
    if (best == nullptr || keyframe.position.is_known() || !best->position.is_known()) {
      best = &keyframe;
    }
  }
  Roster roster;
  for (const Keyframe& keyframe : keyframes) {
    const bool is_twin = chosen[keyframe.pixels_digest] != &keyframe;
    (is_twin ? roster.twins : roster.keyframes).push_back(keyframe);
  }
  return roster;
}

}  // namespace

Project::Project(const fs::path& out_dir, const MatchRules& rules, const std::stop_token& stop)
    : out_dir_(out_dir),
      state_folder_(out_dir_ / kStateFolderName),
      image_folder_(out_dir_ / kKeyframeFolderName),
      list_folder_(image_folder_ / ".skysift-lists"),
      database_(out_dir_ / "database.db", state_folder_ / "colmap-draft.db", stop),
      geo_(out_dir_ / "geo.txt", list_folder_ / "geo"),
      store_(claim_folders(), fmt::format("{} {} {}", rules.ratio, rules.threshold, rules.min_inliers),
             stop) {
  prepare_output_folder(out_dir_);
}

/// Returns the store's path.
fs::path Project::claim_folders() const {
  database_.check_is_ours();
  claim_image_folder(image_folder_);
  make_folders(state_folder_);
  return state_folder_ / "colmap.db";
}

void Project::reopen_if_deleted() {
  claim_folders();
  store_.reopen_if_deleted();
}

void Project::unpublish() const {
  database_.retire();
  geo_.remove();
}

fs::path Project::list_of(const std::string& source) const {
  return list_folder_ / digest_of(source);
}

/// Among the images, which may be on a disk of their own.
fs::path Project::parking_of(const std::string& source) const {
  return list_of(source) += ".parked";
}

/// As images/NAME.
std::vector<std::string> Project::images_of(const std::string& source) const {
  std::vector<std::string> images = ImageFolder::listed(list_of(source));
  std::erase_if(images, [&](const std::string& image) { return !is_taken(out_dir_ / image); });
  return images;
}

std::vector<std::string> Project::parked_images_of(const std::string& source) const {
  std::vector<std::string> images;
  for (const fs::path& image : paths_in(parking_of(source) / kKeyframeFolderName)) {
    images.push_back(kKeyframeFolderName / image.filename());
  }
  return images;
}

bool Project::has_image(const std::string& name) const {
  std::error_code ignored;
  return fs::exists(image_folder_ / name, ignored);
}

std::unique_ptr<ImageFolder> Project::begin_source(const std::string& source) {
  reopen_if_deleted();
  std::unique_ptr<ImageFolder> images;
  store_.transact([&] {
    if (store_.is_finished(source)) {
      unpublish();
      move_files(images_of(source), out_dir_, parking_of(source));
    } else if (!store_.has_source(source)) {
      keep_images(source, images_of(source), out_dir_, "the state does not say whose images have this name");
    }
    store_.begin_source(source);
    images = std::make_unique<ImageFolder>(out_dir_, list_of(source));
  });
  return images;
}

std::unique_ptr<ImageFolder> Project::extend_source(const std::string& source) {
  return std::make_unique<ImageFolder>(out_dir_, list_of(source), ImageFolder::Earlier::kExtend);
}

void Project::finish_source(const std::string& source) {
  store_.finish_source(source);
  std::error_code ignored;
  fs::remove_all(parking_of(source), ignored);
}

bool Project::set_aside(const std::string& source) {
  constexpr std::string_view kReason = "this run does not get all that it had";
  reopen_if_deleted();
  if (!store_.is_finished(source) && parked_images_of(source).empty()) {
    return false;
  }
  bool was_in_map = false;
  store_.transact([&] {
    keep_images(source, parked_images_of(source), parking_of(source), kReason);
    was_in_map = store_.is_finished(source);
    if (was_in_map) {
      unpublish();
      keep_images(source, images_of(source), out_dir_, kReason);
      store_.begin_source(source);  // It is now unfinished, so the next build removes the rest.
    }
  });
  return was_in_map;
}

void Project::keep_images(const std::string& source, const std::vector<std::string>& images,
                          const fs::path& from, std::string_view reason) const {
  if (images.empty()) {
    return;
  }
  const fs::path folder = skysift::set_aside(images, from, out_dir_) / kKeyframeFolderName;
  write_whole_file(folder / kImageListName, {});  // Or they might be taken for input.
  spdlog::warn("{}: {}; {} of an earlier run moved from the map to {}", source, reason,
               count_of(std::ssize(images), "keyframe"), folder.string());
}

bool Project::holds(const std::string& source) {
  const auto is_there = [&](const std::string& name) { return has_image(name); };
  const auto is_covered = [&](const std::string& name) {
    return is_there(name) || std::ranges::any_of(store_.twin_names(name), is_there);
  };
  return store_.is_finished(source) && std::ranges::all_of(store_.image_names(source), is_covered);
}

void Project::remove_unfinished() {
  store_.transact([&] {
    for (const std::string& source : store_.unfinished_sources()) {
      try {
        const ImageFolder emptied(out_dir_, list_of(source));
      } catch (const Error&) {  // It is under way.
        continue;
      }
      store_.remove_source(source);
      unlink(list_of(source).c_str());
      if (const std::vector<std::string> parked = parked_images_of(source); !parked.empty()) {
        spdlog::info("{}: its {} of an earlier run will wait in {} until it is done again", source,
                     count_of(std::ssize(parked), "keyframe"), parking_of(source).string());
      }
    }
  });
}

FileDescriptor Project::lock_for_building(const std::stop_token& stop) const {
  const fs::path path = state_folder_ / "colmap.lock";
  FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!file) {
    fail_to_write(path);
  }
  for (int tries = 0; flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == 0) {
      spdlog::info("waiting for another process that is making {}", database_.path().string());
    }
    pause_for(std::chrono::milliseconds(100), stop);
    leave_if_stopped(stop);
  }
  return file;
}

Roster Project::roster() {
  std::vector<Keyframe> keyframes = store_.keyframes();
  std::erase_if(keyframes, [&](const Keyframe& keyframe) { return !has_image(keyframe.name); });
  Roster roster = without_twins(keyframes);
  choose_altitudes(roster.keyframes);
  return roster;
}

void Project::publish(const Roster& roster, bool has_draft) {
  store_.transact([&] {
    for (const std::vector<Keyframe>* keyframes : {&roster.keyframes, &roster.twins}) {
      for (const Keyframe& keyframe : *keyframes) {
        store_.check_is_there(keyframe);
      }
    }
    if (has_draft) {
      database_.publish();
    }
    geo_.write(roster.keyframes);
    for (const Keyframe& twin : roster.twins) {  // OpenDroneMap takes whatever the folder holds.
      remove_file(image_folder_ / twin.name);
    }
  });
  if (!roster.twins.empty()) {
    spdlog::info("left out {} that the map has under another name too, such as {}",
                 count_of(std::ssize(roster.twins), "picture"), roster.twins.front().name);
  }
}

void Project::unpublish_if_bare() {
  store_.transact([&] {
    if (!store_.keyframes().empty() && roster().keyframes.empty()) {
      unpublish();
    }
  });
}

}  // namespace skysift::mapping
