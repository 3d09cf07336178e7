#include "cuda/nvdec/decoder_pool.h"

#include <cuda_runtime_api.h>

#include <algorithm>

#include "pipeline/sources/decoder.h"

namespace skysift::cuda {

DecoderPool::Lease DecoderPool::take(const Kind& kind) {
  return {reuse_or_create(kind), [this, kind](CUvideodecoder decoder) {
            const std::lock_guard lock(mutex_);
            idle_.push_back({kind, decoder});
          }};
}

CUvideodecoder DecoderPool::reuse_or_create(const Kind& kind) {
  std::vector<Idle> unfit;
  {
    const std::lock_guard lock(mutex_);
    if (const auto match = std::ranges::find(idle_, kind, &Idle::kind); match != idle_.end()) {
      CUvideodecoder decoder = match->decoder;
      idle_.erase(match);
      return decoder;
    }
    unfit.swap(idle_);
  }
  destroy(unfit);
  return create(kind);
}

CUvideodecoder DecoderPool::create(const Kind& kind) const {
  const StreamShape& shape = kind.shape;
  if (const std::optional<std::string> objection = api_.objection(shape)) {
    throw HardwareRefusal(*objection);
  }
  const bool deep = shape.bit_depth > 8;
  CUVIDDECODECREATEINFO settings{};
  settings.CodecType = shape.codec;
  settings.ChromaFormat = shape.chroma;
  settings.bitDepthMinus8 = shape.bit_depth - 8;
  if (shape.chroma == cudaVideoChromaFormat_444) {
    settings.OutputFormat = deep ? cudaVideoSurfaceFormat_YUV444_16Bit : cudaVideoSurfaceFormat_YUV444;
  } else {
    settings.OutputFormat = deep ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12;
  }
  settings.DeinterlaceMode = cudaVideoDeinterlaceMode_Weave;
  settings.ulCreationFlags = cudaVideoCreate_PreferCUVID;
  settings.ulWidth = settings.ulTargetWidth = shape.coded.width;
  settings.ulHeight = settings.ulTargetHeight = shape.coded.height;
  settings.ulNumDecodeSurfaces = kind.surfaces;
  settings.ulNumOutputSurfaces = 1;
  CUvideodecoder decoder = nullptr;
  require(api_->cuvidCreateDecoder(&decoder, &settings), "create a decoder");
  return decoder;
}

void DecoderPool::destroy(const std::vector<Idle>& decoders) const {
  cudaSetDevice(0);
  for (const Idle& idle : decoders) {
    api_->cuvidDestroyDecoder(idle.decoder);
  }
}

}  // namespace skysift::cuda
