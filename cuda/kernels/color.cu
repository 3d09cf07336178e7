// Between YUV and RGB. Common pictures take kernels that move whole words; the rest go pixel by pixel.

#include "cuda/kernels/bundle.cuh"
#include "cuda/kernels/turned.cuh"
#include "stages/frame/frame.h"
#include "stages/yuv/yuv.h"

namespace skysift::cuda {
namespace {

constexpr dim3 kBlock{32, 8};
/// What a thread of the word-wise kernels converts: two chroma sites of a 4:2:0 picture.
constexpr Size kPatch{4, 2};

template <class T, int kCount>
struct alignas(kCount * sizeof(T)) Pack {
  T values[kCount];
};

/// A row of a patch. The compiler would move a struct of bytes piecemeal.
struct PixelWords {
  unsigned words[3];

  [[nodiscard]] __device__ std::uint8_t byte(int index) const {
    return words[index / 4] >> (8 * (index % 4));
  }
  [[nodiscard]] __device__ Rgb pixel(int x) const { return {byte(3 * x), byte(3 * x + 1), byte(3 * x + 2)}; }

  /// The pixel's bytes must be zero.
  __device__ void set(int x, Rgb color) {
    const unsigned channels[] = {color.r, color.g, color.b};
#pragma unroll
    for (int index = 3 * x; index < 3 * x + 3; ++index) {
      words[index / 4] += channels[index % 3] << (8 * (index % 4));
    }
  }
};

template <class Packed, class T>
__device__ Packed load(const T* from) {
  return *reinterpret_cast<const Packed*>(from);
}

__device__ int2 thread_position(Size each) {
  return {static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x) * each.width,
          static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y) * each.height};
}

Launch launch_over(Size size, Size each, int frames, cudaStream_t stream) {
  const Size tile{static_cast<int>(kBlock.x) * each.width, static_cast<int>(kBlock.y) * each.height};
  return {tiles(size, tile, frames), kBlock, stream};
}

bool is_made_of_patches(Size size) {
  return size.width % kPatch.width == 0 && size.height % kPatch.height == 0;
}

template <class Sample>
struct AnyFrameToColor : FrameToColor {
  HOST_DEVICE Rgb operator()(int x, int y, int frame) const { return color_at<Sample>(x, y, frame); }
};

/// For upright pictures as NVDEC leaves them.
template <class Sample>
__global__ void semi_planar_to_color(OPERATION FrameToColor op) {
  const int2 at = thread_position(kPatch);
  const int frame = static_cast<int>(blockIdx.z);
  const Size size = op.out.size;
  if (at.x >= size.width || at.y >= size.height) {
    return;
  }
  using Samples = Pack<Sample, kPatch.width>;
  const auto* samples = op.in.samples<Sample>(frame) + at.x;
  const auto chroma = load<Samples>(samples + (size.height + at.y / 2) * size.width);
  const Samples luma[] = {load<Samples>(samples + at.y * size.width),
                          load<Samples>(samples + (at.y + 1) * size.width)};
#pragma unroll
  for (int row = 0; row < kPatch.height; ++row) {
    PixelWords run{};
#pragma unroll
    for (int x = 0; x < kPatch.width; ++x) {
      run.set(x, op.matrix(small_to_float(luma[row].values[x]), small_to_float(chroma.values[x & 2]),
                           small_to_float(chroma.values[x | 1])));
    }
    *reinterpret_cast<PixelWords*>(op.out.row(at.y + row, frame) + at.x) = run;
  }
}

struct ChromaSums {
  int r = 0, g = 0, b = 0;

  __device__ void add(Rgb color) {
    r += color.r;
    g += color.g;
    b += color.b;
  }
};

