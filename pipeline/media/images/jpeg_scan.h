#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/media/images/encode_image.h"

// The coded data of a baseline JPEG whose components all have the full resolution (ITU-T T.81).

namespace skysift::jpeg_scan {

inline constexpr int kSide = 8;
inline constexpr int kCoefficients = kSide * kSide;

/// A Huffman table as a file has it.
struct CodeList {
  std::span<const std::uint8_t> counts;  ///< Of the codes of each length, from 1 on.
  std::span<const std::uint8_t> symbols;
};

struct ComponentTables {
  std::span<const std::uint16_t> quantizers;  ///< Row by row, and each at most 255.
  CodeList dc;                                ///< Both have a code for every symbol.
  CodeList ac;
};

/// Whether this CPU has the vectors to beat libjpeg-turbo.
bool is_faster_than_libjpeg();

/// Appends just the bytes that libjpeg would. There are tables for each of the image's channels.
void append(const PixelRows& image, std::span<const ComponentTables> tables, std::vector<std::byte>& file);

}  // namespace skysift::jpeg_scan
