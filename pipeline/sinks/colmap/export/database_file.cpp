#include "pipeline/sinks/colmap/export/database_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <array>

#include "pipeline/core/error.h"
#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/digest.h"

namespace skysift::mapping {
namespace {

namespace fs = std::filesystem;

/// SQLite's `application_id`, which COLMAP leaves alone, and where the file's header has it.
constexpr int kApplicationId = 0x536B7953;
constexpr std::string_view kApplicationIdBytes = "SkyS";
constexpr int kApplicationIdOffset = 68;

/// What users and COLMAP's tools change, but its conversions to a newer version do not.
constexpr auto kContent = std::to_array<const char*>({
    "SELECT camera_id, model, width, height, hex(params), prior_focal_length FROM cameras ORDER BY 1",
    "SELECT image_id, name, camera_id FROM images ORDER BY 1",
    // As integers, since versions of SQLite spell a real number differently.
    "SELECT CAST(prior_tx * 1e9 AS INTEGER), CAST(prior_ty * 1e9 AS INTEGER), CAST(prior_tz * 1e4 AS "
    "INTEGER),"
    " CAST(prior_qw * 1e9 AS INTEGER) FROM images ORDER BY image_id",
    "SELECT hex(position), hex(position_covariance) FROM pose_priors ORDER BY 1, 2",
    "SELECT image_id, rows, cols FROM keypoints ORDER BY 1",
    "SELECT pair_id, rows FROM matches ORDER BY 1",
    "SELECT pair_id, rows, config FROM two_view_geometries ORDER BY 1",
});

std::string digest_of_content(Database& database) {
  std::string digests;
  for (const char* query : kContent) {
    std::string table;
    for (const Database::Row& row : database.run(query)) {
      table += fmt::format("{}\n", fmt::join(row, "\t"));
    }
    digests += digest_of(table);
  }
  const bool has_rigs = !database.run("SELECT 1 FROM sqlite_master WHERE name = 'rigs'").empty() &&
                        !database.run("SELECT 1 FROM rigs LIMIT 1").empty();
  return digest_of(has_rigs ? digests + "rigs" : digests);
}

bool is_edited(Database& database) {
  try {
    return database.run("SELECT 1 FROM skysift WHERE content = ?", {digest_of_content(database)}).empty();
  } catch (const Error&) {  // Its tables have been dropped, or converted in a way that is not known yet.
    return true;
  }
}

fs::path free_name_beside(const fs::path& path) {
  for (int number = 1;; ++number) {
    fs::path name = fs::path(path).replace_extension(fmt::format(".edited-{}.db", number));
    if (!is_taken(name)) {
      return name;
    }
  }
}

}  // namespace

DatabaseFile::DatabaseFile(fs::path path, fs::path draft, std::stop_token stop)
    : path_(std::move(path)), draft_(std::move(draft)), stop_(std::move(stop)) {}

void DatabaseFile::check_is_ours() const {
  const std::lock_guard lock(mutex_);
  if (!is_taken(path_)) {
    return;
  }
  const FileDescriptor file(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) {
    fail_to_write(path_);
  }
  std::string id(kApplicationIdBytes.size(), '\0');
  if (pread(file.get(), id.data(), id.size(), kApplicationIdOffset) < 0 || id != kApplicationIdBytes) {
    fail_to_write(path_, "skysift did not make the file of this name; move it, or choose another --out");
  }
}

bool DatabaseFile::is_made_from(const std::string& inputs) const {
  const std::lock_guard lock(mutex_);
  check_is_ours();
  try {
    return !Database(path_, stop_).run("SELECT 1 FROM skysift WHERE inputs = ?", {inputs}).empty();
  } catch (const Error&) {  // If it is there at all, `retire` gives the cause.
    return false;
  }
}

void DatabaseFile::draft(const std::string& inputs, const std::function<void(Database&)>& fill) const {
  remove_file(draft_);
  Database::create(draft_);
  try {
    Database database(draft_, stop_);
    database.run("PRAGMA page_size = 16384");
    database.run("PRAGMA journal_mode = MEMORY");  // It stays empty, as all pages are new.
    database.run("PRAGMA synchronous = FULL");
    database.transact([&] {
      database.run(fmt::format("PRAGMA application_id = {}", kApplicationId));
      fill(database);
      database.run("CREATE TABLE skysift (inputs TEXT, content TEXT)");
      database.run("INSERT INTO skysift VALUES (?, ?)", {inputs, digest_of_content(database)});
    });
  } catch (...) {
    unlink(draft_.c_str());
    throw;
  }
}

void DatabaseFile::publish() const {
  retire();
  // Left by a program that was killed, these would be applied to the new file.
  for (const char* suffix : {"-wal", "-shm", "-journal"}) {
    remove_file(path_.string() + suffix);
  }
  rename_file(draft_, path_);
  sync_folder(path_.parent_path());
}

void DatabaseFile::retire() const {
  const std::lock_guard lock(mutex_);
  check_is_ours();
  if (!is_taken(path_)) {
    return;
  }
  bool is_kept = false;
  {
    Database database(path_, stop_);
    is_kept = is_edited(database);
    try {
      // COLMAP uses a write-ahead log. Leaving that mode folds the log in, and needs the file to itself.
      database.run("PRAGMA journal_mode = DELETE");
    } catch (const Error& error) {
      throw Error(fmt::format("{}; if COLMAP has it open, run again once that has ended", error.what()));
    }
  }
  if (is_kept) {
    const fs::path kept = free_name_beside(path_);
    rename_file(path_, kept);
    spdlog::warn("another program has changed {}, so it is kept as {}", path_.string(), kept.string());
  } else {
    remove_file(path_);
  }
  sync_folder(path_.parent_path());
}

}  // namespace skysift::mapping
