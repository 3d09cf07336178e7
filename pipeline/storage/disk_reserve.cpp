#include "pipeline/storage/disk_reserve.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

constexpr double kBytesPerGigabyte = 1e9;
constexpr double kReservedShare = 0.05;
constexpr double kMostReservedGigabytes = 5;
constexpr std::chrono::milliseconds kTimeBetweenLooks{100};

}  // namespace

DiskReserve::DiskReserve(std::filesystem::path folder, std::optional<double> gigabytes)
    : folder_(std::move(folder)), gigabytes_(gigabytes) {}

const std::optional<std::string>& DiskReserve::shortage(std::chrono::seconds hold) {
  if (const auto now = std::chrono::steady_clock::now(); now >= next_look_) {
    shortage_ = measure(0);
    next_look_ = now + kTimeBetweenLooks + (shortage_ ? hold : std::chrono::seconds(0));
  }
  return shortage_;
}

void DiskReserve::check_room_for(std::uintmax_t bytes) const {
  if (const std::optional<std::string> shortage = measure(bytes)) {
    throw Error(*shortage);
  }
}

std::optional<std::string> DiskReserve::measure(std::uintmax_t wanted) const {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(folder_, error);
  if (error || disk.capacity == 0) {  // Some network and FUSE mounts do not tell.
    return std::nullopt;
  }
  const double share = kReservedShare * static_cast<double>(disk.capacity) / kBytesPerGigabyte;
  const double reserve = gigabytes_.value_or(std::min(share, kMostReservedGigabytes));
  if (static_cast<double>(disk.available - std::min(wanted, disk.available)) / kBytesPerGigabyte >= reserve) {
    return std::nullopt;
  }
  return fmt::format(
      "the disk of {} {} less than {:g} GB free, which are left to other programs; see --keep-free",
      folder_.string(), wanted > 0 ? "would have" : "has", reserve);
}

}  // namespace skysift
