#include <fmt/format.h>

#include <algorithm>

#include "cuda/cuda_backend.h"
#include "cuda/jpeg/gpu_decoder.h"
#include "cuda/runtime/driver_advice.h"
#include "cuda/runtime/stream.h"
#include "pipeline/core/error.h"

namespace skysift {
namespace {

using cuda::check;

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

/// More than this makes nothing faster, and is left to whatever else runs on the card.
constexpr std::size_t kMostMemory = 7168 * kMebibyte;
constexpr int kOldestArchitecture = 75;

void require(cudaError_t result) {
  if (result == cudaErrorInsufficientDriver) {
    throw Error(cuda::explain_missing_driver());
  }
  if (result != cudaSuccess) {
    throw Error(cudaGetErrorString(result));
  }
}

class CudaDevice final : public Device, public jpeg::Accelerator {
 public:
  CudaDevice() {
    cudaDeviceProp properties{};
    require(cudaGetDeviceProperties(&properties, 0));
    if (properties.major * 10 + properties.minor < kOldestArchitecture) {
      throw Error(fmt::format("{} is older than Turing", properties.name));
    }
    // Many threads wait for the card at once, and spinning would take a core for each.
    require(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    require(cudaSetDevice(0));
    std::size_t free = 0;
    std::size_t total = 0;
    require(cudaMemGetInfo(&free, &total));
    usable_bytes_ = std::min(free / 10 * 9, kMostMemory);
    name_ = fmt::format("{}, {} MiB free", properties.name, free / kMebibyte);
  }

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] bool is_host() const override { return false; }

  [[nodiscard]] std::optional<std::size_t> memory_in_use() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    return cudaMemGetInfo(&free, &total) == cudaSuccess ? std::optional(total - free) : std::nullopt;
  }

  [[nodiscard]] DeviceLimits limits() const override {
    return {.batch_frames = 64,
            .batches_in_flight = 3,
            .batch_bytes = usable_bytes_ / 5,
            .decode_bytes = usable_bytes_ / 4 * 3};
  }

  Buffer allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), fmt::format("allocating {} MiB", divide_up(bytes, kMebibyte)).c_str());
    return {static_cast<std::byte*>(memory), cudaFree};
  }

  Buffer allocate_staging(std::size_t bytes) override {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes), fmt::format("pinning {} MiB", divide_up(bytes, kMebibyte)).c_str());
    return {static_cast<std::byte*>(memory), cudaFreeHost};
  }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<cuda::Stream>(); }
  std::unique_ptr<Event> make_event() override { return std::make_unique<cuda::StreamEvent>(); }

  bool decode(const jpeg::Baseline& picture, std::byte* pixels) override {
    return jpeg_decoder_.decode(picture, pixels);
  }

 private:
  jpeg::GpuDecoder jpeg_decoder_{*this};
  std::string name_;
  std::size_t usable_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device() {
  return std::make_unique<CudaDevice>();
}

}  // namespace skysift
