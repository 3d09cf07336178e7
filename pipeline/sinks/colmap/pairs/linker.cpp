#include "pipeline/sinks/colmap/pairs/linker.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "pipeline/core/host_device.h"
#include "pipeline/sinks/colmap/interruption.h"
#include "pipeline/text/describe.h"
#include "pipeline/threads/in_parallel.h"

namespace skysift::mapping {
namespace {

using Clock = std::chrono::steady_clock;

/// A crash loses about this much matching.
constexpr std::chrono::milliseconds kSavingInterval{250};
constexpr std::chrono::seconds kLoggingInterval{10};

/// A CPU's kernels use all cores by themselves. A GPU waits for the threads that sort and gather features.
int matching_threads(const Device& device) {
  constexpr std::size_t kDeviceBytesPerThread = std::size_t{128} << 20;
  constexpr int kMostThreads = 12;
  const int fitting = static_cast<int>(device.limits().batch_bytes / kDeviceBytesPerThread);
  return std::clamp(std::min(available_cores() / (device.is_host() ? 4 : 1), fitting), 1, kMostThreads);
}

std::size_t cached_keyframes(std::size_t features, std::size_t threads) {
  constexpr std::size_t kBytes = std::size_t{64} << 20;
  constexpr std::size_t kFewest = 2 * kPairsAtOnce;
  constexpr std::size_t kMost = 128;
  constexpr std::size_t kMorePerThread = 8;
  return std::clamp(kBytes / (features * kDescriptorBytes), kFewest, kMost) + kMorePerThread * (threads - 1);
}

}  // namespace

Linker::Linker(const Build& build, std::span<const Keyframe> keyframes)
    : build_(build),
      store_(build.project.store()),
      keyframes_(keyframes),
      most_features_(
          std::max<std::size_t>(std::ranges::max(keyframes, {}, &Keyframe::feature_count).feature_count, 1)),
      matchers_(matching_threads(build.device)),
      features_(cached_keyframes(most_features_, matchers_.size()),
                [this](int keyframe) { return store_.features(keyframes_[keyframe]); }) {}

std::vector<int> Linker::inlier_counts(std::span<const Pair> pairs) {
  std::vector<Pair> missing;
  std::ranges::copy_if(pairs, std::back_inserter(missing), [&](const Pair& pair) { return !stored(pair); });
  if (!missing.empty()) {
    spdlog::info("matching {} of keyframes", count_of(std::ssize(missing), "pair"));
    match(missing);
  }
  std::vector<int> counts;
  for (const Pair& pair : pairs) {
    counts.push_back(stored(pair).value_or(0));
  }
  return counts;
}

std::optional<int> Linker::stored(const Pair& pair) {
  return store_.inlier_count(keyframes_[pair.first], keyframes_[pair.second]);
}

void Linker::match(std::span<const Pair> pairs) {
  std::mutex mutex;  // For these four.
  Links unsaved;
  std::size_t done = 0;
  Clock::time_point saved = Clock::now();
  Clock::time_point logged = saved;

  const auto match_batch = [&](int index, int thread) {
    leave_if_stopped(build_.stop);
    const std::span rest = pairs.subspan(std::size_t{kPairsAtOnce} * index);
    const std::span batch = rest.first(std::min<std::size_t>(rest.size(), kPairsAtOnce));
    std::vector<Link> links = matcher_of(thread).match(batch, features_);

    std::unique_lock lock(mutex);
    for (std::size_t pair = 0; pair < batch.size(); ++pair) {
      unsaved.emplace_back(batch[pair], std::move(links[pair]));
    }
    done += batch.size();
    const Clock::time_point now = Clock::now();
    if (now - logged > kLoggingInterval) {
      spdlog::info("matched {} of {} pairs", done, pairs.size());
      logged = now;
    }
    if (now - saved > kSavingInterval || done == pairs.size() || build_.stop.stop_requested()) {
      saved = now;
      const Links ready = std::exchange(unsaved, {});
      lock.unlock();
      save(ready);
    }
  };
  in_parallel(divide_up(static_cast<int>(pairs.size()), kPairsAtOnce), static_cast<int>(matchers_.size()),
              match_batch);
}

PairMatcher& Linker::matcher_of(int thread) {
  std::unique_ptr<PairMatcher>& matcher = matchers_[thread];
  if (!matcher) {
    matcher =
        std::make_unique<PairMatcher>(build_.catalog, build_.device, build_.settings.rules, most_features_);
  }
  return *matcher;
}

void Linker::save(const Links& links) {
  build_.check_room_for(0);
  store_.transact([&] {
    for (const auto& [pair, link] : links) {
      store_.add_link(keyframes_[pair.first], keyframes_[pair.second], link);
    }
  });
}

}  // namespace skysift::mapping
