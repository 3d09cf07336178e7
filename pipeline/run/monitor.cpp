#include "pipeline/run/monitor.h"

namespace skysift {
namespace {

constexpr std::size_t kEndedSourcesKept = 50;

}  // namespace

Monitor::Busy::Busy(Monitor& monitor, std::string_view what) : monitor_(monitor) {
  const std::lock_guard lock(monitor_.mutex_);
  entry_ = monitor_.busy_.emplace(monitor_.busy_.end(), what, Clock::now());
}

Monitor::Busy::~Busy() {
  const std::lock_guard lock(monitor_.mutex_);
  monitor_.busy_.erase(entry_);
}

void Monitor::add_source(std::shared_ptr<SourceStats> source) {
  const std::lock_guard lock(mutex_);
  running_.push_back(std::move(source));
}

void Monitor::retire_source(const std::shared_ptr<SourceStats>& source) {
  source->set_snapshot(nullptr);
  const std::lock_guard lock(mutex_);
  std::erase(running_, source);
  ended_.push_front(source);
  ended_.resize(std::min(ended_.size(), kEndedSourcesKept));
}

std::vector<std::shared_ptr<SourceStats>> Monitor::recent_sources() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<SourceStats>> all = running_;
  all.insert(all.end(), ended_.begin(), ended_.end());
  return all;
}

std::optional<std::string> Monitor::stuck(Clock::duration limit) const {
  const std::lock_guard lock(mutex_);
  if (busy_.empty() || Clock::now() - busy_.front().second <= limit) {
    return std::nullopt;
  }
  return std::string(busy_.front().first);
}

}  // namespace skysift
