#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "pipeline/sources/jpeg/baseline.h"

namespace skysift::jpeg {

struct TokenPairs;

/// Keeps its memory and tables for the next picture, since a camera's are all alike.
class CpuDecoder {
 public:
  /// Fills `pixels`, in the host's memory, as `picture.format` says. They are libjpeg's, before it converts
  /// the colours. Throws Error if the data are damaged.
  void decode(const Baseline& picture, std::byte* pixels);

  /// By component.
  using Pairs = std::array<std::shared_ptr<const TokenPairs>, kMostComponents>;

 private:
  std::vector<std::uint8_t> data_;
  Pairs pairs_;
};

/// What a Device also is, if it can do the same in its own memory. Thread-safe.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// Returns false, having written anything, if the CPU has to judge the data or would be faster.
  virtual bool decode(const Baseline& picture, std::byte* pixels) = 0;
};

}  // namespace skysift::jpeg
