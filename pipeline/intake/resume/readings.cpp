#include "pipeline/intake/resume/readings.h"

#include <algorithm>
#include <span>
#include <vector>

namespace skysift {

Readings::Readings(Database& ledger) : ledger_(ledger) {
  ledger_.run(
      "CREATE TABLE IF NOT EXISTS readings (source INTEGER, sink TEXT, spans BLOB, was_damaged INTEGER,"
      " PRIMARY KEY (source, sink)) WITHOUT ROWID");
}

ReadingsBySink Readings::read(std::int64_t source) {
  ReadingsBySink readings;
  for (const Database::Row& row :
       ledger_.run("SELECT sink, spans, was_damaged FROM readings WHERE source = ?", {source})) {
    std::vector<Coverage::Span> spans(row[1].size() / sizeof(Coverage::Span));
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(spans));
    std::ranges::copy(as_blob(row[1]).first(bytes.size()), bytes.begin());
    readings[row[0]] = {Coverage(std::move(spans)), row[2] == "1"};
  }
  return readings;
}

void Readings::save(std::int64_t source, const std::string& sink, const Reading& reading) {
  ledger_.run("INSERT OR REPLACE INTO readings VALUES (?, ?, ?, ?)",
              {source, sink, as_blob(reading.coverage.spans()), std::int64_t{reading.was_damaged ? 1 : 0}});
}

void Readings::forget(std::int64_t source, const std::string& sink) {
  ledger_.run("DELETE FROM readings WHERE source = ? AND sink = ?", {source, sink});
}

}  // namespace skysift
