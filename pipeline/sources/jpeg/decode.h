#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "pipeline/sources/jpeg/baseline.h"

namespace skysift::jpeg {

/// Fills `pixels`, in the host's memory, as `picture.format` says. They are libjpeg's, before it converts
/// the colours. `scratch` may be kept for the next call. Throws Error if the data are damaged.
void decode_on_cpu(const Baseline& picture, std::vector<std::uint8_t>& scratch, std::byte* pixels);

/// What a Device also is, if it can do the same in its own memory. Thread-safe.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// Returns false, having written anything, if the CPU has to judge the data or would be faster.
  virtual bool decode(const Baseline& picture, std::byte* pixels) = 0;
};

}  // namespace skysift::jpeg
