#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/nvdec/nvdec_api.h"

namespace skysift::cuda {

/// Keeps the driver's decoders from one file to the next. Making one takes as long as decoding a second of
/// video, and the driver makes only one at a time. Thread-safe.
class DecoderPool {
 public:
  struct Kind {
    StreamShape shape;
    int surfaces = 0;

    bool operator==(const Kind&) const = default;
  };

  /// A CUvideodecoder, which goes back to the pool when it is let go.
  using Lease = std::unique_ptr<void, std::function<void(CUvideodecoder)>>;

  explicit DecoderPool(const NvdecApi& api) : api_(api) {}
  ~DecoderPool() { destroy(idle_); }
  DecoderPool(const DecoderPool&) = delete;
  DecoderPool& operator=(const DecoderPool&) = delete;

  /// Before it makes a decoder, it destroys the idle ones. Throws HardwareRefusal.
  Lease take(const Kind& kind);

 private:
  struct Idle {
    Kind kind;
    CUvideodecoder decoder;
  };

  CUvideodecoder reuse_or_create(const Kind& kind);
  [[nodiscard]] CUvideodecoder create(const Kind& kind) const;
  void destroy(const std::vector<Idle>& decoders) const;

  const NvdecApi& api_;
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace skysift::cuda
