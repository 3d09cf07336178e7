#include "pipeline/storage/output_marker.h"

#include <fstream>
#include <string>

namespace skysift {

bool is_marked_video(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {  // Opening a FIFO would block.
    return false;
  }
  std::ifstream file(path, std::ios::binary);
  std::string end(kVideoMarker.size(), ' ');
  file.seekg(-std::ssize(end), std::ios::end).read(end.data(), std::ssize(end));
  return end == kVideoMarker;
}

}  // namespace skysift
