#include "pipeline/intake/finding/sidecars.h"

#include <optional>

#include "pipeline/sources/inputs.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".srt";

std::string_view stem_of(std::string_view sidecar) {
  return sidecar.substr(0, sidecar.size() - kExtension.size());
}

}  // namespace

Sidecars Sidecars::beside(const fs::path& video) {
  Sidecars sidecars(video.has_parent_path() ? video.parent_path() : ".");
  std::error_code error;
  for (fs::directory_iterator entry(sidecars.folder_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    sidecars.add(entry->path().filename().native());
  }
  return sidecars;
}

void Sidecars::add(std::string_view name) {
  if (name.size() > kExtension.size() && to_lower(name.substr(stem_of(name).size())) == kExtension) {
    names_.emplace(to_lower(stem_of(name)), name);
  }
}

std::string Sidecars::name_for(const std::string& video) const {
  if (names_.empty() || is_still_name(video)) {
    return "";
  }
  const std::string stem = fs::path(video).stem();
  for (const std::string& wanted : {video, stem}) {
    // The same letters as the video's come first. The order of the folder's entries must not matter.
    std::optional<std::pair<bool, std::string>> best;
    for (auto [entry, end] = names_.equal_range(to_lower(wanted)); entry != end; ++entry) {
      const std::string written(stem_of(entry->second));
      const fs::path namesake = folder_ / (written + video.substr(wanted.size()));
      std::error_code ignored;
      const bool is_of_another = written != wanted && fs::exists(namesake, ignored) &&
                                 !fs::equivalent(namesake, folder_ / video, ignored);
      if (const std::pair rank(written != wanted, entry->second); !is_of_another && (!best || rank < *best)) {
        best = rank;
      }
    }
    if (best) {
      return best->second;
    }
  }
  return "";
}

}  // namespace skysift
