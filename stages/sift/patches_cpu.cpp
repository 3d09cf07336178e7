#include "stages/sift/orient.h"
#include "stages/sift/sift_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/sift/patches_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::sift::HWY_NAMESPACE {
namespace {

#include "stages/cpu/vectors.inl"
#include "stages/sift/patch.inl"

/// A patch's samples. The gradients of the last column are meaningless, and get no weight.
class Samples {
 public:
  Samples(const Sift& op, int frame, const Candidate& candidate, const Patch& patch) {
    const View<std::uint16_t> layer = op.layer(candidate.octave, candidate.layer);
    // One 32-bit read brings a pixel and its right neighbour. Offsets count from the patch's first row.
    const int top = clamp_to(static_cast<int>(patch.y) - kMaxReach, 0, layer.size.height - 1);
    const auto* upper = reinterpret_cast<const std::int32_t*>(layer.row(top, frame));
    const auto* lower = reinterpret_cast<const std::int32_t*>(layer.row(top + 1, frame));
    const auto fetch = [&](Floats x, Floats y) {
      const Floats index =
          hn::MulAdd(y - splat(static_cast<float>(top)), splat(static_cast<float>(layer.pitch)), x);
      const Ints offset = hn::ShiftLeft<1>(to_ints(index));
      const Ints above = hn::GatherOffset(IntTag(), upper, offset);
      const Ints below = hn::GatherOffset(IntTag(), lower, offset);
      return Quad<Floats>{low_half(above), low_half(hn::ShiftRight<16>(above)), low_half(below),
                          low_half(hn::ShiftRight<16>(below))};
    };
    for (int row = 0; row < kPatchSide; ++row) {
      for (int column = 0; column < kPatchSide; column += kLanes) {
        const Floats columns = to_floats(hn::Iota(IntTag(), column));
        store(sample_patch(patch, layer.size, columns, row, fetch), &values_[row * kPatchSide + column]);
      }
    }
    values_[kSamples] = 0;
  }

  [[nodiscard]] Gradient<Floats> gradients(int row, int column) const {
    const float* at = &values_[row * kPatchSide + column];
    return gradient_of(
        Quad<Floats>{load(at), load(at + 1), load(at + kPatchSide), load(at + kPatchSide + 1)});
  }

 private:
  /// No sample is this many pixels from its patch's centre, so indices are small enough to be exact as
  /// floats.
  static constexpr int kMaxReach = 64;
  static constexpr int kSamples = kPatchSide * kPatchSide;

  static Floats low_half(Ints pair) { return to_floats(hn::And(pair, hn::Set(IntTag(), 0xFFFF))); }

  alignas(64) float values_[kSamples + 1];
};

/// Adds by halves, in the order of the GPU's shuffles.
float sum_over_cells(float (&values)[kCells]) {
  for (int half = kCells / 2; half > 0; half /= 2) {
    for (int cell = 0; cell < half; ++cell) {
      values[cell] += values[cell + half];
    }
  }
  return values[0];
}

/// The bins of all cells, with a cell in each lane.
using CellVectors = Floats[kCells / kLanes][kCellBins];

void bin_gradients(const PatchWeights& weights, const Samples& samples, CellVectors& cells) {
  alignas(64) float column_sums[kCellBins][kCellsPerSide][kPatchSide];
  for (int column = 0; column < kPatchSide; column += kLanes) {
    Floats sums[kCellsPerSide][kCellBins];
    for (auto& cell_row : sums) {
      for (Floats& sum : cell_row) {
        sum = splat(0);
      }
    }
    UNROLL
    for (int row = 0; row < kGradientSide; ++row) {
      add_to_cell_rows(weights, row, samples.gradients(row, column), sums);
    }
    for (int cell_row = 0; cell_row < kCellsPerSide; ++cell_row) {
      for (int bin = 0; bin < kCellBins; ++bin) {
        store(sums[cell_row][bin], &column_sums[bin][cell_row][column]);
      }
    }
  }

  for (int bin = 0; bin < kCellBins; ++bin) {
    float totals[kCells];
    UNROLL
    for (int cell = 0; cell < kCells; ++cell) {
      const int column = cell % kCellsPerSide;
      const float* sums = &column_sums[bin][cell / kCellsPerSide][std::ptrdiff_t{column} * kCellStep];
      totals[cell] = cell_bin([&](int i) { return weights.cell[column][i]; }, [&](int i) { return sums[i]; });
    }
    for (int cell = 0; cell < kCells; cell += kLanes) {
      cells[cell / kLanes][bin] = load(totals + cell);
    }
  }
}

}  // namespace

