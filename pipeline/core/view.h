#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ __forceinline__
#else
#define HOST_DEVICE inline __attribute__((always_inline))
#endif

namespace skysift {

struct Size {
  int width = 0;
  int height = 0;

  [[nodiscard]] constexpr std::size_t area() const { return static_cast<std::size_t>(width) * height; }
  bool operator==(const Size&) const = default;
};

struct Rgb {
  std::uint8_t r, g, b;
};

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

/// One array for each frame of a batch, at a fixed distance in the device's memory. Owns nothing.
template <class T>
struct Strided {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;

  Byte* first = nullptr;
  std::size_t stride = 0;  ///< In bytes.

  HOST_DEVICE T* operator[](int frame) const { return reinterpret_cast<T*>(first + frame * stride); }

  /// The arrays of type U that begin `offset` bytes further on.
  template <class U>
  [[nodiscard]] HOST_DEVICE Strided<U> at(std::size_t offset) const {
    return {first + offset, stride};
  }
};

/// A batch of pictures of one size. Owns nothing.
template <class T>
struct View {
  Strided<T> pixels;
  Size size;
  int pitch = 0;  ///< Distance between rows, in elements.

  [[nodiscard]] HOST_DEVICE T* row(int y, int frame) const {
    return pixels[frame] + static_cast<std::ptrdiff_t>(y) * pitch;
  }
  [[nodiscard]] HOST_DEVICE View<const T> read_only() const {
    return {{pixels.first, pixels.stride}, size, pitch};
  }
};

/// Hands out aligned offsets in a block of memory that is allocated later.
class BlockLayout {
 public:
  static constexpr std::size_t kAlignment = 256;

  std::size_t add(std::size_t bytes) {
    const std::size_t offset = size_;
    size_ += round_up(bytes, kAlignment);
    return offset;
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::size_t size_ = 0;
};

}  // namespace skysift
