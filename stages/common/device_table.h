#pragma once

#include <memory>
#include <vector>

#include "pipeline/core/device.h"

namespace skysift {

/// Constants in a device's memory, uploaded when a stage is planned. Copies share them.
template <class T>
class DeviceTable {
 public:
  DeviceTable(Device& device, const std::vector<T>& values)
      : memory_(device.allocate(values.size() * sizeof(T))) {
    const std::unique_ptr<Queue> queue = device.make_queue();
    queue->copy(memory_.get(), values.data(), values.size() * sizeof(T));
    queue->finish();
  }

  [[nodiscard]] const T* data() const { return reinterpret_cast<const T*>(memory_.get()); }

 private:
  std::shared_ptr<std::byte> memory_;
};

}  // namespace skysift
