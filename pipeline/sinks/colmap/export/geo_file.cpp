#include "pipeline/sinks/colmap/export/geo_file.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "pipeline/storage/atomic_file.h"
#include "pipeline/storage/digest.h"
#include "pipeline/storage/output_marker.h"

namespace skysift::mapping {
namespace {

namespace fs = std::filesystem;

/// Whether a photo's XMP data say how exact its position is, by the properties that OpenDroneMap reads.
bool tells_accuracy(const fs::path& photo) {
  std::string start(std::size_t{256} << 10, '\0');
  std::ifstream(photo, std::ios::binary).read(start.data(), std::ssize(start));
  return start.find(":RtkStdLon") != std::string::npos || start.find("GPSXYAccuracy") != std::string::npos;
}

std::string text_for(std::span<const Keyframe> keyframes, const fs::path& image_folder) {
  std::string lines;
  for (const Keyframe& keyframe : keyframes) {
    const Position& at = keyframe.position;
    // A line would take the place of all that the photo tells. That is only worth it to keep heights alike.
    const bool speaks_for_itself = !keyframe.body.empty() && at.altitude != at.relative_altitude &&
                                   tells_accuracy(image_folder / keyframe.name);
    if (at.is_known() && !speaks_for_itself) {
      lines += fmt::format("{} {:.9f} {:.9f}{}\n", keyframe.name, at.longitude, at.latitude,
                           std::isnan(at.altitude) ? "" : fmt::format(" {:.3f}", at.altitude));
    }
  }
  return lines.empty() ? lines : "EPSG:4326\n" + lines;
}

std::string text_in(const fs::path& path) {
  std::ostringstream text;
  if (std::error_code ignored; fs::is_regular_file(path, ignored)) {
    text << std::ifstream(path, std::ios::binary).rdbuf();
  }
  return std::move(text).str();
}

void write_text(const fs::path& path, std::string_view text) {
  write_whole_file(path, std::as_bytes(std::span(text)));
}

}  // namespace

GeoFile::GeoFile(fs::path path, fs::path record) : path_(std::move(path)), record_(std::move(record)) {}

void GeoFile::write(std::span<const Keyframe> keyframes) const {
  const std::string text = text_for(keyframes, path_.parent_path() / kKeyframeFolderName);
  const std::string old_text = text_in(path_);
  if (text == old_text) {
    return;
  }
  if (is_taken(path_) && text_in(record_) != digest_of(old_text)) {
    if (!text.empty()) {
      spdlog::warn("{} is left as it is, since skysift did not write it so", path_.string());
    }
  } else if (text.empty()) {
    remove_file(path_);
    remove_file(record_);
  } else {
    // The old one goes first, so that no crash leaves a file that the record does not know.
    remove_file(path_);
    write_text(record_, digest_of(text));
    write_text(path_, text);
  }
}

}  // namespace skysift::mapping
