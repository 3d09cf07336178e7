#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

// The part of HEVC's syntax that tells which pictures one is built on: see section 7.3 of the standard.

namespace skysift::hevc {

/// An earlier picture that the decoder is to keep.
struct Reference {
  int distance = 0;      ///< In the order of display.
  bool is_used = false;  ///< Otherwise only later pictures may be built on it.
};

/// Those that are shown earlier come first. Each half begins with the nearest.
using ReferenceSet = std::vector<Reference>;

/// From a sequence parameter set.
struct Sequence {
  bool has_color_planes = false;
  int order_bits = 0;
  std::vector<ReferenceSet> reference_sets;
  /// Set if slices can list long-term references. Those that they can name are given as from the order 0.
  std::optional<std::vector<Reference>> long_term_references;
};

struct Slice {
  int order = 0;                      ///< Its place in the order of display, modulo `orders`.
  int orders = 0;                     ///< A power of two.
  std::vector<Reference> references;  ///< Long-term ones too.
};

/// Reads the header of each picture's first slice. Units come without their start codes.
class SliceReader {
 public:
  /// A damaged set replaces none, as in decoders.
  void remember(std::span<const std::uint8_t> parameter_set);
  /// Nothing if the slice is not the first, is damaged, or lacks its parameter sets.
  [[nodiscard]] std::optional<Slice> read(std::span<const std::uint8_t> unit) const;

 private:
  /// From a picture parameter set.
  struct Layout {
    int sequence_id = 0;
    bool has_output_flag = false;
    int extra_bits = 0;
  };

  std::map<int, Sequence> sequences_;  ///< Both by their ids.
  std::map<int, Layout> layouts_;
};

}  // namespace skysift::hevc
