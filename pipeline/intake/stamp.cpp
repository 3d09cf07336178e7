#include "pipeline/intake/stamp.h"

#include <sys/stat.h>

extern "C" {
#include <libavutil/crc.h>
}

namespace skysift {
namespace {

std::uint64_t nanoseconds(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

void Stamp::add(std::string_view name, const Stamp& still) {
  const auto* letters = reinterpret_cast<const std::uint8_t*>(name.data());
  bytes += still.bytes;
  modified += still.modified + av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), 0, letters, name.size());
  changed += still.changed;
}

std::chrono::duration<double> Stamp::age() const {
  const std::chrono::duration<double, std::nano> then(changed);
  return std::chrono::system_clock::now().time_since_epoch() - then;
}

Stamp stamp_of(const struct stat& status) {
  return {static_cast<std::uint64_t>(status.st_size), nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim)};
}

Stamp stamp_at(const std::filesystem::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? stamp_of(status) : Stamp{};
}

Stamp with_files(Stamp stamp, std::span<const std::filesystem::path> files) {
  for (const std::filesystem::path& file : files) {
    stamp.add(file.filename().native(), stamp_at(file));
  }
  return stamp;
}

}  // namespace skysift
