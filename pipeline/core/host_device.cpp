#include "pipeline/core/host_device.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

class HostQueue final : public Queue {
 public:
  void copy(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void fill(void* to, std::byte value, std::size_t bytes) override {
    std::memset(to, std::to_integer<int>(value), bytes);
  }
  void record(Event& /*event*/) override {}
  void wait(Event& /*event*/) override {}
  void finish() override {}
};

class HostDevice final : public Device {
 public:
  [[nodiscard]] std::string name() const override { return fmt::format("{} cores", cores_); }
  [[nodiscard]] bool is_host() const override { return true; }

  [[nodiscard]] DeviceLimits limits() const override {
    const std::size_t share = std::clamp(cores_, 2, 16) * (128 * kMebibyte);
    return {.batch_frames = std::clamp(cores_, 2, 8),
            .batches_in_flight = 2,
            .batch_bytes = 2 * share,
            .decode_bytes = share};
  }

  /// Buffers are mapped, so that freed ones go back to the system and cannot fragment the heap.
  Buffer allocate(std::size_t bytes) override {
    bytes = std::max<std::size_t>(bytes, 1);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      throw Error(fmt::format("out of memory: {} MiB more are needed", bytes / kMebibyte + 1));
    }
    madvise(memory, bytes, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { munmap(start, bytes); }};
  }
  Buffer allocate_staging(std::size_t bytes) override { return allocate(bytes); }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<HostQueue>(); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<Event>(); }

 private:
  const int cores_ = available_cores();
};

}  // namespace

std::unique_ptr<Device> make_host_device() {
  return std::make_unique<HostDevice>();
}

int available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) {
    return CPU_COUNT(&cores);
  }
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace skysift
