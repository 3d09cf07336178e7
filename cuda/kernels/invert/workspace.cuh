#pragma once

#include "cuda/kernels/invert/tile.cuh"

namespace skysift::cuda::inversion {

inline constexpr int kChains = InvertScratch::kChainsPerTile;
inline constexpr int kWordBits = InvertScratch::kMarksPerWord;

/// A stray's link in a chain.
struct alignas(8) Stray {
  Source next;
  unsigned place_in_tile;
};

/// What the kernels hand on to each other, in the scratch.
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
    static_assert(sizeof(Window) == InvertScratch::kWindowBytes &&
                  sizeof(Stray) == InvertScratch::kStrayBytes);
    const InvertScratch layout(op.in.size, op.out.size);
    const Size chains{kChains, layout.tiles.width * layout.tiles.height};
    return {.tiles = layout.tiles,
            .marks = {op.scratch.at<unsigned>(layout.marks), layout.mark_words, layout.mark_words.width},
            .windows = op.scratch.at<Window>(layout.windows),
            .chains = {op.scratch.at<Source>(layout.chains), chains, chains.width},
            .strays = {op.scratch.at<Stray>(layout.strays), op.in.size, op.in.size.width},
            .has_strays = op.scratch.at<int>(layout.has_strays),
            .redo_count = op.scratch.at<int>(layout.redo_count),
            .redo_tiles = op.scratch.at<int>(layout.redo_tiles)};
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
