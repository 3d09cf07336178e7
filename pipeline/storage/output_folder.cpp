#include "pipeline/storage/output_folder.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/error.h"
#include "pipeline/storage/atomic_file.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFoldersRemembered = 2048;

}  // namespace

OutputFolder::OutputFolder(const fs::path& root) : root_(root) {
  prepare(root_);
}

fs::path OutputFolder::path_of(const std::string& source) const {
  const fs::path relative = source;
  if (relative.is_absolute() || std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    throw Error(fmt::format("cannot write \"{}\": its name leads out of {}", source, root_.string()));
  }
  return root_ / relative;
}

void OutputFolder::prepare(const fs::path& folder) {
  std::error_code ignored;
  if (prepared_.contains(folder) && fs::is_directory(folder, ignored)) {
    return;
  }
  prepare_output_folder(folder);
  if (prepared_.size() >= kMaxFoldersRemembered) {
    prepared_.clear();
  }
  prepared_.insert(folder);
}

}  // namespace skysift
