#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

namespace skysift {

/// The room on the output folder's disk that is left to other programs. For one thread.
class DiskReserve {
 public:
  /// One that is never reached.
  DiskReserve() = default;
  /// Without `gigabytes`, it is a twentieth of the disk, and at most 5 GB.
  DiskReserve(std::filesystem::path folder, std::optional<double> gigabytes);

  /// Why nothing more should be written; nothing if there is room. The disk is asked ten times a second at
  /// most, and a shortage is taken to last for `hold`.
  const std::optional<std::string>& shortage(std::chrono::seconds hold);

 private:
  [[nodiscard]] std::optional<std::string> measure() const;

  std::filesystem::path folder_;
  std::optional<double> gigabytes_ = 0;
  std::optional<std::string> shortage_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace skysift
