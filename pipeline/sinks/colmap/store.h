#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/sinks/colmap/keyframe.h"
#include "pipeline/storage/database.h"

namespace skysift::mapping {

/// The keyframes of all runs into one output folder, and the links found between them. COLMAP's database is
/// made from it. Thread-safe, and other processes may use it at the same time. Throws Error.
///
/// A link is filed under the digests of the two keyframes' features and the `rules` that it was made by. So
/// it is never stale, and it serves again when a source is redone with the same result.
class Store {
 public:
  Store(std::filesystem::path path, std::string rules, std::stop_token stop);

  /// Starts an empty store if the file is gone, as when the output folder was cleared.
  void reopen_if_deleted();

  /// Runs `work` while no other thread or process can change the store. If it throws, nothing has changed.
  void transact(const std::function<void()>& work);

  /// Drops the source's keyframes. Those that are added count once it is finished.
  void begin_source(const std::string& source);
  void add(const Keyframe& keyframe, const Features& features);
  void finish_source(const std::string& source);
  void remove_source(const std::string& source);

  [[nodiscard]] bool has_source(const std::string& source);
  [[nodiscard]] bool is_finished(const std::string& source);
  [[nodiscard]] std::vector<std::string> unfinished_sources();
  [[nodiscard]] std::vector<std::string> image_names(const std::string& source);
  /// The images of finished sources that have the same pixels as this one.
  [[nodiscard]] std::vector<std::string> twin_names(const std::string& name);
  /// Those of finished sources, in the natural order of their sources and then by frame.
  [[nodiscard]] std::vector<Keyframe> keyframes();

  /// These throw KeyframeGone.
  void check_is_there(const Keyframe& keyframe);
  /// The best ones, if it has more than `most`.
  [[nodiscard]] Features features(const Keyframe& keyframe, std::size_t most = SIZE_MAX);

  void add_link(const Keyframe& first, const Keyframe& second, const Link& link);
  /// None if the two have not been matched.
  [[nodiscard]] std::optional<int> inlier_count(const Keyframe& first, const Keyframe& second);
  [[nodiscard]] Link link(const Keyframe& first, const Keyframe& second);
  /// Drops the links of features that no keyframe has any more.
  void drop_loose_links();

 private:
  void connect();
  std::vector<Database::Row> run(const std::string& sql,
                                 std::initializer_list<Database::Argument> arguments = {});

  const std::filesystem::path path_;
  const std::string rules_;
  const std::stop_token stop_;
  std::recursive_mutex mutex_;
  std::unique_ptr<Database> database_;
};

}  // namespace skysift::mapping
