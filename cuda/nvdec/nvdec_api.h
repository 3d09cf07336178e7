#pragma once

// The loader would print to standard error, past the log. NvdecApi throws instead.
#define FFNV_LOG_FUNC(context, ...) static_cast<void>(context)
#define FFNV_DEBUG_LOG_FUNC(context, ...) static_cast<void>(context)
#include <ffnvcodec/dynlink_loader.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "pipeline/core/view.h"

namespace skysift::cuda {

/// What decides whether the engines can decode a stream.
struct StreamShape {
  cudaVideoCodec codec;
  cudaVideoChromaFormat chroma;
  int bit_depth;
  Size coded;

  bool operator==(const StreamShape&) const = default;
};

/// Throws HardwareRefusal, "NVDEC failed to `what`", unless `result` is success.
void require(CUresult result, const char* what);

/// The driver's decoding library. It is loaded at run time, so that the program starts without it.
class NvdecApi {
 public:
  /// Throws Error if it is not installed.
  NvdecApi();
  ~NvdecApi() { cuvid_free_functions(&functions_); }
  NvdecApi(const NvdecApi&) = delete;
  NvdecApi& operator=(const NvdecApi&) = delete;

  /// Makes the GPU's context current on this thread, as the library's functions need.
  static void enter();

  const CuvidFunctions* operator->() const { return functions_; }

  /// The driver is asked once for each coding, since that takes 10 ms and holds up the other sessions.
  [[nodiscard]] CUVIDDECODECAPS abilities(const StreamShape& shape) const;
  /// Why the engines cannot decode such a stream; nothing if they can.
  [[nodiscard]] std::optional<std::string> objection(const StreamShape& shape) const;

 private:
  CuvidFunctions* functions_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<cudaVideoCodec, cudaVideoChromaFormat, int>, CUVIDDECODECAPS> known_abilities_;
};

}  // namespace skysift::cuda
