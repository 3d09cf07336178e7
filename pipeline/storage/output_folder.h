#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace skysift {

/// The folder that a sink writes under. For one thread, except for the const calls.
class OutputFolder {
 public:
  /// Throws Error if it cannot be made or written.
  explicit OutputFolder(const std::filesystem::path& root);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  /// ROOT/SOURCE. Throws Error if that is not below the root.
  [[nodiscard]] std::filesystem::path path_of(const std::string& source) const;

  /// Does `prepare_output_folder`, unless that was done lately. It lists the folder, which
  /// would be slow to do for each of thousands of files.
  void prepare(const std::filesystem::path& folder);

 private:
  std::filesystem::path root_;
  std::set<std::filesystem::path> prepared_;
};

}  // namespace skysift
