#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "pipeline/intake/finding/listing.h"
#include "pipeline/intake/watching/arrival.h"

namespace skysift {

/// The stills that a watched folder's run is to have. Those that come meanwhile are left for the next run.
class StillsBatch {
 public:
  using Stills = std::deque<Listing::Entry>;

  /// Shows the folder's `arrival` how its stills are now. Once they are at rest, `offer` gets their places.
  void observe(Arrival& arrival, const Stills& stills, const std::filesystem::path& folder,
               const SourceSpec& source, const std::function<void(const std::vector<std::size_t>&)>& offer);

  /// Whether it still takes in whatever comes.
  [[nodiscard]] bool is_open() const { return names_.empty(); }

 private:
  [[nodiscard]] bool has(const Listing::Entry& still) const {
    return is_open() || names_.contains(still.name);
  }
  [[nodiscard]] Stamp stamp_in(const Stills& stills) const;
  void close_if_overdue(const Stills& stills, Arrival::Seconds lull, const std::filesystem::path& folder);

  std::set<std::string> names_;
  Stamp stamp_;
  Arrival::Clock::time_point opened_ = Arrival::Clock::now();
};

}  // namespace skysift
