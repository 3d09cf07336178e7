#include "pipeline/sinks/colmap/rebuilder.h"

#include <spdlog/spdlog.h>

#include <chrono>

#include "pipeline/sinks/colmap/interruption.h"
#include "pipeline/threads/pause.h"

namespace skysift::mapping {
namespace {

constexpr std::chrono::seconds kLull{2};
constexpr std::chrono::minutes kLongestWaitForLull{10};
constexpr std::chrono::seconds kRetryInterval{30};

}  // namespace

Rebuilder::Rebuilder(std::function<void(const std::stop_token&)> build)
    : build_(std::move(build)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Rebuilder::note_change() {
  const std::lock_guard lock(mutex_);
  has_changed_ = true;
  changed_.notify_one();
}

void Rebuilder::run(const std::stop_token& stop) {
  const auto has_changed = [&] { return has_changed_; };
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, has_changed) && !stop.stop_requested()) {
    const auto latest = std::chrono::steady_clock::now() + kLongestWaitForLull;
    do {
      has_changed_ = false;
    } while (changed_.wait_for(lock, stop, kLull, has_changed) && std::chrono::steady_clock::now() < latest);
    lock.unlock();
    try {
      build_(stop);
    } catch (const Stopped&) {
      return;
    } catch (const std::exception& error) {
      spdlog::error("{}", error.what());
      pause_for(kRetryInterval, stop);
      note_change();
    }
    lock.lock();
  }
}

}  // namespace skysift::mapping
