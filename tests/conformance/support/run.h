#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/conformance/reference/scale_space.h"
#include "tests/conformance/support/backends.h"
#include "tests/support/stage_runner.h"

namespace skysift::conformance {

using reference::Image;
using testing::Settings;
using testing::StageRunner;

using Bytes = std::vector<std::byte>;

/// A stage with its options and its input's format, on no back end yet.
struct Stage {
  std::string description;  ///< For the messages of failed tests.
  std::function<StageRunner(const Backend&, int frames)> plan;
};

Stage stage_of(const std::string& type, const Settings& settings, const Port& input);
/// For inputs of the size and kind of `like`.
Stage stage_of(const std::string& type, const Settings& settings, const Image& like);
/// The stage that makes an image of `kind` from decoded pictures.
Stage frame_stage(Kind kind, const PictureFormat& format);

/// What a stage made of one frame.
struct Output {
  Port port;
  std::optional<int> length;  ///< Of a list.
  std::vector<Bytes> arrays;  ///< Without padding, and cut to a list's length.

  template <class T>
  [[nodiscard]] std::vector<T> array(std::size_t index) const {
    std::vector<T> values(arrays.at(index).size() / sizeof(T));
    if (!values.empty()) {
      std::memcpy(values.data(), arrays[index].data(), arrays[index].size());
    }
    return values;
  }

  [[nodiscard]] Image image() const;
  /// An array of unsigned samples, with one channel.
  [[nodiscard]] Image plane(int index) const;
  [[nodiscard]] reference::ScaleSpace octaves() const;
  /// As the input of another stage.
  [[nodiscard]] Bytes laid_out() const;
};

Bytes bytes_of(const Image& image);
std::vector<Bytes> bytes_of(const std::vector<Image>& images);

/// Runs a full batch. The test fails if the stage writes to padding or to guard bytes, or runs out of room.
std::vector<Output> run_batch(StageRunner& runner, const std::vector<Bytes>& inputs);
std::vector<Output> run_batch(const Target& target, const Stage& stage, const std::vector<Bytes>& inputs);

/// The same for one image.
Output run_stage(const Target& target, const std::string& type, const Settings& settings, const Image& input);

/// The message with which the stage is refused, or "accepted".
std::string refusal_of(const Target& target, const Stage& stage);
std::string refusal_of(const Target& target, const std::string& type, const Settings& settings, Size gray);

}  // namespace skysift::conformance