/// For 8-bit 4:2:0 planes of a colour image.
__global__ void patches_to_yuv(OPERATION ImageToYuv op) {
  const int2 at = thread_position(kPatch);
  const int frame = static_cast<int>(blockIdx.z);
  if (at.x >= op.size.width || at.y >= op.size.height) {
    return;
  }
  const PixelWords runs[] = {load<PixelWords>(op.in_row(at.y, frame) + 3 * at.x),
                             load<PixelWords>(op.in_row(at.y + 1, frame) + 3 * at.x)};
  using Lumas = Pack<std::uint8_t, kPatch.width>;
  using Chromas = Pack<std::uint8_t, 2>;
  ChromaSums sums[2];
#pragma unroll
  for (int row = 0; row < kPatch.height; ++row) {
    Lumas luma;
#pragma unroll
    for (int x = 0; x < kPatch.width; ++x) {
      const Rgb color = runs[row].pixel(x);
      luma.values[x] = op.luma(color.r, color.g, color.b);
      sums[x / 2].add(color);
    }
    *op.y.at<Lumas>((at.y + row) * op.size.width + at.x)[frame] = luma;
  }
  Chromas u;
  Chromas v;
#pragma unroll
  for (int site = 0; site < 2; ++site) {
    u.values[site] = op.blue(sums[site].r, sums[site].g, sums[site].b);
    v.values[site] = op.red(sums[site].r, sums[site].g, sums[site].b);
  }
  const int site = at.y / 2 * (op.size.width / 2) + at.x / 2;
  *op.u.at<Chromas>(site)[frame] = u;
  *op.v.at<Chromas>(site)[frame] = v;
}

constexpr int kSitesPerThread = 2;

/// A thread makes chroma samples that lie below each other. In 4:4:4 the four pixels of each are the same
/// one.
template <class Sample, int kShift>
__global__ void sites_to_yuv(OPERATION ImageToYuv op) {
  const int2 first = thread_position({1 << kShift, kSitesPerThread << kShift});
  const int frame = static_cast<int>(blockIdx.z);
  if (first.x >= op.size.width) {
    return;
  }
  const auto place_of = [&](int site, int corner) {
    return int2{first.x + corner % 2 * kShift, first.y + (site << kShift) + corner / 2 * kShift};
  };
  const int channel_step = op.channels > 1 ? 1 : 0;
  Rgb colors[kSitesPerThread][4];
#pragma unroll
  for (int i = 0; i < 4 * kSitesPerThread; ++i) {
    const int2 at = place_of(i / 4, i % 4);
    const std::uint8_t* pixel = op.in_row(at.y, frame) + min(at.x, op.in_size.width - 1) * op.channels;
    colors[i / 4][i % 4] = {pixel[0], pixel[channel_step], pixel[2 * channel_step]};
  }
#pragma unroll
  for (int site = 0; site < kSitesPerThread; ++site) {
    const int top = place_of(site, 0).y;
    if (top >= op.size.height) {
      return;
    }
    ChromaSums sums;
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      const int2 at = place_of(site, corner);
      const Rgb color = colors[site][corner];
      op.y.at<Sample>(0)[frame][at.y * op.size.width + at.x] = op.luma(color.r, color.g, color.b);
      sums.add(color);
    }
    const int index = (top >> kShift) * (op.size.width >> kShift) + (first.x >> kShift);
    op.u.at<Sample>(0)[frame][index] = op.blue(sums.r, sums.g, sums.b);
    op.v.at<Sample>(0)[frame][index] = op.red(sums.r, sums.g, sums.b);
  }
}

}  // namespace

void run_on_gpu(const FrameToColor& op, int frames, cudaStream_t stream) {
  const PictureFormat& format = op.in.format;
  if (format.layout == PixelLayout::kSemiPlanar && format.chroma_shift_x == 1 && format.chroma_shift_y == 1 &&
      format.orientation == Orientation{} && is_made_of_patches(format.stored) && has_aligned_rows(op.out)) {
    const auto kernel =
        format.extra_bits > 0 ? semi_planar_to_color<std::uint16_t> : semi_planar_to_color<std::uint8_t>;
    launch_over(op.out.size, kPatch, frames, stream)(kernel, op);
  } else if (format.extra_bits > 0) {
    launch_over_plane(AnyFrameToColor<std::uint16_t>{op}, op.luma, frames, stream);
  } else {
    launch_over_plane(AnyFrameToColor<std::uint8_t>{op}, op.luma, frames, stream);
  }
}

void run_on_gpu(const ImageToYuv& op, int frames, cudaStream_t stream) {
  if (op.channels > 1 && op.shift == 1 && !op.is_deep && op.in_size.width % kPatch.width == 0) {
    launch_over(op.size, kPatch, frames, stream)(patches_to_yuv, op);
  } else {
    // Only lossless planes are 4:4:4, and those of an image have 8 bits.
    const auto halved = op.is_deep ? sites_to_yuv<std::uint16_t, 1> : sites_to_yuv<std::uint8_t, 1>;
    launch_over(op.size, {1 << op.shift, kSitesPerThread << op.shift}, frames, stream)(
        op.shift == 1 ? halved : sites_to_yuv<std::uint8_t, 0>, op);
  }
}

}  // namespace skysift::cuda
