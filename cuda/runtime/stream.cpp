#include "cuda/runtime/stream.h"

#include <fmt/format.h>

#include "pipeline/core/error.h"

namespace skysift::cuda {

void check(cudaError_t result, const char* what) {
  if (result == cudaSuccess) {
    return;
  }
  cudaGetLastError();  // Clears the error, so that the next launch is not blamed for it.
  const std::string text = fmt::format("GPU: {}: {}", what, cudaGetErrorString(result));
  if (result == cudaErrorMemoryAllocation) {
    throw Error(text);
  }
  throw DeviceError(text);
}

Stream::Stream(Priority priority) {
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "creating a stream");
  check(cudaStreamCreateWithPriority(&handle_, cudaStreamNonBlocking,
                                     priority == Priority::kHigh ? highest : lowest),
        "creating a stream");
}

Stream::~Stream() {
  cudaStreamDestroy(handle_);
}

void Stream::copy(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle_), "copying");
}

void Stream::copy_pieces(Strided<std::byte> to, Strided<const std::byte> from, std::size_t bytes, int count) {
  check(cudaMemcpy2DAsync(to.first, to.stride, from.first, from.stride, bytes, count, cudaMemcpyDefault,
                          handle_),
        "copying");
}

void Stream::fill(void* to, std::byte value, std::size_t bytes) {
  check(cudaMemsetAsync(to, std::to_integer<int>(value), bytes, handle_), "filling memory");
}

void Stream::record(Event& event) {
  check(cudaEventRecord(dynamic_cast<StreamEvent&>(event).handle(), handle_), "recording an event");
}

void Stream::wait(Event& event) {
  check(cudaStreamWaitEvent(handle_, dynamic_cast<StreamEvent&>(event).handle()), "waiting for an event");
}

void Stream::finish() {
  check(cudaStreamSynchronize(handle_), "waiting for results");
}

StreamEvent::StreamEvent() {
  check(cudaEventCreate(&handle_), "creating an event");
}

double StreamEvent::seconds_since(const Event& earlier) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, dynamic_cast<const StreamEvent&>(earlier).handle(), handle_),
        "timing a stage");
  return milliseconds / 1000.0;
}

StreamEvent::~StreamEvent() {
  cudaEventDestroy(handle_);
}

}  // namespace skysift::cuda