void orient_candidate(const Sift& op, int frame, int index) {
  const Candidate& candidate = op.selected[frame][index];
  const Samples samples(op, frame, candidate, orientation_patch(candidate));
  const float* weights = op.patch_weights.orientation;

  constexpr int kGradients = kGradientSide * kPatchSide;
  alignas(64) std::int32_t bins[kGradients];
  alignas(64) std::int32_t lower[kGradients];
  alignas(64) std::int32_t upper[kGradients];
  for (int i = 0; i < kGradients; i += kLanes) {
    const int row = i / kPatchSide;
    const int column = i % kPatchSide;
    const Vote<Floats> vote =
        orientation_vote(samples.gradients(row, column), load(weights + column), weights[row]);
    hn::Store(to_ints(vote.bin), IntTag(), bins + i);
    hn::Store(to_ints(vote.lower), IntTag(), lower + i);
    hn::Store(to_ints(vote.upper), IntTag(), upper + i);
  }

  int votes[kVoteBins] = {};
  for (int i = 0; i < kGradients; ++i) {
    votes[bins[i]] += lower[i];
    votes[bins[i] + 1] += upper[i];
  }
  float heights[kAngleBins];
  for (int bin = 0; bin < kAngleBins; ++bin) {
    heights[bin] = smoothed_votes(votes, bin);
  }
  op.directions[frame][index] = dominant_directions(heights);
}

void describe_keypoint(const Sift& op, int frame, int index) {
  const Keypoint& keypoint = op.keypoints[frame][index];
  const Candidate& candidate = op.selected[frame][keypoint.candidate];
  CellVectors cells;
  bin_gradients(op.patch_weights, Samples(op, frame, candidate, descriptor_patch(candidate, keypoint.angle)),
                cells);

  float per_cell[kCells];
  for (int cell = 0; cell < kCells; cell += kLanes) {
    store(sum_of_squares(cells[cell / kLanes]), per_cell + cell);
  }
  const float squares = sum_over_cells(per_cell);
  for (int cell = 0; cell < kCells; cell += kLanes) {
    store(clip_bins(cells[cell / kLanes], squares), per_cell + cell);
  }
  const float sum = sum_over_cells(per_cell);

  std::uint8_t* descriptor = op.descriptors[frame] + std::ptrdiff_t{index} * kDescriptorBytes;
  for (int bin = 0; bin < kCellBins; ++bin) {
    std::int32_t bytes[kCells];
    for (int cell = 0; cell < kCells; cell += kLanes) {
      hn::StoreU(to_ints(root_sift(cells[cell / kLanes][bin], sum)), IntTag(), bytes + cell);
    }
    for (int cell = 0; cell < kCells; ++cell) {
      descriptor[cell * kCellBins + bin] = static_cast<std::uint8_t>(bytes[cell]);
    }
  }
}

}  // namespace skysift::sift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::sift {

HWY_EXPORT(orient_candidate);
HWY_EXPORT(describe_keypoint);

void orient_on_cpu(const Sift& op, int frame, int index) {
  HWY_DYNAMIC_DISPATCH(orient_candidate)(op, frame, index);
}

void describe_on_cpu(const Sift& op, int frame, int index) {
  HWY_DYNAMIC_DISPATCH(describe_keypoint)(op, frame, index);
}

}  // namespace skysift::sift
#endif
