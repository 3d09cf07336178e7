#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/sinks/colmap/export/database_file.h"
#include "pipeline/sinks/colmap/export/geo_file.h"
#include "pipeline/sinks/colmap/settings.h"
#include "pipeline/sinks/colmap/store.h"
#include "pipeline/storage/image_folder.h"

namespace skysift::mapping {

/// The keyframes of finished sources whose images are there.
struct Roster {
  std::vector<Keyframe> keyframes;  ///< Each picture once, with altitudes of one kind.
  std::vector<Keyframe> twins;      ///< Further copies of those, as from a card and its backup.
};

/// The output folder as the colmap sink keeps it: images, store, database and geo.txt, in step with each
/// other whenever a process ends. Thread-safe, and other processes may share it. Throws Error.
class Project {
 public:
  /// Throws, before it changes anything, if the database or the folder of images is not skysift's.
  Project(const std::filesystem::path& out_dir, const MatchRules& rules, const std::stop_token& stop);

  /// Takes a source out of the map. If it was finished, its images are parked until it is again, in case it
  /// turns out to have lost them. The result holds a lock on it.
  std::unique_ptr<ImageFolder> begin_source(const std::string& source);
  /// The same, but what there is stays, and each keyframe that is added counts at once.
  std::unique_ptr<ImageFolder> extend_source(const std::string& source);
  /// Puts a source into the map, and removes its parked images.
  void finish_source(const std::string& source);
  /// Takes a source out of the map, but keeps its images, parked ones too, in another folder, as they may be
  /// all that is left of it. Returns whether it was in the map.
  bool set_aside(const std::string& source);
  [[nodiscard]] bool holds(const std::string& source);
  /// Removes the sources that were begun, and that no process is writing any more.
  void remove_unfinished();

  /// Waits until no other process is making the database, and keeps them out while the result lives.
  [[nodiscard]] FileDescriptor lock_for_building(const std::stop_token& stop) const;
  [[nodiscard]] Roster roster();
  /// Publishes the database's draft if `has_draft`, writes geo.txt, and removes the twins' images.
  /// Throws KeyframeGone.
  void publish(const Roster& roster, bool has_draft);
  /// Removes the database and geo.txt if the images of all their keyframes have been deleted.
  void unpublish_if_bare();

  [[nodiscard]] Store& store() { return store_; }
  [[nodiscard]] const DatabaseFile& database() const { return database_; }
  [[nodiscard]] const std::filesystem::path& image_folder() const { return image_folder_; }

 private:
  std::filesystem::path claim_folders() const;
  void reopen_if_deleted();
  void unpublish() const;
  void keep_images(const std::string& source, const std::vector<std::string>& images,
                   const std::filesystem::path& from, std::string_view reason) const;
  [[nodiscard]] std::vector<std::string> images_of(const std::string& source) const;
  [[nodiscard]] std::vector<std::string> parked_images_of(const std::string& source) const;
  [[nodiscard]] std::filesystem::path parking_of(const std::string& source) const;
  [[nodiscard]] std::filesystem::path list_of(const std::string& source) const;
  [[nodiscard]] bool has_image(const std::string& name) const;

  const std::filesystem::path out_dir_;
  const std::filesystem::path state_folder_;
  const std::filesystem::path image_folder_;
  /// Says which files are skysift's, even if the state is deleted.
  const std::filesystem::path list_folder_;
  const DatabaseFile database_;
  const GeoFile geo_;
  Store store_;
};

}  // namespace skysift::mapping
