#include "pipeline/intake/resume/results_guard.h"

#include <utility>

#include "pipeline/intake/resume/recipe.h"

namespace skysift {
namespace {

/// Where a video is cut, pictures that are reordered are missing here and there, and others with each cut.
constexpr double kUnsettledSeconds = 1;

bool has_less_of_video(const Reading& now, const Reading& earlier) {
  const bool has_more_frames = now.coverage.frames() > earlier.coverage.frames();
  if (now.is_damaged && !earlier.is_damaged && !has_more_frames) {
    return true;  // The damage has cost something, if only sound.
  }
  const double slack = earlier.is_damaged && has_more_frames ? kUnsettledSeconds : 0;
  return !now.coverage.includes(earlier.coverage.without_last(slack));
}

}  // namespace

ResultsGuard::ResultsGuard(const Input& input, Claim claim, EarlierResults& earlier_results, Ledger& ledger,
                           std::stop_token stop)
    : is_video_(input.stills.empty()),
      claim_(std::move(claim)),
      sinks_at_stake_(earlier_results.sinks_at_stake(claim_.name)),
      earlier_results_(earlier_results),
      ledger_(ledger),
      stop_(std::move(stop)) {}

void ResultsGuard::operator()(const Graph::Sink& sink, const Reading& now) const {
  if (!sink.stores()) {
    return;
  }
  const std::string key = sink_key(sink);
  const bool is_loss = loses_results(key, now);
  if (is_loss) {
    earlier_results_.rescue(sink, claim_.name);
    earlier_results_.save_space(stop_);
  }
  // `finish` saves it too, but does not come if another sink fails. Each retry would then look like a loss,
  // or a repair would go unguarded.
  const auto earlier = claim_.earlier.find(key);
  if (is_loss || now.is_damaged || (earlier != claim_.earlier.end() && earlier->second.is_damaged)) {
    ledger_.save_reading(claim_, key, now);
  }
}

bool ResultsGuard::loses_results(const std::string& sink, const Reading& now) const {
  if (!sinks_at_stake_.contains(sink)) {
    return false;
  }
  const auto known = claim_.earlier.find(sink);
  if (known == claim_.earlier.end()) {  // Its run ended before the state was told.
    return now.is_damaged;
  }
  const Reading& earlier = known->second;
  if (now.coverage.frames_with_telemetry() < earlier.coverage.frames_with_telemetry()) {
    return true;
  }
  // A still that is missing from a complete folder was renamed.
  return is_video_ ? has_less_of_video(now, earlier)
                   : now.is_damaged && !now.coverage.includes(earlier.coverage);
}

}  // namespace skysift
