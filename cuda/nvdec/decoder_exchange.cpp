#include "cuda/nvdec/decoder_exchange.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/sources/decoder.h"

namespace skysift::cuda {
namespace {

/// Fewer cameras seldom meet, and are not worth a spare decoder's memory.
constexpr std::size_t kCamerasPerSpare = 8;
/// With a single one, cameras that are in step would hand their decoders down the line, and stay in step.
constexpr std::size_t kMostSpares = 4;
constexpr int kSizeClassesPerDoubling = 8;
constexpr std::size_t kTimesKept = 64;

/// Not the very shortest: a thread that was held up finds its picture done at once.
DecoderExchange::Duration time_without_waiting(std::deque<DecoderExchange::Duration> times) {
  const auto short_one = times.begin() + std::ssize(times) / 8;
  std::ranges::nth_element(times, short_one);
  return *short_one;
}

/// Waiting for a few small pictures, or with a small picture for one key frame, cannot be avoided.
DecoderExchange::Duration tolerable(DecoderExchange::Duration needed) {
  return needed + needed / 6 + std::chrono::milliseconds(1);
}

}  // namespace

DecoderExchange::Seat::Seat(DecoderExchange& exchange, const DecoderPool::Kind& kind) : exchange_(exchange) {
  std::unique_lock lock(exchange_.mutex_);
  group_ = std::ranges::find(exchange_.groups_, kind, &Group::kind);
  if (group_ == exchange_.groups_.end()) {
    group_ = exchange_.groups_.insert(group_, {kind});
  }
  if (group_->promised_spares >= std::min(++group_->cameras / kCamerasPerSpare, kMostSpares)) {
    return;
  }
  ++group_->promised_spares;
  lock.unlock();
  try {
    Decoder spare = std::make_unique<DecoderPool::Lease>(exchange_.pool_, kind);
    lock.lock();
    group_->spares.push_back(std::move(spare));
  } catch (const HardwareRefusal&) {  // NOLINT(bugprone-empty-catch): a full card does without it.
  }
}

DecoderExchange::Seat::~Seat() {
  const std::lock_guard lock(exchange_.mutex_);
  if (--group_->cameras == 0) {
    exchange_.groups_.erase(group_);
  }
}

void DecoderExchange::Seat::note(std::size_t bytes, Duration time) {
  const auto size_class =
      static_cast<int>(kSizeClassesPerDoubling * std::log2(static_cast<double>(bytes) + 1));
  const std::lock_guard lock(exchange_.mutex_);
  std::deque<Duration>& times = group_->times[size_class];
  times.push_front(time);
  times.resize(std::min(times.size(), kTimesKept));
  largest_class_ = std::max(largest_class_, size_class);
  longest_ = std::max(longest_, time);
}

void DecoderExchange::Seat::trade_if_crowded(Decoder& decoder) {
  const Duration longest = std::exchange(longest_, {});
  const std::lock_guard lock(exchange_.mutex_);
  const std::deque<Duration>& times = group_->times[std::exchange(largest_class_, 0)];
  std::vector<Decoder>& spares = group_->spares;
  if (!times.empty() && !spares.empty() && longest > tolerable(time_without_waiting(times))) {
    std::swap(decoder, spares[exchange_.random_() % spares.size()]);
  }
}

}  // namespace skysift::cuda
