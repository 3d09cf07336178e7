#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "pipeline/core/view.h"

namespace skysift {

/// Owns a block of memory, aligned to 256 bytes, and knows how to give it back.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// A point in a Queue's work that other queues can wait for.
class Event {
 public:
  virtual ~Event() = default;

  /// Both events must have been recorded, and their queue finished.
  [[nodiscard]] virtual double seconds_since(const Event& earlier) const = 0;
};

/// Runs work in order. Calls may return before the work is done. One thread uses it at a time.
class Queue {
 public:
  virtual ~Queue() = default;

  /// Either side may be device or staging memory.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// The same for each of `count` pieces, in one call to the device.
  virtual void copy_pieces(Strided<std::byte> to, Strided<const std::byte> from, std::size_t bytes,
                           int count) = 0;
  virtual void fill(void* to, std::byte value, std::size_t bytes) = 0;
  virtual void record(Event& event) = 0;
  /// Holds later work back until the work before the event's last `record` is done.
  virtual void wait(Event& event) = 0;
  /// Blocks until all work is done.
  virtual void finish() = 0;
};

/// How much work a device should be given at once.
struct DeviceLimits {
  int batch_frames = 1;
  int batches_in_flight = 1;
  std::size_t batch_bytes = 0;   ///< For all batches in flight. A batch holds one frame at least.
  std::size_t decode_bytes = 0;  ///< For decoders, and decoded frames that wait their turn.
};

/// The memory and queues of a back end. Thread-safe.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual DeviceLimits limits() const = 0;
  /// Whether the host can use the memory from `allocate` directly.
  [[nodiscard]] virtual bool is_host() const = 0;
  /// Bytes of a GPU's own memory that any process uses.
  [[nodiscard]] virtual std::optional<std::size_t> memory_in_use() const { return std::nullopt; }

  /// Both throw Error when memory runs out. Staging memory is the host's, and fast to copy to the device.
  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual Buffer allocate_staging(std::size_t bytes) = 0;

  virtual std::unique_ptr<Queue> make_queue() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
};

}  // namespace skysift
