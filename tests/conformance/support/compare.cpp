#include "tests/conformance/support/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace skysift::conformance {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionSuccess;

std::string shape_of(const Image& image) {
  return fmt::format("{}x{}x{}", image.size.width, image.size.height, image.channels);
}

/// Fills a batch by going round the inputs from `first` on, and compares with what each gave alone.
void check_batch(StageRunner& runner, int frames, int first, const std::vector<Bytes>& inputs,
                 const std::vector<Output>& alone) {
  std::vector<Bytes> batch;
  for (int frame = 0; frame < frames; ++frame) {
    batch.push_back(inputs[(first + frame) % inputs.size()]);
  }
  const std::vector<Output> outputs = run_batch(runner, batch);
  for (int frame = 0; frame < frames; ++frame) {
    const std::size_t input = (first + frame) % inputs.size();
    EXPECT_TRUE(has_same_bytes(outputs[frame], alone[input]))
        << fmt::format("Input {} as frame {} of {}, against the same input alone", input, frame, frames);
  }
}

}  // namespace

AssertionResult is_near(const Image& actual, const Image& expected, double tolerance) {
  if (shape_of(actual) != shape_of(expected)) {
    return AssertionFailure() << fmt::format("the shape is {}, expected {}", shape_of(actual),
                                             shape_of(expected));
  }
  const auto is_close = [&](double a, double b) { return std::abs(a - b) <= tolerance; };
  const auto [found, wanted] = std::ranges::mismatch(actual.values, expected.values, is_close);
  if (found == actual.values.end()) {
    return AssertionSuccess();
  }
  const auto index = found - actual.values.begin();
  const auto pixel = index / actual.channels;
  return AssertionFailure() << fmt::format("pixel ({}, {}), channel {} of {} is {}, expected {} within {}",
                                           pixel % actual.size.width, pixel / actual.size.width,
                                           index % actual.channels, shape_of(actual), *found, *wanted,
                                           tolerance);
}

AssertionResult is_near(const reference::Octave& actual, const reference::Octave& expected,
                        double tolerance) {
  if (actual.size() != expected.size()) {
    return AssertionFailure() << fmt::format("there are {} layers, expected {}", actual.size(),
                                             expected.size());
  }
  for (std::size_t layer = 0; layer < actual.size(); ++layer) {
    if (AssertionResult result = is_near(actual[layer], expected[layer], tolerance); !result) {
      return result << " in layer " << layer;
    }
  }
  return AssertionSuccess();
}

AssertionResult is_equal(const Image& actual, const Image& expected) {
  return is_near(actual, expected, 0);
}

AssertionResult has_same_bytes(const Output& actual, const Output& expected) {
  if (actual.length != expected.length) {
    return AssertionFailure() << fmt::format("the length is {}, expected {}", actual.length.value_or(0),
                                             expected.length.value_or(0));
  }
  for (std::size_t index = 0; index < expected.arrays.size(); ++index) {
    const Bytes& bytes = actual.arrays.at(index);
    const auto difference = std::ranges::mismatch(bytes, expected.arrays[index]).in1;
    if (difference != bytes.end()) {
      const ArraySpec& spec = actual.port.arrays()[index];
      const std::size_t element = (difference - bytes.begin()) / spec.dtype.bytes;
      return AssertionFailure() << fmt::format("\"{}\" first differs at element {}", spec.name, element);
    }
  }
  return AssertionSuccess();
}

void expect_bytes_of_best_cpu(const Target& target, const Stage& stage, const std::vector<Bytes>& inputs,
                              const std::vector<Output>& outputs) {
  const Target best = best_cpu_target();
  if (target == best || !target.has_fma() || !best.has_fma()) {
    return;
  }
  const std::vector<Output> expected = run_batch(best, stage, inputs);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    EXPECT_TRUE(has_same_bytes(outputs[input], expected[input]))
        << fmt::format("Input {} of {}, against {}", input, stage.description, best.name());
  }
}

void expect_images(const Target& target, const std::string& type, const Settings& settings,
                   const std::vector<Image>& frames, const std::function<Image(const Image&)>& reference,
                   double tolerance) {
  const Stage stage = stage_of(type, settings, frames.front());
  const std::vector<Bytes> inputs = bytes_of(frames);
  const std::vector<Output> outputs = run_batch(target, stage, inputs);
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    EXPECT_TRUE(is_near(outputs[frame].image(), reference(frames[frame]), tolerance))
        << fmt::format("Frame {} of {}", frame, stage.description);
  }
  expect_bytes_of_best_cpu(target, stage, inputs, outputs);
}

void expect_same_bytes(const Target& target, const Stage& stage, const std::vector<Bytes>& inputs,
                       int largest_batch) {
  std::vector<Output> alone;
  for (const Bytes& input : inputs) {
    alone.push_back(run_batch(target, stage, {input}).front());
  }
  expect_bytes_of_best_cpu(target, stage, inputs, alone);

  SCOPED_TRACE(stage.description);
  const int count = static_cast<int>(inputs.size());
  StageRunner reused = stage.plan(use_backend(target), count);
  for (int first = 0; first < count; ++first) {
    check_batch(reused, count, first, inputs, alone);
  }
  if (largest_batch > count) {
    StageRunner large = stage.plan(use_backend(target), largest_batch);
    check_batch(large, largest_batch, 0, inputs, alone);
  }
}

}  // namespace skysift::conformance
