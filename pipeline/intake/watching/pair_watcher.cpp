#include "pipeline/intake/watching/pair_watcher.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "pipeline/intake/finding/find_inputs.h"
#include "pipeline/intake/watching/stills_batch.h"

namespace skysift {
namespace {

/// A folder's pairs of stills, each under its left one's name and with a stamp for both.
StillsBatch::Stills paired_stills(const Candidate& pair) {
  StillsBatch::Stills stills;
  for (const std::string& name : pair.place->stills) {
    const std::filesystem::path& partner = pair.place->right->stills[stills.size()];
    const Stamp left = stamp_at(pair.path() / name);
    const Stamp right = stamp_at(partner);
    Stamp both = left;
    both.add(partner.filename().native(), right);
    both.changed = std::max(left.changed, right.changed);
    stills.push_back({name, both});
  }
  return stills;
}

Candidate with_stills(Candidate pair, const std::vector<std::size_t>& taken) {
  const auto place = std::make_shared<Candidate::Place>(*pair.place);
  const auto right = std::make_shared<RightInput>(*place->right);
  place->stills.clear();
  right->stills.clear();
  for (const std::size_t index : taken) {
    place->stills.push_back(pair.place->stills[index]);
    right->stills.push_back(pair.place->right->stills[index]);
  }
  place->right = right;
  pair.place = place;
  return pair;
}

/// Which files belong together depends on all that the folders hold, so each round lists them whole.
class PairWatcher {
 public:
  PairWatcher(const SourceSpec& source, Scheduler& scheduler, const std::stop_token& stop)
      : source_(source), scheduler_(scheduler), stop_(stop) {}

  /// What is no longer among `found` is forgotten, which ends its run.
  void update(const std::deque<Candidate>& found) {
    auto earlier = std::exchange(entries_, {});
    for (const Candidate& candidate : found) {
      const Key key(candidate.path(), candidate.place->right ? candidate.place->right->path : "");
      const bool is_new = !earlier.contains(key);
      entries_.insert(earlier.extract(key));
      Entry& entry = entries_[key];
      if (candidate.place->problem.empty()) {
        observe(entry, candidate);
      } else if (is_new) {
        spdlog::info("{}: waiting: {}", candidate.path().string(), candidate.place->problem);
      }
    }
  }

 private:
  using Key = std::pair<std::filesystem::path, std::filesystem::path>;

  struct Entry {
    Arrival arrival;
    StillsBatch batch;
  };

  void observe(Entry& entry, const Candidate& pair) {
    if (!pair.place->stills.empty()) {
      entry.batch.observe(entry.arrival, paired_stills(pair), pair.path(), source_,
                          [&](const auto& taken) { offer(entry, with_stills(pair, taken)); });
    } else if (entry.arrival.observe(pair.with_companions(pair.stamp()), Arrival::Seconds(source_.settle))) {
      offer(entry, pair);
    }
  }

  void offer(Entry& entry, Candidate pair) {
    if (!stop_.stop_requested()) {
      entry.arrival.offer_if_whole(std::move(pair), source_, scheduler_, stop_);
    }
  }

  const SourceSpec& source_;
  Scheduler& scheduler_;
  const std::stop_token& stop_;
  std::map<Key, Entry> entries_;
};

}  // namespace

void watch_pair(const SourceSpec& source, const Shard& shard, const std::filesystem::path& out_dir,
                Scheduler& scheduler, const std::stop_token& stop) {
  PairWatcher watcher(source, scheduler, stop);
  while (!stop.stop_requested()) {
    const Arrival::Clock::time_point start = Arrival::Clock::now();
    std::deque<Candidate> found = find_inputs({&source, 1}, out_dir);
    const Arrival::Seconds spent = Arrival::Clock::now() - start;
    std::erase_if(found, [&](const Candidate& candidate) { return !shard.has(candidate); });
    watcher.update(found);
    pause_after_round(source, spent, stop);
  }
}

}  // namespace skysift
