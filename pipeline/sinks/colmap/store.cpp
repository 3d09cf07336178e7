#include "pipeline/sinks/colmap/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "pipeline/core/error.h"
#include "pipeline/sinks/colmap/interruption.h"
#include "pipeline/sources/inputs.h"

namespace skysift::mapping {
namespace {

constexpr auto kSchema = std::to_array<const char*>({
    "CREATE TABLE sources (name TEXT PRIMARY KEY, is_finished INTEGER)",
    "CREATE TABLE keyframes (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    " source TEXT REFERENCES sources ON DELETE CASCADE, frame INTEGER, name TEXT, digest TEXT,"
    " feature_count INTEGER, body TEXT, width INTEGER, height INTEGER, is_measured INTEGER, numbers BLOB,"
    " pixels_digest TEXT)",
    "CREATE INDEX by_source ON keyframes (source)",
    "CREATE INDEX by_name ON keyframes (name)",
    "CREATE INDEX by_pixels ON keyframes (pixels_digest)",
    "CREATE TABLE features (id INTEGER PRIMARY KEY REFERENCES keyframes ON DELETE CASCADE,"
    " keypoints BLOB, descriptors BLOB)",
    "CREATE TABLE links (first TEXT, second TEXT, rules TEXT, inlier_count INTEGER, geometry INTEGER,"
    " fundamental BLOB, homography BLOB, inliers BLOB, matches BLOB, PRIMARY KEY (first, second))",
});

/// docs/formats.md describes it. The id spells "SkyM".
constexpr Database::Format kStoreFormat{
    .id = 0x536B794D, .version = 1, .page_bytes = 16384, .schema = kSchema};
static_assert(std::endian::native == std::endian::little, "blobs hold numbers as they lie in memory");

/// What the column `numbers` holds. As text, they would be rounded.
auto numbers_of(auto& keyframe) {
  auto& [latitude, longitude, altitude, relative_altitude] = keyframe.position;
  return std::array{&keyframe.lens.focal_length,
                    &keyframe.lens.center_x,
                    &keyframe.lens.center_y,
                    &latitude,
                    &longitude,
                    &altitude,
                    &relative_altitude};
}

std::vector<std::string> first_column(std::vector<Database::Row> rows) {
  std::vector<std::string> column;
  for (Database::Row& row : rows) {
    column.push_back(std::move(row[0]));
  }
  return column;
}

Database::Row only_row(std::vector<Database::Row> rows) {
  if (rows.empty()) {
    throw KeyframeGone();
  }
  return std::move(rows.front());
}

}  // namespace

Store::Store(std::filesystem::path path, std::string rules, std::stop_token stop)
    : path_(std::move(path)), rules_(std::move(rules)), stop_(std::move(stop)) {
  connect();
}

void Store::reopen_if_deleted() {
  const std::lock_guard lock(mutex_);
  if (database_->has_moved()) {
    connect();
  }
}

void Store::connect() {
  database_ = std::make_unique<Database>(path_, stop_, kStoreFormat);
  run("PRAGMA cache_size = -4096");  // KiB. A keyframe fits, so that adding one takes one flush.
  run("PRAGMA foreign_keys = ON");
  run("PRAGMA secure_delete = OFF");  // Some builds would copy all that is deleted to the journal.
}

std::vector<Database::Row> Store::run(const std::string& sql,
                                      std::initializer_list<Database::Argument> arguments) {
  const std::lock_guard lock(mutex_);
  return database_->run(sql, arguments);
}

void Store::transact(const std::function<void()>& work) {
  const std::lock_guard lock(mutex_);
  database_->transact(work);
}

void Store::begin_source(const std::string& source) {
  remove_source(source);
  run("INSERT INTO sources VALUES (?, 0)", {source});
}

void Store::add(const Keyframe& keyframe, const Features& features) {
  std::vector<double> numbers;
  for (const double* number : numbers_of(keyframe)) {
    numbers.push_back(*number);
  }
  const Lens& lens = keyframe.lens;
  transact([&] {
    run("INSERT INTO keyframes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {keyframe.source, keyframe.frame, keyframe.name, keyframe.digest, std::ssize(features.keypoints),
         keyframe.body, lens.size.width, lens.size.height, lens.is_measured, as_blob(numbers),
         keyframe.pixels_digest});
    run("INSERT INTO features VALUES (last_insert_rowid(), ?, ?)",
        {as_blob(features.keypoints), as_blob(features.descriptors)});
  });
}

void Store::finish_source(const std::string& source) {
  transact([&] { run("UPDATE sources SET is_finished = 1 WHERE name = ?", {source}); });
}

void Store::remove_source(const std::string& source) {
  run("DELETE FROM sources WHERE name = ?", {source});
}

