#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "pipeline/run/coverage.h"
#include "pipeline/storage/database.h"

namespace skysift {

using ReadingsBySink = std::map<std::string, Reading>;

/// The ledger's table of readings, by the source's id and the sink's key.
class Readings {
 public:
  /// Makes the table unless it is there, so it belongs in a transaction.
  explicit Readings(Database& ledger);

  [[nodiscard]] ReadingsBySink read(std::int64_t source);
  void save(std::int64_t source, const std::string& sink, const Reading& reading);

 private:
  Database& ledger_;
};

}  // namespace skysift
