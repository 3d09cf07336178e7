#include "pipeline/storage/database.h"

#include <gtest/gtest.h>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

TEST(Database, RefusesAValueThatCannotBeBound) {
  const Database::Format format{.id = 1, .version = 1, .page_bytes = 4096, .schema = {}};
  Database database({}, {}, format);
  EXPECT_EQ(database.run("SELECT ?", {"kept"}), std::vector<Database::Row>{{"kept"}});
  EXPECT_THROW(database.run("SELECT ?", {"kept", "lost"}), Error);
}

}  // namespace
}  // namespace skysift
