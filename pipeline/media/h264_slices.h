#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

// The part of H.264's syntax that tells which frames a slice is built on: see section 7.3 of the standard.

namespace skysift::h264 {

/// From a sequence parameter set.
struct Sequence {
  int frame_number_bits = 0;
  int most_references = 0;
  bool allows_gaps = false;  ///< Frames may have been taken out on purpose, as a temporal layer is.
  bool may_have_fields = false;
  bool has_color_planes = false;
  bool has_chroma = true;  ///< In the same slices as the luma.
  int order_type = 0;
  int order_bits = 0;
  bool has_order_deltas = false;

  [[nodiscard]] int frame_numbers() const { return 1 << frame_number_bits; }
  [[nodiscard]] bool is_shown_as_decoded() const { return order_type == 2; }
};

struct ReferenceList {
  int length = 0;
  /// The numbers of the frames that the slice puts first. The rest of the list is in the default order.
  std::vector<int> named;
  bool names_long_term_frame = false;
};

struct Slice {
  Sequence sequence;
  int frame_number = 0;
  std::optional<int> order;  ///< The low bits of its place in the order of display, if it gives them.
  bool is_reference = false;
  bool restarts_numbers = false;  ///< Like an IDR picture, it becomes the only reference, with the number 0.
  bool is_field = false;          ///< Its lists then count fields, and `named` means nothing.
  int usual_list_length = 0;      ///< That of the P slices that share its parameter sets.
  std::vector<ReferenceList> lists;  ///< None for an I slice, one for P, and two for B.
};

/// Reads the headers of slices. Units come without their start codes.
class SliceReader {
 public:
  /// A damaged set replaces none, as in decoders.
  void remember(std::span<const std::uint8_t> parameter_set);
  /// Nothing if the unit is no slice, is damaged, or lacks its parameter sets.
  [[nodiscard]] std::optional<Slice> read(std::span<const std::uint8_t> unit) const;

 private:
  /// From a picture parameter set.
  struct Defaults {
    int sequence_id = 0;
    bool has_bottom_order = false;
    bool has_redundant_count = false;
    std::array<int, 2> list_lengths{};
    std::array<bool, 3> has_weights{};  ///< By the number of a slice's lists.
  };

  std::map<int, Sequence> sequences_;  ///< Both by their ids.
  std::map<int, Defaults> defaults_;
};

}  // namespace skysift::h264
