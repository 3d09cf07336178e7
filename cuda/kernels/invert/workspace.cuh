#pragma once

#include "cuda/kernels/invert/tile.cuh"

namespace skysift::cuda::inversion {

inline constexpr int kChains = InvertField::kChainsPerTile;
inline constexpr int kWordBits = 32;

/// A stray's link in a chain.
struct alignas(8) Stray {
  Source next;
  unsigned place_in_tile;
};

/// What the kernels hand on to each other, in the scratch. InvertField::scratch_bytes has its size.
struct Workspace {
  Size tiles;
  View<unsigned> marks;     ///< A bit for each pixel of the input. A word covers a piece of a column.
  Strided<Window> windows;  ///< For each tile.
  View<Source> chains;      ///< A row for each tile, with the stray that begins each of its chains.
  View<Stray> strays;       ///< For each pixel of the input, and rubbish unless it is one.
  Strided<int> has_strays;  ///< For each tile.
  Strided<int> redo_count;
  Strided<int> redo_tiles;  ///< Those that have strays, in any order.

  static Workspace of(const InvertField& op) {
    const Size tiles{divide_up(op.out.size.width, kTileWidth), divide_up(op.out.size.height, kTileHeight)};
    const Size marks{op.in.size.width, divide_up(op.in.size.height, kWordBits)};
    const Size chains{kChains, tiles.width * tiles.height};
    BlockLayout layout;
    const auto take = [&]<class T>(std::size_t count, T /*like*/) {
      return op.scratch.at<T>(layout.add(count * sizeof(T)));
    };
    return {.tiles = tiles,
            .marks = {take(marks.area(), unsigned{}), marks, marks.width},
            .windows = take(tiles.area(), Window{}),
            .chains = {take(chains.area(), Source{}), chains, chains.width},
            .strays = {take(op.in.size.area(), Stray{}), op.in.size, op.in.size.width},
            .has_strays = take(tiles.area(), int{}),
            .redo_count = take(1, int{}),
            .redo_tiles = take(tiles.area(), int{})};
  }

  [[nodiscard]] HOST_DEVICE int tile_count() const { return tiles.width * tiles.height; }
  [[nodiscard]] HOST_DEVICE int mark_words() const { return marks.size.width * marks.size.height; }
  [[nodiscard]] __device__ int tile_at(unsigned x, unsigned y) const {
    return y / kTileHeight * tiles.width + x / kTileWidth;
  }
  [[nodiscard]] __device__ PixelPoint corner_of(int tile) const {
    return {tile % tiles.width * kTileWidth, tile / tiles.width * kTileHeight};
  }

  /// Marks the pixels of a column, from `top` down, that have a bit in `rows`.
  __device__ void mark(int frame, unsigned x, unsigned top, unsigned rows) const {
    unsigned* word = opaque(marks.pixels[frame]) + (top / kWordBits * marks.pitch + x);
    const std::uint64_t bits = std::uint64_t{rows} << (top % kWordBits);
    if (rows != 0) {
      atomicOr(word, static_cast<unsigned>(bits));
    }
    if (bits >> kWordBits != 0) {
      atomicOr(word + marks.pitch, static_cast<unsigned>(bits >> kWordBits));
    }
  }
};

}  // namespace skysift::cuda::inversion
