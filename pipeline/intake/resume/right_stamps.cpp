#include "pipeline/intake/resume/right_stamps.h"

#include <vector>

namespace skysift {

RightStamps::RightStamps(Database& ledger) : ledger_(ledger) {
  ledger_.run(
      "CREATE TABLE IF NOT EXISTS right_sides (source INTEGER PRIMARY KEY, bytes INTEGER, modified INTEGER)");
}

Stamp RightStamps::read(std::int64_t source) {
  const std::vector<Database::Row> rows =
      ledger_.run("SELECT bytes, modified FROM right_sides WHERE source = ?", {source});
  return rows.empty() ? Stamp()
                      : Stamp{.bytes = as_unsigned(rows[0][0]), .modified = as_unsigned(rows[0][1])};
}

void RightStamps::save(std::int64_t source, const Stamp& stamp) {
  ledger_.run("INSERT OR REPLACE INTO right_sides VALUES (?, ?, ?)",
              {source, as_signed(stamp.bytes), as_signed(stamp.modified)});
}

}  // namespace skysift
