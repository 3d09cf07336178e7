#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "pipeline/core/picture.h"
#include "pipeline/sources/jpeg/huffman.h"
#include "pipeline/sources/jpeg/segments.h"

// The kind of JPEG that cameras write: gray or YCbCr of 8 bits, Huffman-coded in one scan. Its data are a
// sequence of *units* (T.81's MCUs), each with a few blocks of every component.

namespace skysift::jpeg {

inline constexpr int kMostComponents = 3;
inline constexpr int kMostBlocksInUnit = 10;

struct Component {
  Size blocks;          ///< In a unit.
  int first_block = 0;  ///< Its place in a unit.
  Size plane;
  std::size_t plane_offset = 0;                        ///< In the picture's bytes.
  std::array<std::uint16_t, kBlockArea> quantizers{};  ///< In the order of the data.
};

/// Plain data, which may be copied to a GPU.
struct Layout {
  Size units;
  int units_in_interval = 0;  ///< The coding starts afresh after so many.
  int blocks_in_unit = 0;
  int coded_components = 0;
  int kept_components = 0;
  std::array<Component, kMostComponents> components;

  [[nodiscard]] HOST_DEVICE int unit_count() const { return units.width * units.height; }
  [[nodiscard]] int interval_count() const { return divide_up(unit_count(), units_in_interval); }
};

/// By component and TableClass.
using HuffmanTables = std::array<std::array<HuffmanTable, 2>, kMostComponents>;

struct Baseline {
  PictureFormat format;
  Layout layout;
  HuffmanTables tables{};
  Bytes coded;  ///< From the first coded byte to the end of the file.
};

/// Null for any other kind of JPEG, and for faulty headers. The result points into `file`.
std::unique_ptr<Baseline> read_baseline(Bytes file, bool keep_color);

}  // namespace skysift::jpeg
