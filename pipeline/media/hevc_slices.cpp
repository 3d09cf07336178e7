#include "pipeline/media/hevc_slices.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "pipeline/media/unit_bits.h"

namespace skysift::hevc {
namespace {

constexpr int kLastPlainSlice = 9;
constexpr int kFirstKeySlice = 16;
constexpr int kLedIdrSlice = 19;
constexpr int kPlainIdrSlice = 20;
constexpr int kLastKeySlice = 21;
constexpr int kVideoSet = 32;
constexpr int kSequenceSet = 33;
constexpr int kPictureSet = 34;
constexpr int kMostIds = 64;
constexpr int kMostReferences = 16;
constexpr int kMostOrderBits = 16;

/// Nothing for a unit that decoders pass over: an invalid one, or one of another layer, such as a second
/// view.
std::optional<int> read_type(UnitBits& bits) {
  const bool is_forbidden = bits.flag();
  const int type = bits.bits(6);
  const int layer = bits.bits(6);
  const bool has_temporal_layer = bits.bits(3) != 0;
  const bool is_reserved =
      (type > kLastPlainSlice && type < kFirstKeySlice) || (type > kLastKeySlice && type < kVideoSet);
  return is_forbidden || is_reserved || layer > 0 || !has_temporal_layer ? std::nullopt : std::optional(type);
}

void skip_profiles(UnitBits& bits, int upper_layers) {
  constexpr int kProfileBits = 88;
  constexpr int kLevelBits = 8;
  bits.skip(kProfileBits + kLevelBits);
  int further = 0;
  for (int layer = 0; layer < upper_layers; ++layer) {
    further += bits.flag() ? kProfileBits : 0;
    further += bits.flag() ? kLevelBits : 0;
  }
  bits.skip(upper_layers > 0 ? 2 * (8 - upper_layers) + further : 0);
}

void skip_scaling_lists(UnitBits& bits) {
  for (const auto& [lists, values] :
       {std::pair(6, 16), std::pair(6, 64), std::pair(6, 65), std::pair(2, 65)}) {
    for (int list = 0; list < lists; ++list) {
      bits.skip_numbers(bits.flag() ? values : 1);
    }
  }
}

int read_distance(UnitBits& bits) {
  return std::min(bits.number(), 1 << kMostOrderBits) + 1;
}

/// It is made of an earlier set's pictures and of that set's own, all moved by one distance.
ReferenceSet read_predicted_set(UnitBits& bits, ReferenceSet model) {
  const int sign = bits.flag() ? -1 : 1;
  const int shift = sign * read_distance(bits);
  model.emplace_back();
  ReferenceSet set;
  for (const Reference& earlier : model) {
    const bool is_used = bits.flag();
    if ((is_used || bits.flag()) && earlier.distance + shift != 0) {
      set.push_back({earlier.distance + shift, is_used});
    }
  }
  std::ranges::sort(set, {},
                    [](Reference one) { return std::pair(one.distance > 0, std::abs(one.distance)); });
  return set;
}

ReferenceSet read_reference_set(UnitBits& bits, std::span<const ReferenceSet> earlier, bool is_in_slice) {
  if (!earlier.empty() && bits.flag()) {
    const std::size_t back = std::min<std::size_t>(is_in_slice ? bits.number() + 1 : 1, earlier.size());
    return read_predicted_set(bits, earlier[earlier.size() - back]);
  }
  const int before = std::min(bits.number(), kMostReferences);
  const int after = std::min(bits.number(), kMostReferences);
  ReferenceSet set;
  for (const auto& [count, sign] : {std::pair(before, -1), std::pair(after, 1)}) {
    for (int index = 0, distance = 0; index < count; ++index) {
      distance += sign * read_distance(bits);
      set.push_back({distance, bits.flag()});
    }
  }
  return set;
}

/// Nothing if the index is past the end.
template <class Choice>
std::optional<Choice> read_choice(UnitBits& bits, const std::vector<Choice>& choices) {
  const std::size_t index =
      choices.empty() ? 0 : bits.bits(static_cast<int>(std::bit_width(choices.size() - 1)));
  return index < choices.size() ? std::optional(choices[index]) : std::nullopt;
}

Reference read_long_term_reference(UnitBits& bits, const Sequence& sequence) {
  return {bits.bits(std::min(sequence.order_bits, kMostOrderBits)), bits.flag()};
}

/// False if the list makes no sense.
bool read_long_term_list(UnitBits& bits, const Sequence& sequence, Slice& slice) {
  if (!sequence.long_term_references) {
    return true;
  }
  const std::vector<Reference>& choices = *sequence.long_term_references;
  const int chosen = choices.empty() ? 0 : bits.number();
  const int count = chosen + bits.number();
  for (int entry = 0; entry < count; ++entry) {
    const std::optional<Reference> reference =
        entry < chosen ? read_choice(bits, choices) : read_long_term_reference(bits, sequence);
    if (!reference || entry == kMostReferences) {
      return false;
    }
    slice.references.push_back({reference->distance - slice.order, reference->is_used});
    bits.skip_numbers(bits.flag() ? 1 : 0);  // The high bits of its order.
  }
  return true;
}

/// Takes what follows the set's id.
Sequence read_sequence(UnitBits& bits, int upper_layers) {
  Sequence sequence;
  sequence.has_color_planes = bits.number() == 3 && bits.flag();
  bits.skip_numbers(2);                    // The size,
  bits.skip_numbers(bits.flag() ? 4 : 0);  // its margins,
  bits.skip_numbers(2);                    // and the depths.
  sequence.order_bits = bits.number() + 4;
  bits.skip_numbers(3 * (bits.flag() ? upper_layers + 1 : 1));  // Buffers and delays.
  bits.skip_numbers(6);                                         // The sizes of blocks.
  if (const bool has_scaling = bits.flag(); has_scaling && bits.flag()) {
    skip_scaling_lists(bits);
  }
  bits.skip(2);       // Two coding tools.
  if (bits.flag()) {  // Uncoded blocks have depths, sizes and a filter of their own.
    bits.skip(8);
    bits.skip_numbers(2);
    bits.skip(1);
  }
  for (int count = std::min(bits.number(), kMostIds); count > 0; --count) {
    sequence.reference_sets.push_back(
        read_reference_set(bits, sequence.reference_sets, /*is_in_slice=*/false));
  }
  if (bits.flag()) {
    std::vector<Reference>& choices =
        sequence.long_term_references.emplace(std::min(bits.number(), kMostIds));
    std::ranges::generate(choices, [&] { return read_long_term_reference(bits, sequence); });
  }
  return sequence;
}

}  // namespace

void SliceReader::remember(std::span<const std::uint8_t> parameter_set) {
  UnitBits bits(parameter_set);
  const std::optional<int> type = read_type(bits);
  if (type == kSequenceSet) {
    const int upper_layers = bits.bits(8) >> 1 & 7;
    skip_profiles(bits, upper_layers);
    const int id = bits.number();
    Sequence sequence = read_sequence(bits, upper_layers);
    if (!bits.has_failed() && id < kMostIds && sequence.order_bits <= kMostOrderBits) {
      sequences_[id] = std::move(sequence);
    }
  } else if (type == kPictureSet) {
    const int id = bits.number();
    Layout layout{bits.number()};
    bits.skip(1);  // Dependent slices.
    layout.has_output_flag = bits.flag();
    layout.extra_bits = bits.bits(3);
    if (!bits.has_failed() && id < kMostIds) {
      layouts_[id] = layout;
    }
  }
}

std::optional<Slice> SliceReader::read(std::span<const std::uint8_t> unit) const {
  UnitBits bits(unit);
  const std::optional<int> type = read_type(bits);
  const bool is_first = bits.flag();
  bits.skip(type >= kFirstKeySlice ? 1 : 0);  // Whether earlier pictures are still shown.
  const auto found = layouts_.find(bits.number());
  if (!type || !is_first || found == layouts_.end() || !sequences_.contains(found->second.sequence_id)) {
    return std::nullopt;
  }
  const Layout& layout = found->second;
  const Sequence& sequence = sequences_.at(layout.sequence_id);
  Slice slice{0, 1 << sequence.order_bits, {}};
  if (type == kLedIdrSlice || type == kPlainIdrSlice) {
    return slice;
  }

  bits.skip(layout.extra_bits);
  bits.skip_numbers(1);  // Its kind.
  bits.skip((layout.has_output_flag ? 1 : 0) + (sequence.has_color_planes ? 2 : 0));
  slice.order = bits.bits(sequence.order_bits);
  const std::vector<ReferenceSet>& sets = sequence.reference_sets;
  std::optional<ReferenceSet> short_term =
      bits.flag() ? read_choice(bits, sets) : read_reference_set(bits, sets, /*is_in_slice=*/true);
  if (!short_term) {
    return std::nullopt;
  }
  slice.references = std::move(*short_term);
  if (!read_long_term_list(bits, sequence, slice)) {
    return std::nullopt;
  }
  return bits.has_failed() ? std::nullopt : std::optional(std::move(slice));
}

}  // namespace skysift::hevc
