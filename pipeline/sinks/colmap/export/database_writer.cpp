#include "pipeline/sinks/colmap/export/database_writer.h"

#include <future>
#include <map>
#include <tuple>

#include "pipeline/sinks/colmap/interruption.h"

namespace skysift::mapping {
namespace {

constexpr std::int64_t kPairFactor = 2147483647;
constexpr int kWgs84 = 0;
constexpr std::size_t kKeyframesAtOnce = 2;
constexpr std::size_t kLinksAtOnce = 32;

/// COLMAP reads columns by their place.
constexpr auto kColmapSchema = std::to_array<const char*>({
    "PRAGMA user_version = 3800",
    "CREATE TABLE cameras (camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL,"
    " width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB, prior_focal_length INTEGER NOT NULL)",
    "CREATE TABLE images (image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, name TEXT NOT NULL UNIQUE,"
    " camera_id INTEGER NOT NULL REFERENCES cameras, prior_qw REAL, prior_qx REAL, prior_qy REAL,"
    " prior_qz REAL, prior_tx REAL, prior_ty REAL, prior_tz REAL)",
    "CREATE TABLE pose_priors (image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,"
    " position BLOB, coordinate_system INTEGER NOT NULL, position_covariance BLOB)",
    "CREATE TABLE keypoints (image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,"
    " rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB)",
    "CREATE TABLE descriptors (image_id INTEGER PRIMARY KEY NOT NULL REFERENCES images ON DELETE CASCADE,"
    " rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB)",
    "CREATE TABLE matches (pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL,"
    " cols INTEGER NOT NULL, data BLOB)",
    "CREATE TABLE two_view_geometries (pair_id INTEGER PRIMARY KEY NOT NULL, rows INTEGER NOT NULL,"
    " cols INTEGER NOT NULL, data BLOB, config INTEGER NOT NULL,"
    " F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB)",
});

/// Gives keyframes one camera where they surely come from one: the mapper then calibrates it from all.
class Cameras {
 public:
  Cameras(Database& database, const Settings& settings) : database_(database), settings_(settings) {}

  std::int64_t id_for(const Keyframe& keyframe) {
    const Lens& lens = keyframe.lens;
    // A focal length that is worked out from a measured angle jitters.
    constexpr double kZoomStep = 0.01;
    const std::string& owner = keyframe.body.empty() ? keyframe.source : keyframe.body;
    auto& zooms = ids_[{settings_.share_cameras ? "" : owner, lens.size.width, lens.size.height,
                        lens.center_x, lens.center_y, lens.is_measured}];
    const auto known = zooms.lower_bound(lens.focal_length * (1 - kZoomStep));
    if (known != zooms.end() && known->first < lens.focal_length * (1 + kZoomStep)) {
      return known->second;
    }
    return zooms[lens.focal_length] = add(lens);
  }

 private:
  std::int64_t add(const Lens& lens) {
    const CameraModel& model = settings_.camera_model;
    std::vector<double> parameters(model.focal_lengths, lens.focal_length);
    parameters.push_back(lens.center_x);
    parameters.push_back(lens.center_y);
    parameters.resize(parameters.size() + model.distortions);
    database_.run(
        "INSERT INTO cameras VALUES (?, ?, ?, ?, ?, ?)",
        {++count_, model.id, lens.size.width, lens.size.height, as_blob(parameters), lens.is_measured});
    return count_;
  }

  Database& database_;
  const Settings& settings_;
  std::int64_t count_ = 0;
  /// Then by focal length.
  std::map<std::tuple<std::string, int, int, double, double, bool>, std::map<double, std::int64_t>> ids_;
};

void write_image(Database& database, std::int64_t id, std::int64_t camera, const Keyframe& keyframe,
                 const Features& features) {
  const Position& at = keyframe.position;
  database.run(
      "INSERT INTO images (image_id, name, camera_id, prior_tx, prior_ty, prior_tz)"
      " VALUES (?, ?, ?, ?, ?, ?)",
      {id, keyframe.name, camera, at.latitude, at.longitude, at.altitude});
  // COLMAP's model_aligner takes every row as it is, and one without an altitude would spoil the others.
  if (at.is_known() && !std::isnan(at.altitude)) {
    const std::array position{at.latitude, at.longitude, at.altitude};
    const std::vector covariance(9, kUnknown);
    database.run("INSERT INTO pose_priors VALUES (?, ?, ?, ?)",
                 {id, as_blob(position), kWgs84, as_blob(covariance)});
  }
  const std::int64_t rows = std::ssize(features.keypoints);
  database.run("INSERT INTO keypoints VALUES (?, ?, 4, ?)", {id, rows, as_blob(features.keypoints)});
  database.run("INSERT INTO descriptors VALUES (?, ?, 128, ?)", {id, rows, as_blob(features.descriptors)});
}

/// A pair without a geometry has rows too, so that COLMAP's matchers do not try it again.
void write_link(Database& database, const Pair& pair, const Link& link) {
  const std::int64_t id = kPairFactor * (pair.first + 1) + pair.second + 1;
  database.run("INSERT INTO matches VALUES (?, ?, 2, ?)",
               {id, std::ssize(link.matches), as_blob(link.matches)});
  database.run(
      "INSERT INTO two_view_geometries (pair_id, rows, cols, data, config, F, H)"
      " VALUES (?, ?, 2, ?, ?, ?, ?)",
      {id, std::ssize(link.inliers), as_blob(link.inliers), static_cast<int>(link.geometry),
       as_blob(link.fundamental), as_blob(link.homography)});
}

/// Calls `write(index, read(index))` in order. Another thread reads the next rows while some are written.
template <class Read, class Write>
void copy_rows(std::size_t count, std::size_t at_once, const Build& build, const Read& read,
               const Write& write) {
  const auto read_from = [&](std::size_t first) {
    std::vector<decltype(read(first))> rows;
    for (std::size_t index = first; index < std::min(first + at_once, count); ++index) {
      rows.push_back(read(index));
    }
    return rows;
  };
  auto next = std::async(std::launch::async, read_from, 0);
  for (std::size_t index = 0; index < count;) {
    leave_if_stopped(build.stop);
    build.check_room_for(0);
    const auto rows = next.get();
    next = std::async(std::launch::async, read_from, index + at_once);
    for (const auto& row : rows) {
      write(index++, row);
    }
  }
}

}  // namespace

void write_tables(Database& database, const Build& build, std::span<const Keyframe> keyframes,
                  const TriedPairs& pairs) {
  Store& store = build.project.store();
  for (const char* statement : kColmapSchema) {
    database.run(statement);
  }
  Cameras cameras(database, build.settings);
  copy_rows(
      keyframes.size(), kKeyframesAtOnce, build,
      [&](std::size_t index) { return store.features(keyframes[index]); },
      [&](std::size_t index, const Features& features) {
        const Keyframe& keyframe = keyframes[index];
        write_image(database, static_cast<std::int64_t>(index) + 1, cameras.id_for(keyframe), keyframe,
                    features);
      });
  const std::vector<std::pair<Pair, int>> tried(pairs.begin(), pairs.end());
  copy_rows(
      tried.size(), kLinksAtOnce, build,
      [&](std::size_t index) {
        return store.link(keyframes[tried[index].first.first], keyframes[tried[index].first.second]);
      },
      [&](std::size_t index, const Link& link) { write_link(database, tried[index].first, link); });
}

}  // namespace skysift::mapping
