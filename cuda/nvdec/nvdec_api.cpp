#include "cuda/nvdec/nvdec_api.h"

#include <fmt/format.h>

#include <array>

#include "cuda/runtime/stream.h"
#include "pipeline/sources/decoder.h"

namespace skysift::cuda {
namespace {

constexpr std::array<const char*, 4> kChromaNames{"gray", "4:2:0", "4:2:2", "4:4:4"};

}  // namespace

void require(CUresult result, const char* what) {
  if (result != CUDA_SUCCESS) {
    throw HardwareRefusal(fmt::format("NVDEC failed to {} (error {})", what, static_cast<int>(result)));
  }
}

NvdecApi::NvdecApi() {
  if (cuvid_load_functions(&functions_, nullptr) < 0) {
    throw Error(
        "libnvcuvid.so.1 is missing or too old; a container needs the driver capability \"video\": "
        "set NVIDIA_DRIVER_CAPABILITIES=compute,utility,video, and name no fewer in --gpus");
  }
}

void NvdecApi::enter() {
  check(cudaSetDevice(0), "selecting it");
}

CUVIDDECODECAPS NvdecApi::abilities(const StreamShape& shape) const {
  const std::tuple coding(shape.codec, shape.chroma, shape.bit_depth);
  const std::lock_guard lock(mutex_);
  if (const auto known = known_abilities_.find(coding); known != known_abilities_.end()) {
    return known->second;
  }
  enter();
  CUVIDDECODECAPS abilities{};
  abilities.eCodecType = shape.codec;
  abilities.eChromaFormat = shape.chroma;
  abilities.nBitDepthMinus8 = shape.bit_depth - 8;
  if (functions_->cuvidGetDecoderCaps == nullptr ||
      functions_->cuvidGetDecoderCaps(&abilities) != CUDA_SUCCESS) {
    return {};
  }
  return known_abilities_[coding] = abilities;
}

std::optional<std::string> NvdecApi::objection(const StreamShape& shape) const {
  const CUVIDDECODECAPS can = abilities(shape);
  const char* codec = shape.codec == cudaVideoCodec_H264 ? "H.264" : "HEVC";
  const bool known_output =
      shape.chroma == cudaVideoChromaFormat_420 || shape.chroma == cudaVideoChromaFormat_444;
  if (can.bIsSupported == 0 || !known_output) {
    return fmt::format("NVDEC does not take {}-bit {} {}", shape.bit_depth, kChromaNames.at(shape.chroma),
                       codec);
  }
  const auto width = static_cast<unsigned>(shape.coded.width);
  const auto height = static_cast<unsigned>(shape.coded.height);
  if (width < can.nMinWidth || height < can.nMinHeight || width > can.nMaxWidth || height > can.nMaxHeight ||
      shape.coded.area() / 256 > can.nMaxMBCount) {
    return fmt::format("NVDEC takes {} from {}x{} to {}x{}, and this is {}x{}", codec, can.nMinWidth,
                       can.nMinHeight, can.nMaxWidth, can.nMaxHeight, width, height);
  }
  return std::nullopt;
}

}  // namespace skysift::cuda
