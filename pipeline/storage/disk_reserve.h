#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace skysift {

/// The room on the output folder's disk that is left to other programs.
class DiskReserve {
 public:
  /// One that is never reached.
  DiskReserve() = default;
  /// Without `gigabytes`, it is a twentieth of the disk, and at most 5 GB.
  DiskReserve(std::filesystem::path folder, std::optional<double> gigabytes);

  /// Why nothing more should be written; nothing if there is room. The disk is asked ten times a second at
  /// most, and a shortage is taken to last for `hold`. For one thread.
  const std::optional<std::string>& shortage(std::chrono::seconds hold);
  /// Asks the disk now, and throws Error unless so many more bytes leave the reserve whole. For any thread.
  void check_room_for(std::uintmax_t bytes) const;

 private:
  [[nodiscard]] std::optional<std::string> measure(std::uintmax_t wanted) const;

  std::filesystem::path folder_;
  std::optional<double> gigabytes_ = 0;
  std::optional<std::string> shortage_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace skysift
