#include "pipeline/intake/resume/right_stamps.h"

#include <string>
#include <vector>

namespace skysift {
namespace {

constexpr const char* kProvideRightSides =
    "CREATE TABLE IF NOT EXISTS right_sides (source INTEGER PRIMARY KEY, bytes INTEGER, modified INTEGER)";

}  // namespace

Stamp read_right_stamp(Database& ledger, std::int64_t source) {
  ledger.run(kProvideRightSides);
  const std::vector<Database::Row> rows =
      ledger.run("SELECT bytes, modified FROM right_sides WHERE source = ?", {source});
  if (rows.empty()) {
    return {};
  }
  return {.bytes = std::stoull(rows[0][0]), .modified = std::stoull(rows[0][1])};
}

void save_right_stamp(Database& ledger, std::int64_t source, const Stamp& stamp) {
  ledger.run(kProvideRightSides);
  ledger.run("INSERT OR REPLACE INTO right_sides VALUES (?, ?, ?)",
             {source, static_cast<std::int64_t>(stamp.bytes), static_cast<std::int64_t>(stamp.modified)});
}

}  // namespace skysift
