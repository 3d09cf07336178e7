#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/intake/stamp.h"
#include "pipeline/sources/inputs.h"

namespace skysift {

/// An input that has been found, and has yet to get its name. It is small, since very many may be waiting.
struct Candidate {
  /// What the videos of a folder share. A file that was given itself, or a folder's stills, has its own.
  struct Place {
    std::string path;
    Selection selection;
    std::vector<std::string> stills = {};  ///< The names of those in `path`.
    std::string problem = {};              ///< If set, why `path` cannot be read.
    std::shared_ptr<const RightInput> right = {};
  };

  std::shared_ptr<const Place> place;
  std::string video;  ///< Its name in the place. Empty if the place itself is the input.
  std::uint64_t bytes = 0;
  int name_parts = 1;        ///< How many of the path's last parts make the name that it would like.
  std::string sidecar = {};  ///< The name of the .srt file beside a video, if there is one.

  [[nodiscard]] std::filesystem::path path() const;
  /// The last `parts` parts of the absolute path; none if it has fewer.
  [[nodiscard]] std::optional<std::string> name_of(int parts) const;
  [[nodiscard]] std::string name() const { return name_of(name_parts).value_or("root"); }
  [[nodiscard]] Input input() const;
  /// Whether it only stands for a path that is missing, empty or unreadable, or for a pair that is none.
  [[nodiscard]] bool is_unsearched() const {
    return !place->problem.empty() && video.empty() && place->stills.empty();
  }
  [[nodiscard]] std::filesystem::path sidecar_path() const;
  /// As it is on the disk now.
  [[nodiscard]] Stamp stamp() const;
  /// The further files that its results depend on: a pair's right side, and the sidecar.
  [[nodiscard]] std::vector<std::filesystem::path> companions() const;
  /// Adds those, as they are now, to its own stamp. A watcher takes a change in any for a new version.
  [[nodiscard]] Stamp with_companions(const Stamp& own) const { return with_files(own, companions()); }
};

/// Its video, or its stills.
std::vector<std::filesystem::path> files_of(const RightInput& right);
/// The side by itself, without a name.
Input as_input(const RightInput& right);

}  // namespace skysift
