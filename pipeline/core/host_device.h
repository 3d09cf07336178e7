#pragma once

#include <memory>

#include "pipeline/core/device.h"

namespace skysift {

/// The CPU as a device. Its queues do the work in the calling thread, before they return.
std::unique_ptr<Device> make_host_device();

/// The cores that this process may run on, or its container's share of them.
int available_cores();

}  // namespace skysift
