#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace skysift {

/// The .srt files of one folder, and the videos that they belong to.
class Sidecars {
 public:
  explicit Sidecars(std::filesystem::path folder) : folder_(std::move(folder)) {}
  /// Those in the folder that `video` lies in.
  static Sidecars beside(const std::filesystem::path& video);

  /// Takes note of a name in the folder, if it is a sidecar's.
  void add(std::string_view name);

  /// For A.MP4 that is A.srt or A.MP4.srt, in any letter case. Empty if there is none.
  [[nodiscard]] std::string name_for(const std::string& video) const;

 private:
  std::filesystem::path folder_;
  std::multimap<std::string, std::string> names_;  ///< By their stems in lower case.
};

}  // namespace skysift
