#pragma once

#include <atomic>
#include <climits>
#include <memory>

#include "pipeline/core/error.h"
#include "pipeline/core/host_device.h"

namespace skysift {

/// The host, with a chosen size of batch and a count of its buffers.
class CountingDevice final : public Device {
 public:
  explicit CountingDevice(int batch_frames = 1) : batch_frames_(batch_frames) {}

  [[nodiscard]] std::string name() const override { return host_->name(); }
  [[nodiscard]] bool is_host() const override { return !poses_as_gpu; }
  [[nodiscard]] DeviceLimits limits() const override {
    DeviceLimits limits = host_->limits();
    limits.batch_frames = batch_frames_;
    return limits;
  }

  Buffer allocate(std::size_t bytes) override {
    Buffer buffer = host_->allocate(bytes);
    ++allocations;
    live_bytes += bytes;
    auto release = [this, bytes, free = buffer.get_deleter()](std::byte* memory) {
      live_bytes -= bytes;
      free(memory);
    };
    return {buffer.release(), std::move(release)};
  }
  Buffer allocate_staging(std::size_t bytes) override {
    if (staging_allocations == most_staging_allocations) {
      throw Error("no more can be pinned");
    }
    ++staging_allocations;
    return allocate(bytes);
  }

  std::unique_ptr<Queue> make_queue() override { return host_->make_queue(); }
  std::unique_ptr<Event> make_event() override { return host_->make_event(); }

  bool poses_as_gpu = false;
  int most_staging_allocations = INT_MAX;
  std::atomic<int> allocations = 0;
  std::atomic<int> staging_allocations = 0;
  std::atomic<std::size_t> live_bytes = 0;

 private:
  int batch_frames_;
  std::unique_ptr<Device> host_ = make_host_device();
};

}  // namespace skysift
