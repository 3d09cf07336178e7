#include "pipeline/core/host_device.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <limits>
#include <thread>

#include "pipeline/core/error.h"
#include "pipeline/core/host_memory.h"

namespace skysift {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

struct HostEvent final : Event {
  std::chrono::steady_clock::time_point time;

  [[nodiscard]] double seconds_since(const Event& earlier) const override {
    return std::chrono::duration<double>(time - dynamic_cast<const HostEvent&>(earlier).time).count();
  }
};

/// The words of a file of this process's control group; none if there is no such file.
std::ifstream control_group(const char* file) {
  return std::ifstream(std::string("/sys/fs/cgroup/") + file);
}

/// The container's limit, if it has one.
std::size_t memory_limit() {
  std::size_t bytes = 0;
  return control_group("memory.max") >> bytes ? bytes : std::numeric_limits<std::size_t>::max();
}

/// The kernel grants a mapping that it cannot back, and kills a process when the pages are used. Looking
/// costs too much for small buffers, which a share of the memory is left for.
void require_room_for(std::size_t bytes) {
  if (bytes >= 64 * kMebibyte) {
    const std::size_t available = available_memory() / 16 * 15;
    if (bytes > available) {
      throw Error(fmt::format("out of memory: {} MiB more are needed, and {} MiB are available",
                              bytes / kMebibyte + 1, available / kMebibyte));
    }
  }
}

class HostQueue final : public Queue {
 public:
  void copy(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void copy_pieces(Strided<std::byte> to, Strided<const std::byte> from, std::size_t bytes,
                   int count) override {
    for (int piece = 0; piece < count; ++piece) {
      copy(to[piece], from[piece], bytes);
    }
  }
  void fill(void* to, std::byte value, std::size_t bytes) override {
    std::memset(to, std::to_integer<int>(value), bytes);
  }
  void record(Event& event) override {
    dynamic_cast<HostEvent&>(event).time = std::chrono::steady_clock::now();
  }
  void wait(Event& /*event*/) override {}
  void finish() override {}
};

class HostDevice final : public Device {
 public:
  [[nodiscard]] std::string name() const override { return fmt::format("{} cores", cores_); }
  [[nodiscard]] bool is_host() const override { return true; }

  [[nodiscard]] DeviceLimits limits() const override {
    return {.batch_frames = std::clamp(cores_ / 2, 2, 4),
            .batches_in_flight = 2,
            .batch_bytes = 2 * share_,
            .decode_bytes = share_};
  }

  /// Buffers are mapped, so that freed ones go back to the system and cannot fragment the heap.
  Buffer allocate(std::size_t bytes) override {
    bytes = std::max<std::size_t>(bytes, 1);
    require_room_for(bytes);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
      throw Error(fmt::format("out of memory: {} MiB more are needed", bytes / kMebibyte + 1));
    }
    madvise(memory, bytes, MADV_HUGEPAGE);
    return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { munmap(start, bytes); }};
  }
  Buffer allocate_staging(std::size_t bytes) override { return allocate(bytes); }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<HostQueue>(); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<HostEvent>(); }

 private:
  const int cores_ = available_cores();
  const std::size_t share_ = std::min(std::clamp(cores_ / 2, 2, 4) * (128 * kMebibyte), memory_limit() / 4);
};

}  // namespace

std::unique_ptr<Device> make_host_device() {
  return std::make_unique<HostDevice>();
}

int available_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  long quota = 0;
  long period = 0;
  const bool has_quota = control_group("cpu.max") >> quota >> period && period > 0;
  return std::max(1,
                  has_quota ? static_cast<int>(std::min<long>(cores, (quota + period - 1) / period)) : cores);
}

}  // namespace skysift
