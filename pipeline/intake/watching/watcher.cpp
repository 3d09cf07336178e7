#include "pipeline/intake/watching/watcher.h"

#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "pipeline/intake/finding/listing.h"
#include "pipeline/intake/finding/sidecars.h"
#include "pipeline/intake/watching/arrival.h"
#include "pipeline/intake/watching/stills_batch.h"
#include "pipeline/storage/output_marker.h"
#include "pipeline/text/describe.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;
using Clock = Arrival::Clock;
using Seconds = Arrival::Seconds;

/// A round lists only the folders that have changed or have unsettled files. A sweep lists them all, and so
/// finds files that were rewritten in place. The next sweep comes after so many times its duration.
constexpr int kPausePerSweep = 100;
constexpr Seconds kLongestSweepPause{3600};

struct Folder {
  Stamp stamp;
  bool is_settled = false;
  std::string problem;                    ///< The last one logged.
  std::map<std::string, Arrival> inputs;  ///< The videos by name, and the stills under "".
  StillsBatch batch;
  std::map<std::string, std::unique_ptr<Folder>> subfolders;
};

class Watcher {
 public:
  Watcher(const SourceSpec& source, Shard shard, const fs::path& out_dir, Scheduler& scheduler,
          std::stop_token stop)
      : source_(source), shard_(shard), out_dir_(out_dir), scheduler_(scheduler), stop_(std::move(stop)) {}

  void run() {
    Clock::time_point swept;
    Seconds sweep_pause(0);
    while (!stop_.stop_requested()) {
      is_sweep_ = Clock::now() - swept >= sweep_pause;
      const Seconds spent = poll();
      if (is_sweep_) {
        swept = Clock::now();
        sweep_pause = std::min(spent * kPausePerSweep, kLongestSweepPause);
      }
      pause_after_round(source_, is_sweep_ ? Seconds(0) : spent, stop_);
    }
  }

 private:
  /// Returns the time that it took, less that for looking into files.
  Seconds poll() {
    const Clock::time_point start = Clock::now();
    looking_ = {};
    visit(root_, source_.path, 0);
    visited_.clear();
    return Clock::now() - start - looking_;
  }

  void visit(Folder& folder, const fs::path& path, int depth) {
    try {
      struct stat status {};
      if (stat(path.c_str(), &status) != 0) {
        throw Error(errno_text());
      }
      if (!visited_.emplace(status.st_dev, status.st_ino).second) {  // A link has led here again.
        folder = {};
        return;
      }
      const Stamp stamp = stamp_of(status);
      if (!S_ISDIR(status.st_mode)) {
        update_file(folder, stamp);
      } else if (is_sweep_ || !folder.is_settled || stamp != folder.stamp) {
        update(folder, path, depth);
        // An entry that comes within the same tick of the file system's clock leaves the stamp as it is.
        folder.is_settled &= std::exchange(folder.stamp, stamp) == stamp;
      }
      if (!std::exchange(folder.problem, "").empty()) {
        spdlog::info("{}: it can be read now", path.string());
      }
    } catch (const std::exception& error) {
      if (folder.problem != error.what()) {
        spdlog::warn("{}: {}; waiting for it", path.string(), error.what());
      }
      folder = {};
      folder.problem = error.what();
    }
    for (auto& [name, subfolder] : folder.subfolders) {
      if (!stop_.stop_requested()) {
        visit(*subfolder, path / name, depth + 1);
      }
    }
  }

  /// For a source whose path is a file.
  void update_file(Folder& folder, const Stamp& stamp) {
    const std::string sidecar = Sidecars::beside(source_.path).name_for(fs::path(source_.path).filename());
    Candidate video{place_at(source_.path), "", stamp.bytes, 1, sidecar};
    if (shard_.has(video)) {
      update_video(folder.inputs[""], std::move(video), stamp);
    }
  }

  void update_video(Arrival& arrival, Candidate video, const Stamp& stamp) {
    if (arrival.observe(video.with_companions(stamp), Seconds(source_.settle))) {
      offer(arrival, std::move(video));
    }
  }

  /// Moves what is still there to a new Folder. The rest ends with the old one.
  void update(Folder& folder, const fs::path& path, int depth) {
    // A sink's folder gets its marker a moment after it is made, so the parent's listing may have had it.
    const Listing listing =
        depth > 0 && is_image_folder(path) ? Listing() : list_folder(path, out_dir_, depth);
    Folder earlier;
    earlier.inputs.swap(folder.inputs);
    earlier.subfolders.swap(folder.subfolders);
    const auto carry_over = [&](const std::string& name) -> Arrival& {
      folder.inputs.insert(earlier.inputs.extract(name));
      return folder.inputs[name];
    };

    const auto place = place_at(path);
    for (const Listing::Entry& entry : listing.entries) {
      if (entry.is_folder) {
        std::unique_ptr<Folder>& known = earlier.subfolders[entry.name];
        folder.subfolders[entry.name] = known ? std::move(known) : std::make_unique<Folder>();
      } else if (Candidate video{place, entry.name, entry.stamp.bytes, depth + 1, entry.sidecar};
                 shard_.has(video)) {
        update_video(carry_over(entry.name), std::move(video), entry.stamp);
      }
    }
    if (!listing.stills.empty() && shard_.has(Candidate{place, "", 0, std::max(depth, 1)})) {
      if (!earlier.inputs.contains("")) {
        folder.batch = {};
      }
      update_stills(carry_over(""), folder.batch, listing, path, depth);
    }
    folder.is_settled =
        (listing.stills.empty() || folder.batch.is_open()) &&
        std::ranges::all_of(folder.inputs, [](auto& input) { return input.second.is_settled(); });
  }

  void update_stills(Arrival& arrival, StillsBatch& batch, const Listing& listing, const fs::path& path,
                     int depth) {
    batch.observe(arrival, listing.stills, path, source_, [&](const std::vector<std::size_t>& taken) {
      const auto place = place_at(path);
      std::uint64_t bytes = 0;
      for (const std::size_t index : taken) {
        place->stills.push_back(listing.stills[index].name);
        bytes += listing.stills[index].stamp.bytes;
      }
      offer(arrival, {place, "", bytes, std::max(depth, 1)});
    });
  }

  [[nodiscard]] std::shared_ptr<Candidate::Place> place_at(const fs::path& path) const {
    return std::make_shared<Candidate::Place>(Candidate::Place{path, source_.selection});
  }

  void offer(Arrival& arrival, Candidate candidate) {
    const Clock::time_point start = Clock::now();
    if (!stop_.stop_requested()) {
      arrival.offer_if_whole(std::move(candidate), source_, scheduler_, stop_);
    }
    looking_ += Clock::now() - start;
  }

  const SourceSpec& source_;
  const Shard shard_;
  const fs::path& out_dir_;
  Scheduler& scheduler_;
  const std::stop_token stop_;
  Folder root_;

  // Of the round that is under way.
  bool is_sweep_ = true;
  Clock::duration looking_{};
  std::set<std::pair<dev_t, ino_t>> visited_;
};

}  // namespace

void watch_path(const SourceSpec& source, const Shard& shard, const fs::path& out_dir, Scheduler& scheduler,
                const std::stop_token& stop) {
  Watcher(source, shard, out_dir, scheduler, stop).run();
}

}  // namespace skysift
