#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/conformance/support/run.h"

namespace skysift::conformance {

using ::testing::AssertionResult;

/// How far a value moves when it is computed in float, and then rounded to a whole level.
inline constexpr double kRounding = 0.502;

/// Whether the shapes agree, and no value is further off than `tolerance`. A failure names the first pixel.
AssertionResult is_near(const Image& actual, const Image& expected, double tolerance);
AssertionResult is_near(const reference::Octave& actual, const reference::Octave& expected, double tolerance);
AssertionResult is_equal(const Image& actual, const Image& expected);

AssertionResult has_same_bytes(const Output& actual, const Output& expected);

/// If `target` must agree with the CPU's best target bit for bit, checks `outputs` against that one's.
void expect_bytes_of_best_cpu(const Target& target, const Stage& stage, const std::vector<Bytes>& inputs,
                              const std::vector<Output>& outputs);

/// Runs the frames as one batch, and checks each against `reference` and against the CPU's best target.
void expect_images(const Target& target, const std::string& type, const Settings& settings,
                   const std::vector<Image>& frames, const std::function<Image(const Image&)>& reference,
                   double tolerance = 0);

/// Checks that each input gives the same bytes alone, at each place in a batch, in batches up to
/// `largest_batch`, in memory that other frames have used, and on the CPU's best target.
void expect_same_bytes(const Target& target, const Stage& stage, const std::vector<Bytes>& inputs,
                       int largest_batch = kMaxBatchFrames);

}  // namespace skysift::conformance