bool Store::has_source(const std::string& source) {
  return !run("SELECT 1 FROM sources WHERE name = ?", {source}).empty();
}

bool Store::is_finished(const std::string& source) {
  return !run("SELECT 1 FROM sources WHERE name = ? AND is_finished", {source}).empty();
}

std::vector<std::string> Store::unfinished_sources() {
  return first_column(run("SELECT name FROM sources WHERE NOT is_finished"));
}

std::vector<std::string> Store::image_names(const std::string& source) {
  return first_column(run("SELECT name FROM keyframes WHERE source = ?", {source}));
}

std::vector<std::string> Store::twin_names(const std::string& name) {
  return first_column(
      run("SELECT twin.name FROM keyframes AS own JOIN keyframes AS twin USING (pixels_digest)"
          " JOIN sources ON sources.name = twin.source"
          " WHERE own.name = ? AND is_finished",
          {name}));
}

std::vector<Keyframe> Store::keyframes() {
  std::vector<Keyframe> keyframes;
  for (const Database::Row& row :
       run("SELECT id, source, frame, name, digest, feature_count, body, width, height, is_measured,"
           " numbers, pixels_digest FROM keyframes"
           " WHERE source IN (SELECT name FROM sources WHERE is_finished)")) {
    Keyframe& keyframe = keyframes.emplace_back(
        Keyframe{.id = std::stoll(row[0]),
                 .source = row[1],
                 .frame = std::stoll(row[2]),
                 .name = row[3],
                 .digest = row[4],
                 .pixels_digest = row[11],
                 .feature_count = std::stoul(row[5]),
                 .body = row[6],
                 .lens = {.size = {std::stoi(row[7]), std::stoi(row[8])}, .is_measured = row[9] == "1"},
                 .position = {}});
    const std::vector<double> numbers = values_in<double>(row[10]);
    for (std::size_t index = 0; double* number : numbers_of(keyframe)) {
      *number = numbers.at(index++);
    }
  }
  std::ranges::sort(keyframes, [](const Keyframe& a, const Keyframe& b) {
    return a.source == b.source ? a.frame < b.frame : natural_less(a.source, b.source);
  });
  return keyframes;
}

void Store::check_is_there(const Keyframe& keyframe) {
  only_row(run("SELECT 1 FROM keyframes WHERE id = ? AND digest = ?", {keyframe.id, keyframe.digest}));
}

Features Store::features(const Keyframe& keyframe, std::size_t most) {
  const std::size_t count = std::min(keyframe.feature_count, most);
  Features features{std::vector<Keypoint>(count), std::vector<std::uint8_t>(count * kDescriptorBytes)};
  const auto read = [&](const char* column, auto& values, std::size_t feature_bytes) {
    return database_->read_blob("features", column, keyframe.id, keyframe.feature_count * feature_bytes,
                                std::as_writable_bytes(std::span(values)));
  };
  const std::lock_guard lock(mutex_);
  const bool is_whole = count == 0 || (read("keypoints", features.keypoints, sizeof(Keypoint)) &&
                                       read("descriptors", features.descriptors, kDescriptorBytes));
  check_is_there(keyframe);  // Rows never change, so it was the same one while it was read.
  if (!is_whole) {
    throw Error(fmt::format("the stored features of {} are damaged; run with --force", keyframe.name));
  }
  return features;
}

void Store::add_link(const Keyframe& first, const Keyframe& second, const Link& link) {
  run("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {first.digest, second.digest, rules_, std::ssize(link.inliers), static_cast<int>(link.geometry),
       as_blob(link.fundamental), as_blob(link.homography), as_blob(link.inliers), as_blob(link.matches)});
}

std::optional<int> Store::inlier_count(const Keyframe& first, const Keyframe& second) {
  const std::vector<Database::Row> rows =
      run("SELECT inlier_count FROM links WHERE first = ? AND second = ? AND rules = ?",
          {first.digest, second.digest, rules_});
  return rows.empty() ? std::nullopt : std::optional(std::stoi(rows[0][0]));
}

Link Store::link(const Keyframe& first, const Keyframe& second) {
  const Database::Row row =
      only_row(run("SELECT matches, inliers, geometry, fundamental, homography FROM links"
                   " WHERE first = ? AND second = ? AND rules = ?",
                   {first.digest, second.digest, rules_}));
  return {values_in<FeaturePair>(row[0]), values_in<FeaturePair>(row[1]),
          static_cast<Link::Geometry>(std::stoi(row[2])), values_in<double>(row[3]),
          values_in<double>(row[4])};
}

void Store::drop_loose_links() {
  transact([&] {
    run("DELETE FROM links WHERE first NOT IN (SELECT digest FROM keyframes)"
        " OR second NOT IN (SELECT digest FROM keyframes)");
  });
}

}  // namespace skysift::mapping
