#pragma once

#include <cstdint>

#include "pipeline/intake/stamp.h"
#include "pipeline/storage/database.h"

namespace skysift {

/// The ledger's table of the right sides of pairs, by the source's id. It keeps no ctimes.
class RightStamps {
 public:
  /// Makes the table unless it is there, so it belongs in a transaction.
  explicit RightStamps(Database& ledger);

  /// All zero if none is known.
  [[nodiscard]] Stamp read(std::int64_t source);
  void save(std::int64_t source, const Stamp& stamp);

 private:
  Database& ledger_;
};

}  // namespace skysift
