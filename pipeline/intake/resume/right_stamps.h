#pragma once

#include <cstdint>

#include "pipeline/intake/stamp.h"
#include "pipeline/storage/database.h"

// The ledger's table of the right sides of pairs, by the source's id. It is made when it is first needed, so
// call these in a transaction.

namespace skysift {

/// All zero if none is known.
Stamp read_right_stamp(Database& ledger, std::int64_t source);

/// Keeps only the size and the mtime.
void save_right_stamp(Database& ledger, std::int64_t source, const Stamp& stamp);

}  // namespace skysift
