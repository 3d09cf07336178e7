#include <algorithm>
#include <cstring>

#include "stages/sift/orient.h"
#include "stages/sift/sift_cpu.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/sift/describe_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skysift::sift::HWY_NAMESPACE {
namespace {

#include "stages/sift/samples_cpu.inl"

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

using ColumnSums = float[kCellBins][kCellsPerSide][kPatchSide];

/// The `i`-th of the columns that reach each cell from `first` on, out of one bin's sums.
HWY_INLINE Floats columns_of_cells(const float (&sums)[kCellsPerSide][kPatchSide], int first, int i) {
  if constexpr (kLanes == kPatchSide) {
    const Ints cells = hn::Iota(IntTag(), 0);
    const Ints columns = (cells & hn::Set(IntTag(), kCellsPerSide - 1)) * hn::Set(IntTag(), kCellStep);
    const auto indices = hn::IndicesFromVec(FloatTag(), columns + hn::Set(IntTag(), i));
    Floats picked = hn::TableLookupLanes(load(sums[kCellsPerSide - 1]), indices);
    UNROLL
    for (int row = kCellsPerSide - 2; row >= 0; --row) {
      picked = hn::IfThenElse(hn::FirstN(FloatTag(), (row + 1) * kCellsPerSide),
                              hn::TableLookupLanes(load(sums[row]), indices), picked);
    }
    return picked;
  } else {
    float picked[kLanes];
    UNROLL
    for (int cell = first; cell < first + kLanes; ++cell) {
      picked[cell - first] = sums[cell / kCellsPerSide][cell % kCellsPerSide * kCellStep + i];
    }
    return load(picked);
  }
}

HWY_INLINE void add_columns(const PatchWeights& weights, const ColumnSums& sums, CellVectors& cells) {
  alignas(64) float weights_of_cells[kCellReach][kCells];
  UNROLL
  for (int i = 0; i < kCellReach; ++i) {
    UNROLL
    for (int cell = 0; cell < kCells; ++cell) {
      weights_of_cells[i][cell] = weights.cell[cell % kCellsPerSide][i];
    }
  }
  UNROLL
  for (int cell = 0; cell < kCells; cell += kLanes) {
    for (int bin = 0; bin < kCellBins; ++bin) {
      cells[cell / kLanes][bin] = cell_bin([&](int i) { return load(weights_of_cells[i] + cell); },
                                           [&](int i) { return columns_of_cells(sums[bin], cell, i); });
    }
  }
}

HWY_INLINE void bin_gradients(const PatchWeights& weights, const Samples& samples, CellVectors& cells) {
  alignas(64) ColumnSums column_sums;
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

  add_columns(weights, column_sums, cells);
}

}  // namespace

HWY_FLATTEN void describe_keypoint(const Sift& op, int frame, int index) {
  const Keypoint& keypoint = op.keypoints[frame][index];
  const Candidate& candidate = op.selected[frame][keypoint.candidate];
  Samples samples;
  samples.take_turned(op.layer(candidate.octave, candidate.layer), frame,
                      descriptor_patch(candidate, keypoint.angle));
  CellVectors cells;
  bin_gradients(op.patch_weights, samples, cells);

  float per_cell[kCells];
  for (int cell = 0; cell < kCells; cell += kLanes) {
    store(sum_of_squares(cells[cell / kLanes]), per_cell + cell);
  }
  const float squares = sum_over_cells(per_cell);
  for (int cell = 0; cell < kCells; cell += kLanes) {
    store(clip_bins(cells[cell / kLanes], squares), per_cell + cell);
  }
  const float sum = sum_over_cells(per_cell);

  // A cell's bytes make two words.
  std::int32_t words[2 * kCells];
  for (int cell = 0; cell < kCells; cell += kLanes) {
    Ints halves[2] = {hn::Zero(IntTag()), hn::Zero(IntTag())};
    UNROLL
    for (int bin = 0; bin < kCellBins; ++bin) {
      halves[bin / 4] |= hn::ShiftLeftSame(to_ints(root_sift(cells[cell / kLanes][bin], sum)), bin % 4 * 8);
    }
    hn::StoreInterleaved2(halves[0], halves[1], IntTag(), words + 2 * cell);
  }
  std::memcpy(op.descriptors[frame] + std::ptrdiff_t{index} * kDescriptorBytes, words, kDescriptorBytes);
}

}  // namespace skysift::sift::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skysift::sift {

HWY_EXPORT(describe_keypoint);

void describe_on_cpu(const Sift& op, int frame, int index) {
  HWY_DYNAMIC_DISPATCH(describe_keypoint)(op, frame, index);
}

}  // namespace skysift::sift
#endif
