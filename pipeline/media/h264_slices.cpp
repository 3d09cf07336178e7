#include "pipeline/media/h264_slices.h"

#include <algorithm>

#include "pipeline/media/unit_bits.h"

namespace skysift::h264 {
namespace {

constexpr int kPlainSlice = 1;
constexpr int kIdrSlice = 5;
constexpr int kSequenceSet = 7;
constexpr int kPictureSet = 8;
constexpr int kMostIds = 256;
constexpr int kMostCounterBits = 16;
constexpr int kLongestList = 32;

void skip_scaling_list(UnitBits& bits, int length) {
  for (int scale = 8; length > 0 && scale != 0; --length) {
    scale = (scale + bits.signed_number()) & 0xFF;
  }
}

/// The part that only the high profiles have.
void read_sample_format(UnitBits& bits, Sequence& sequence) {
  const int chroma_format = bits.number();
  const bool is_444 = chroma_format == 3;
  sequence.has_color_planes = is_444 && bits.flag();
  sequence.has_chroma = chroma_format > 0 && !sequence.has_color_planes;
  bits.skip_numbers(2);  // The depths.
  bits.skip(1);          // Lossless coding.
  const int scaling_lists = bits.flag() ? (is_444 ? 12 : 8) : 0;
  for (int list = 0; list < scaling_lists; ++list) {
    if (bits.flag()) {
      skip_scaling_list(bits, list < 6 ? 16 : 64);
    }
  }
}

/// Takes what follows the set's id.
Sequence read_sequence(UnitBits& bits, int profile) {
  constexpr std::array kBasicProfiles{66, 77, 88};
  Sequence sequence;
  if (std::ranges::count(kBasicProfiles, profile) == 0) {
    read_sample_format(bits, sequence);
  }
  sequence.frame_number_bits = bits.number() + 4;
  sequence.order_type = bits.number();
  if (sequence.order_type == 0) {
    sequence.order_bits = bits.number() + 4;
  } else if (sequence.order_type == 1) {
    sequence.has_order_deltas = !bits.flag();
    bits.skip_numbers(2);  // Offsets of the order, and then a cycle of them.
    bits.skip_numbers(bits.number());
  }
  sequence.most_references = bits.number();
  sequence.allows_gaps = bits.flag();
  bits.skip_numbers(2);  // The size.
  sequence.may_have_fields = !bits.flag();
  return sequence;
}

std::optional<int> read_picture_order(UnitBits& bits, const Sequence& sequence, bool has_bottom_order) {
  const int order = bits.bits(sequence.order_bits);
  bits.skip_numbers(sequence.has_order_deltas ? 1 : 0);
  bits.skip_numbers(has_bottom_order && (sequence.order_type == 0 || sequence.has_order_deltas) ? 1 : 0);
  return sequence.order_type == 0 ? std::optional(order) : std::nullopt;
}

/// Each frame is named by its distance from the last. False if the list makes no sense.
bool read_named_frames(UnitBits& bits, const Slice& slice, ReferenceList& list) {
  enum Command { kBack, kForward, kLongTerm, kEnd };
  if (list.length > kLongestList || !bits.flag()) {
    return list.length <= kLongestList;
  }
  int number = slice.frame_number;
  for (int entry = 0; entry <= list.length; ++entry) {
    const int command = bits.number();
    if (command >= kEnd) {
      return command == kEnd;
    }
    const int distance = bits.number() + 1;
    if (command == kLongTerm) {
      list.names_long_term_frame = true;
    } else {
      number =
          (command == kBack ? number - distance : number + distance) & (slice.sequence.frame_numbers() - 1);
      list.named.push_back(number);
    }
  }
  return false;
}

void skip_weights(UnitBits& bits, const Slice& slice) {
  const bool has_chroma = slice.sequence.has_chroma;
  bits.skip_numbers(has_chroma ? 2 : 1);  // Their denominators.
  for (const ReferenceList& list : slice.lists) {
    for (int entry = 0; entry < list.length; ++entry) {
      bits.skip_numbers(bits.flag() ? 2 : 0);
      bits.skip_numbers(has_chroma && bits.flag() ? 4 : 0);
    }
  }
}

/// Takes the commands that say which frames the decoder is to keep.
bool reads_restart_of_numbers(UnitBits& bits) {
  constexpr int kRestart = 5;
  constexpr std::array kArgumentsByCommand{0, 1, 1, 2, 1, 0, 1};
  for (int command = bits.flag() ? bits.number() : 0;
       command > 0 && command < std::ssize(kArgumentsByCommand); command = bits.number()) {
    if (command == kRestart) {
      return true;
    }
    bits.skip_numbers(kArgumentsByCommand.at(command));
  }
  return false;
}

}  // namespace

void SliceReader::remember(std::span<const std::uint8_t> parameter_set) {
  UnitBits bits(parameter_set);
  const int type = bits.bits(8) & 0x1F;
  const int profile = type == kSequenceSet ? bits.bits(24) >> 16 : 0;  // Its constraints and level follow.
  const int id = bits.number();
  if (type == kSequenceSet) {
    const Sequence sequence = read_sequence(bits, profile);
    if (!bits.has_failed() && id < kMostIds && sequence.most_references <= kLongestList &&
        std::max(sequence.frame_number_bits, sequence.order_bits) <= kMostCounterBits) {
      sequences_[id] = sequence;
    }
  } else if (type == kPictureSet) {
    Defaults defaults;
    defaults.sequence_id = bits.number();
    bits.skip(1);  // The entropy coder.
    defaults.has_bottom_order = bits.flag();
    const bool has_slice_groups = bits.number() > 0;  // Neither FFmpeg nor NVDEC decodes those.
    defaults.list_lengths = {bits.number() + 1, bits.number() + 1};
    defaults.has_weights = {false, bits.flag(), bits.bits(2) == 1};
    bits.skip_numbers(3);  // Quantisers,
    bits.skip(2);          // deblocking and intra prediction.
    defaults.has_redundant_count = bits.flag();
    if (has_slice_groups) {
      defaults_.erase(id);
    } else if (!bits.has_failed() && id < kMostIds) {
      defaults_[id] = defaults;
    }
  }
}

std::optional<Slice> SliceReader::read(std::span<const std::uint8_t> unit) const {
  constexpr std::array kListsByKind{1, 2, 0, 1, 0};  // P, B, I, SP and SI.
  UnitBits bits(unit);
  Slice slice;
  slice.is_reference = bits.bits(3) != 0;
  const int type = bits.bits(5);
  const bool is_idr = type == kIdrSlice;
  bits.skip_numbers(1);  // Its first block.
  slice.lists.resize(kListsByKind.at(bits.number() % kListsByKind.size()));
  const auto found = defaults_.find(bits.number());
  if ((type != kPlainSlice && !is_idr) || found == defaults_.end() ||
      !sequences_.contains(found->second.sequence_id)) {
    return std::nullopt;
  }
  const Defaults& defaults = found->second;
  slice.sequence = sequences_.at(defaults.sequence_id);
  slice.usual_list_length = std::min(defaults.list_lengths[0], slice.sequence.most_references);

  bits.skip(slice.sequence.has_color_planes ? 2 : 0);
  slice.frame_number = bits.bits(slice.sequence.frame_number_bits);
  slice.is_field = slice.sequence.may_have_fields && bits.flag();
  bits.skip(slice.is_field ? 1 : 0);  // Which of the two.
  bits.skip_numbers(is_idr ? 1 : 0);  // Its id.
  slice.order = read_picture_order(bits, slice.sequence, defaults.has_bottom_order && !slice.is_field);
  bits.skip_numbers(defaults.has_redundant_count ? 1 : 0);
  bits.skip(slice.lists.size() == 2 ? 1 : 0);  // The mode of direct prediction.

  const bool has_own_lengths = !slice.lists.empty() && bits.flag();
  for (std::size_t index = 0; index < slice.lists.size(); ++index) {
    slice.lists[index].length = has_own_lengths ? bits.number() + 1 : defaults.list_lengths.at(index);
  }
  for (ReferenceList& list : slice.lists) {
    if (!read_named_frames(bits, slice, list)) {
      return std::nullopt;
    }
  }
  if (slice.is_reference && !is_idr) {
    if (defaults.has_weights.at(slice.lists.size())) {
      skip_weights(bits, slice);
    }
    slice.restarts_numbers = reads_restart_of_numbers(bits);
  }
  return bits.has_failed() ? std::nullopt : std::optional(std::move(slice));
}

}  // namespace skysift::h264
