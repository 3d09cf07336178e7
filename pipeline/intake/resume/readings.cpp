#include "pipeline/intake/resume/readings.h"

namespace skysift {

Readings::Readings(Database& ledger) : ledger_(ledger) {
  ledger_.run(
      "CREATE TABLE IF NOT EXISTS readings (source INTEGER, sink TEXT, spans BLOB, frames INTEGER,"
      " with_telemetry INTEGER, is_damaged INTEGER, PRIMARY KEY (source, sink)) WITHOUT ROWID");
}

ReadingsBySink Readings::read(std::int64_t source) {
  ReadingsBySink readings;
  for (const Database::Row& row :
       ledger_.run("SELECT sink, spans, frames, with_telemetry, is_damaged FROM readings WHERE source = ?",
                   {source})) {
    readings[row[0]] = {Coverage(values_in<Coverage::Span>(row[1]), std::stoll(row[2]), std::stoll(row[3])),
                        row[4] == "1"};
  }
  return readings;
}

void Readings::save(std::int64_t source, const std::string& sink, const Reading& reading) {
  const Coverage& coverage = reading.coverage;
  ledger_.run("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?)",
              {source, sink, as_blob(coverage.spans()), coverage.frames(), coverage.frames_with_telemetry(),
               std::int64_t{reading.is_damaged ? 1 : 0}});
}

}  // namespace skysift
