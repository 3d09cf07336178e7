#include "pipeline/sinks/colmap/build.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>

#include "pipeline/core/error.h"
#include "pipeline/sinks/colmap/export/database_writer.h"
#include "pipeline/sinks/colmap/interruption.h"
#include "pipeline/sinks/colmap/pairs/appearance.h"
#include "pipeline/sinks/colmap/pairs/linker.h"
#include "pipeline/sinks/colmap/pairs/pair_choice.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/digest.h"
#include "pipeline/text/describe.h"

namespace skysift::mapping {
namespace {

std::string digest_of_inputs(std::span<const Keyframe> keyframes, const Settings& settings) {
  const auto& [in_time, by_position, by_appearance] = settings.partners;
  const auto& [ratio, threshold, min_inliers] = settings.rules;
  std::string digest =
      digest_of(fmt::format("{} {} {} {} {} {} {} {}", in_time, by_position, by_appearance, ratio, threshold,
                            min_inliers, settings.camera_model.id, settings.share_cameras));
  for (const Keyframe& keyframe : keyframes) {
    const Lens& lens = keyframe.lens;
    const Position& at = keyframe.position;
    digest = digest_of(fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {}", digest, keyframe.name,
                                   keyframe.digest, keyframe.body, lens.size.width, lens.size.height,
                                   lens.focal_length, lens.center_x, lens.center_y, lens.is_measured,
                                   at.latitude, at.longitude, at.altitude));
  }
  return digest;
}

/// Most of what the database takes.
std::uintmax_t bytes_of_features(std::span<const Keyframe> keyframes) {
  std::uintmax_t features = 0;
  for (const Keyframe& keyframe : keyframes) {
    features += keyframe.feature_count;
  }
  return features * (sizeof(Keypoint) + kDescriptorBytes);
}

/// The mapper makes a model of each group, and says little about why.
void warn_of_separate_groups(std::span<const Keyframe> keyframes, const TriedPairs& pairs) {
  constexpr int kMostNamed = 5;
  std::vector<int> sizes(keyframes.size());
  for (const int group : find_groups(static_cast<int>(keyframes.size()), pairs, 1)) {
    ++sizes[group];
  }
  const auto largest = std::ranges::max_element(sizes) - sizes.begin();
  std::string names;
  for (int group = 0, named = 0; group < std::ssize(sizes); ++group) {
    if (sizes[group] == 0 || group == largest) {
      continue;
    }
    if (named++ == kMostNamed) {
      names += ", and others";
      break;
    }
    names += (names.empty() ? "" : ", ") + keyframes[group].name;
    names += sizes[group] > 1 ? fmt::format(" with {} more", sizes[group] - 1) : "";
  }
  if (!names.empty()) {
    spdlog::warn("no matches join {} to the other {}: {}",
                 count_of(std::ssize(keyframes) - sizes[largest], "keyframe"), sizes[largest], names);
  }
}

std::string try_to_build(const Build& build) {
  Project& project = build.project;
  Store& store = project.store();
  const Roster roster = project.roster();
  const std::vector<Keyframe>& keyframes = roster.keyframes;
  if (keyframes.empty()) {
    project.unpublish_if_bare();
    return {};
  }
  const std::string path = project.database().path().string();
  const std::string count = count_of(std::ssize(keyframes), "keyframe");
  const std::string inputs = digest_of_inputs(keyframes, build.settings);
  if (project.database().is_made_from(inputs)) {
    project.publish(roster, /*has_draft=*/false);
    return fmt::format("{} is up to date, with {}", path, count);
  }

  build.check_room_for(bytes_of_features(keyframes));  // Or hours of matching might be in vain.
  Linker linker(build, keyframes);
  const auto descriptors_of = [&](int keyframe) {
    leave_if_stopped(build.stop);
    return store.features(keyframes[keyframe], AppearanceIndex::kFeaturesPerKeyframe).descriptors;
  };
  const TriedPairs pairs = search_pairs({.keyframes = keyframes,
                                         .partners = build.settings.partners,
                                         .descriptors_of = descriptors_of,
                                         .match = std::bind_front(&Linker::inlier_counts, &linker),
                                         .stop = build.stop});
  build.check_room_for(bytes_of_features(keyframes));
  project.database().draft(inputs,
                           [&](Database& database) { write_tables(database, build, keyframes, pairs); });
  project.publish(roster, /*has_draft=*/true);
  store.drop_loose_links();

  if (keyframes.size() == 1) {
    spdlog::warn("one keyframe gives no model; that needs views from several places");
  }
  warn_of_separate_groups(keyframes, pairs);
  const auto verified = std::ranges::count_if(pairs, [](const auto& pair) { return pair.second > 0; });
  return fmt::format("wrote {} with {} and {}; the images are in {}", path, count,
                     count_of(verified, "verified pair"), project.image_folder().string());
}

}  // namespace

void Build::check_room_for(std::uintmax_t bytes) const {
  try {
    reserve.check_room_for(bytes);
  } catch (const Error& error) {
    fail_to_write(project.database().path(), error.what());
  }
}

std::string build_database(const Build& build) {
  const FileDescriptor lock = build.project.lock_for_building(build.stop);
  build.project.remove_unfinished();
  for (;;) {
    try {
      return try_to_build(build);
    } catch (const KeyframeGone&) {
      leave_if_stopped(build.stop);
    }
  }
}

}  // namespace skysift::mapping
