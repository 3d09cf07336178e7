#pragma once

#include <memory>

#include "pipeline/core/device.h"
#include "pipeline/sources/decoder.h"
#include "stages/common/kernels.h"

// All that the rest of the program sees of CUDA.

namespace skysift {

/// The first visible GPU. Throws Error, with the cause, if there is none that can be used.
std::unique_ptr<Device> make_cuda_device();

/// Kernels for the queues of that device.
Kernels make_cuda_kernels();

/// That device's decoding engines. Throws Error, with the cause, if they cannot be used.
std::unique_ptr<DecodingHardware> make_nvdec();

}  // namespace skysift
