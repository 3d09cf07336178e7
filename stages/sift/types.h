#pragma once

#include <cstdint>

#include "pipeline/core/view.h"
#include "stages/scale_space/gaussian.h"

namespace skysift::sift {

// The scale space: that of the `octaves` stage with sigma 1.6 and three intervals.
inline constexpr double kSigma = 1.6;
inline constexpr int kIntervals = 3;
inline constexpr int kLayers = kIntervals + 3;
inline constexpr int kMaxOctaves = 7;
inline constexpr int kMaxRadius = 16;
inline constexpr int kBorder = 4;  ///< No keypoint is sought this close to an octave's edge.

/// What an octave's layers are blurred from.
enum class Base {
  kGray,     ///< The input.
  kDoubled,  ///< The input at twice its resolution.
  kHalved,   ///< Every other pixel of the octave before, at twice its first scale.
};

struct Blurs {
  int radius[kLayers];
  float weights[kLayers][kMaxRadius + 1];
};

constexpr Blurs blurs_from(Base base) {
  constexpr double kInputBlur = 0.5;
  constexpr double kEpsilon = 0.01;
  const double input_blur = base == Base::kDoubled ? 2 * kInputBlur : kInputBlur;
  Blurs blurs{};
  for (int layer = 0; layer < kLayers; ++layer) {
    const double blur =
        blur_between(base == Base::kHalved ? kSigma : input_blur, layer_scale(kSigma, layer, kIntervals));
    blurs.radius[layer] = gaussian_radius(blur, kEpsilon);
    gaussian_weights(blur, blurs.radius[layer], blurs.weights[layer]);
  }
  return blurs;
}

/// Known at compile time, so that the blurs unroll, and their weights take no registers on the GPU.
template <Base kBase>
inline constexpr Blurs kBlurs = blurs_from(kBase);

/// Layers 0 to kIntervals - 1 are kept for patches to sample, as 16-bit multiples of 1 / kStoredOne.
inline constexpr float kStoredOne = 65280;

/// Where an octave lies in a frame's scratch memory.
struct Octave {
  Size size;
  int pitch;                  ///< Of the base and the layers, in elements; a multiple of 16.
  float pixel_size;           ///< In pixels of the input.
  std::uint32_t first_place;  ///< See Candidate::place.
  std::size_t base_offset;    ///< Floats. The first octave reads the input instead.
  std::size_t layers_offset;
};

/// A peak of the difference of Gaussians. Lengths are in its octave's pixels.
struct Candidate {
  float x, y, sigma;
  float response;
  float score;          ///< Set once all of the frame's candidates are known.
  std::uint32_t place;  ///< Numbers the sample that it was found at. It breaks ties between equal scores.
  std::uint16_t octave;
  std::uint16_t layer;  ///< The stored layer that its patches are sampled from.
};

/// A candidate has one or two dominant directions, and gives a keypoint for each.
struct Directions {
  int count;
  float angle[2];
};

struct Keypoint {
  int candidate;  ///< Index into the selected candidates.
  float angle;
};

/// Candidates compete with their neighbours in a grid of kRegions x kRegions over the picture.
inline constexpr int kRegions = 8;
inline constexpr int kScoreBins = 2048;

/// Counters for one frame. They start at zero, and are only ever added to, so their order does not matter.
struct Tally {
  unsigned long long regions[kRegions * kRegions];  ///< See region_vote.
  int candidates;                                   ///< Goes on counting when the list is full.
  int bin_counts[kScoreBins];                       ///< These three serve the GPU's counting sort.
  int bin_starts[kScoreBins];
  int bin_fills[kScoreBins];
};

/// An entry of the GPU's counting sort.
struct Ranked {
  std::uint64_t key;
  int candidate;
};

// Orientations and descriptors come from patches of 16 x 16 samples, with gradients between the samples.
inline constexpr int kPatchSide = 16;
inline constexpr int kGradientSide = kPatchSide - 1;
inline constexpr int kAngleBins = 36;
inline constexpr int kCellsPerSide = 4;
inline constexpr int kCells = kCellsPerSide * kCellsPerSide;
inline constexpr int kCellBins = 8;
inline constexpr int kCellStep = 3;               ///< Gradients from one cell to the next.
inline constexpr int kCellReach = 2 * kCellStep;  ///< Gradients that add to a cell, along one axis.
inline constexpr int kDescriptorBytes = kCells * kCellBins;

/// The windows along one axis of a patch. Both are separable.
struct PatchWeights {
  float orientation[kPatchSide];          ///< The last one is 0.
  float cell[kCellsPerSide][kCellReach];  ///< For the gradients from `cell * kCellStep` on.
};

}  // namespace skysift::sift
