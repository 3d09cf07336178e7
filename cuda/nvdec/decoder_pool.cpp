#include "cuda/nvdec/decoder_pool.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <utility>

#include "cuda/runtime/replay.h"
#include "pipeline/sources/decoder.h"

namespace skysift::cuda {
namespace {

/// Beside its surfaces, a decoder holds about so many pictures' worth of memory, and so many bytes.
constexpr int kOtherPictures = 3;
constexpr std::size_t kFixedDecoderBytes = std::size_t{4} << 20;

std::size_t decoder_bytes(const StreamShape& shape, Size size, int surfaces) {
  const std::size_t samples = size.area() * (shape.chroma == cudaVideoChromaFormat_444 ? 6 : 3) / 2;
  return (surfaces + kOtherPictures) * samples * (shape.bit_depth > 8 ? 2 : 1) + kFixedDecoderBytes;
}

cudaVideoSurfaceFormat surface_format(const StreamShape& shape) {
  const bool deep = shape.bit_depth > 8;
  if (shape.chroma == cudaVideoChromaFormat_444) {
    return deep ? cudaVideoSurfaceFormat_YUV444_16Bit : cudaVideoSurfaceFormat_YUV444;
  }
  return deep ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12;
}

/// The whole coded picture comes out, unscaled.
template <class Settings>
void set_picture_size(Settings& settings, Size coded) {
  settings.ulWidth = settings.ulTargetWidth = coded.width;
  settings.ulHeight = settings.ulTargetHeight = coded.height;
  settings.display_area.right = static_cast<short>(coded.width);
  settings.display_area.bottom = static_cast<short>(coded.height);
}

}  // namespace

std::size_t DecoderPool::Entry::bytes() const {
  return decoder_bytes(kind.shape, capacity, kind.surfaces);
}

std::optional<std::size_t> DecoderPool::Entry::waste_as(const Kind& wanted) const {
  const StreamShape& shape = wanted.shape;
  if (shape.codec != kind.shape.codec || shape.chroma != kind.shape.chroma ||
      shape.bit_depth != kind.shape.bit_depth || shape.coded.width > capacity.width ||
      shape.coded.height > capacity.height) {
    return std::nullopt;
  }
  return decoder_bytes(shape, capacity, std::max(kind.surfaces, wanted.surfaces)) -
         decoder_bytes(shape, shape.coded, wanted.surfaces);
}

DecoderPool::Entry DecoderPool::take(const Kind& kind) {
  if (const std::optional<std::string> objection = api_.objection(kind.shape)) {
    throw HardwareRefusal(*objection);
  }
  while (std::optional<Entry> idle = await_idle_or_turn(kind)) {
    if (reconfigure(*idle, kind)) {
      trim_idle(kind, spare_bytes_);
      return *idle;
    }
    give_back(*idle, kind, /*is_sound=*/false);
  }
  return create_in_turn(kind);
}

DecoderPool::Entry DecoderPool::create_in_turn(const Kind& kind) {
  const auto end_turn = [](DecoderPool* pool) {
    const std::lock_guard lock(pool->mutex_);
    pool->is_creating_ = false;
    pool->changed_.notify_all();
  };
  const std::unique_ptr<DecoderPool, decltype(end_turn)> turn(this, end_turn);
  trim_idle(kind, spare_bytes_);
  try {
    return create(kind);
  } catch (const HardwareRefusal&) {  // The card may have run out of memory.
    trim_idle(kind, 0);
    return create(kind);
  }
}

bool DecoderPool::has_idle(const StreamShape& shape) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(idle_, [&](const Entry& entry) { return entry.waste_as({shape}).has_value(); });
}

void DecoderPool::give_back(const Entry& entry, const Kind& kind, bool is_sound) {
  if (!is_sound) {
    destroy({entry});
  }
  const std::lock_guard lock(mutex_);
  wasted_bytes_ -= entry.waste_as(kind).value_or(0);
  if (is_sound) {
    idle_.push_back(entry);
    changed_.notify_all();
  }
}

/// The idle one that fits best, or else nothing, and the turn to make one. Threads that queued in the driver
/// instead would keep the first decoders from working, and miss those that come back.
std::optional<DecoderPool::Entry> DecoderPool::await_idle_or_turn(const Kind& kind) {
  const auto waste_of = [&](const Entry& entry) { return entry.waste_as(kind).value_or(spare_bytes_ + 1); };
  for (std::unique_lock lock(mutex_);; changed_.wait(lock)) {
    const auto best = std::ranges::min_element(idle_, {}, waste_of);
    if (best != idle_.end() && wasted_bytes_ + waste_of(*best) <= spare_bytes_) {
      const Entry entry = *best;
      wasted_bytes_ += waste_of(entry);
      idle_.erase(best);
      return entry;
    }
    if (!std::exchange(is_creating_, true)) {
      return std::nullopt;
    }
  }
}

/// Destroys the longest idle ones, until they hold at most `most_bytes` that are of no use as `wanted`.
void DecoderPool::trim_idle(const Kind& wanted, std::size_t most_bytes) {
  std::deque<Entry> surplus;
  {
    const std::lock_guard lock(mutex_);
    std::size_t kept_bytes = 0;
    for (auto entry = idle_.end(); entry != idle_.begin();) {
      --entry;
      const std::size_t unused = entry->waste_as(wanted).value_or(entry->bytes());
      if (kept_bytes + unused <= most_bytes) {
        kept_bytes += unused;
      } else {
        surplus.push_back(*entry);
        entry = idle_.erase(entry);
      }
    }
  }
  destroy(surplus);
}

/// The driver allows it only within the parser's sequence callback, and never gives surfaces back.
bool DecoderPool::reconfigure(Entry& entry, const Kind& kind) const {
  const Kind target{kind.shape, std::max(kind.surfaces, entry.kind.surfaces)};
  if (entry.kind == target) {
    return true;
  }
  entry.kind = target;
  CUVIDRECONFIGUREDECODERINFO settings{};
  set_picture_size(settings, target.shape.coded);
  settings.ulNumDecodeSurfaces = target.surfaces;
  return api_->cuvidReconfigureDecoder(entry.decoder, &settings) == CUDA_SUCCESS;
}

DecoderPool::Entry DecoderPool::create(const Kind& kind) const {
  const StreamShape& shape = kind.shape;
  CUVIDDECODECREATEINFO settings{};
  settings.CodecType = shape.codec;
  settings.ChromaFormat = shape.chroma;
  settings.bitDepthMinus8 = shape.bit_depth - 8;
  settings.OutputFormat = surface_format(shape);
  settings.DeinterlaceMode = cudaVideoDeinterlaceMode_Weave;
  settings.ulCreationFlags = cudaVideoCreate_PreferCUVID;
  set_picture_size(settings, shape.coded);
  settings.ulMaxWidth = shape.coded.width;
  settings.ulMaxHeight = shape.coded.height;
  settings.ulNumDecodeSurfaces = kind.surfaces;
  settings.ulNumOutputSurfaces = 1;
  CUvideodecoder decoder = nullptr;
  const auto no_recording = suspend_recording();
  require(api_->cuvidCreateDecoder(&decoder, &settings), "create a decoder");
  return {decoder, kind, shape.coded};
}

void DecoderPool::destroy(const std::deque<Entry>& entries) const {
  for (const Entry& entry : entries) {
    const auto no_recording = suspend_recording();
    cudaSetDevice(0);
    api_->cuvidDestroyDecoder(entry.decoder);
  }
}

}  // namespace skysift::cuda
