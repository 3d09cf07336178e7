#pragma once

#include <cstddef>

#include "pipeline/core/view.h"

namespace skysift {

/// Where the parts of an inversion's scratch memory lie, in bytes. They are the GPU's, whose `Workspace`
/// explains them. The CPU needs no more than `strays` takes.
struct InvertScratch {
  /// The GPU settles the output in such tiles, and gives each so many lists of vectors that come late.
  static constexpr Size kTile{128, 64};
  static constexpr int kChainsPerTile = 512;
  static constexpr int kMarksPerWord = 32;
  static constexpr std::size_t kWordBytes = 4;
  static constexpr std::size_t kWindowBytes = 16;
  static constexpr std::size_t kStrayBytes = 8;

  Size tiles;
  Size mark_words;
  std::size_t marks, windows, chains, strays, has_strays, redo_count, redo_tiles;
  std::size_t bytes;

  InvertScratch(Size in, Size out)
      : tiles{divide_up(out.width, kTile.width), divide_up(out.height, kTile.height)},
        mark_words{in.width, divide_up(in.height, kMarksPerWord)} {
    BlockLayout layout;
    marks = layout.add(mark_words.area() * kWordBytes);
    windows = layout.add(tiles.area() * kWindowBytes);
    chains = layout.add(tiles.area() * kChainsPerTile * kWordBytes);
    strays = layout.add(in.area() * kStrayBytes);
    has_strays = layout.add(tiles.area() * kWordBytes);
    redo_count = layout.add(kWordBytes);
    redo_tiles = layout.add(tiles.area() * kWordBytes);
    bytes = layout.size();
  }
};

}  // namespace skysift
