#pragma once

#include <cuda_runtime_api.h>

#include "pipeline/core/device.h"

namespace skysift::cuda {

/// Throws Error if the card is out of memory, and DeviceError for any other failure.
void check(cudaError_t result, const char* what);

/// A CUDA stream that is not ordered with the default one.
class Stream final : public Queue {
 public:
  enum class Priority { kNormal, kHigh };

  explicit Stream(Priority priority = Priority::kNormal);
  ~Stream() override;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  void copy(void* to, const void* from, std::size_t bytes) override;
  void copy_pieces(Strided<std::byte> to, Strided<const std::byte> from, std::size_t bytes,
                   int count) override;
  void fill(void* to, std::byte value, std::size_t bytes) override;
  void record(Event& event) override;
  void wait(Event& event) override;
  void finish() override;

  [[nodiscard]] cudaStream_t handle() const { return handle_; }

 private:
  cudaStream_t handle_ = nullptr;
};

class StreamEvent final : public Event {
 public:
  StreamEvent();
  ~StreamEvent() override;
  StreamEvent(const StreamEvent&) = delete;
  StreamEvent& operator=(const StreamEvent&) = delete;

  [[nodiscard]] double seconds_since(const Event& earlier) const override;
  [[nodiscard]] cudaEvent_t handle() const { return handle_; }

 private:
  cudaEvent_t handle_ = nullptr;
};

}  // namespace skysift::cuda
