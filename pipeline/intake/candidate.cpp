#include "pipeline/intake/candidate.h"

namespace skysift {

namespace fs = std::filesystem;

std::vector<fs::path> files_of(const RightInput& right) {
  return right.stills.empty() ? std::vector{right.path} : right.stills;
}

Input as_input(const RightInput& right) {
  return {"", right.path, right.stills, 0, ""};
}

fs::path Candidate::path() const {
  return video.empty() ? fs::path(place->path) : fs::path(place->path) / video;
}

std::optional<std::string> Candidate::name_of(int parts) const {
  std::error_code ignored;
  std::string whole = fs::absolute(path(), ignored).lexically_normal();
  if (whole.ends_with('/')) {
    whole.pop_back();
  }
  std::size_t slash = whole.size();
  for (int part = 0; part < parts; ++part) {
    if (slash == 0) {
      return std::nullopt;
    }
    slash = whole.rfind('/', slash - 1);
  }
  return whole.substr(slash + 1);
}

Input Candidate::input() const {
  Input input{name(), path(), {}, bytes, place->problem, place->selection};
  input.sidecar = sidecar_path();
  input.right = place->right;
  for (const std::string& still : place->stills) {
    input.stills.push_back(input.path / still);
  }
  if (input.stills.empty() && is_still_name(input.path.filename().native())) {
    input.stills = {input.path};
  }
  return input;
}

fs::path Candidate::sidecar_path() const {
  return sidecar.empty() ? fs::path() : path().replace_filename(sidecar);
}

std::vector<fs::path> Candidate::companions() const {
  std::vector<fs::path> files = place->right ? files_of(*place->right) : std::vector<fs::path>();
  if (!sidecar.empty()) {
    files.push_back(sidecar_path());
  }
  return files;
}

Stamp Candidate::stamp() const {
  if (place->stills.empty()) {
    return stamp_at(path());
  }
  Stamp sum;
  for (const std::string& still : place->stills) {
    sum.add(still, stamp_at(path() / still));
  }
  return sum;
}

}  // namespace skysift
