#include "pipeline/intake/watching/stills_batch.h"

#include <spdlog/spdlog.h>

namespace skysift {
namespace {

/// Each new photo has the whole folder done again, so stills wait for a longer lull than a video does.
constexpr int kRestsForStills = 5;
/// If no lull has come for the time of so many, the stills that are at rest are taken without the others.
constexpr int kLullsToWait = 4;

}  // namespace

void StillsBatch::observe(Arrival& arrival, const Stills& stills, const std::filesystem::path& folder,
                          const SourceSpec& source,
                          const std::function<void(const std::vector<std::size_t>&)>& offer) {
  const Arrival::Seconds lull(source.settle * kRestsForStills);
  if (arrival.is_settled() || (!is_open() && !stamp_in(stills).has_data_of(stamp_))) {
    *this = {};
  }
  close_if_overdue(stills, lull, folder);
  stamp_ = stamp_in(stills);
  if (!arrival.observe(stamp_, lull)) {
    return;
  }
  std::vector<std::size_t> taken;
  for (std::size_t index = 0; index < stills.size(); ++index) {
    if (has(stills[index])) {
      taken.push_back(index);
    }
  }
  offer(taken);
  if (arrival.is_offered()) {
    for (const std::size_t index : taken) {
      names_.insert(stills[index].name);
    }
  }
}

Stamp StillsBatch::stamp_in(const Stills& stills) const {
  Stamp sum;
  for (const Listing::Entry& still : stills) {
    if (has(still)) {
      sum.add(still.name, still.stamp);
    }
  }
  return sum;
}

void StillsBatch::close_if_overdue(const Stills& stills, Arrival::Seconds lull,
                                   const std::filesystem::path& folder) {
  if (!is_open() || Arrival::Clock::now() - opened_ < lull * kLullsToWait) {
    return;
  }
  for (const Listing::Entry& still : stills) {
    if (still.stamp.age() >= lull) {
      names_.insert(still.name);
    }
  }
  if (names_.size() == stills.size()) {
    names_.clear();
  } else if (!names_.empty()) {
    spdlog::info("{}: photos keep coming; taking the {} at rest", folder.string(), names_.size());
  }
}

}  // namespace skysift
