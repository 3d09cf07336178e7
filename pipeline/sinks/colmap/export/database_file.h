#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

#include "pipeline/storage/database.h"

namespace skysift::mapping {

/// OUT/database.db. It is only ever replaced as a whole, so it is never half made, and what COLMAP has done
/// to its tables does not matter. Throws Error with the path and the cause.
class DatabaseFile {
 public:
  /// A new one is made at `draft`, which must be on the same file system.
  DatabaseFile(std::filesystem::path path, std::filesystem::path draft, std::stop_token stop);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Throws if something has the name that skysift did not make. It only reads the file's header.
  void check_is_ours() const;
  /// Whether it is there, and was drafted with this digest of all that went into it.
  [[nodiscard]] bool is_made_from(const std::string& inputs) const;

  /// One process at a time may call it.
  void draft(const std::string& inputs, const std::function<void(Database&)>& fill) const;
  /// Puts the draft in the place of the old one.
  void publish() const;
  /// Removes it, or renames it if another program has changed its content. Throws if that has it open.
  void retire() const;

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;
  std::stop_token stop_;
  /// Closing the file after a look at its header would drop the locks that SQLite holds for another thread.
  mutable std::recursive_mutex mutex_;
};

}  // namespace skysift::mapping
