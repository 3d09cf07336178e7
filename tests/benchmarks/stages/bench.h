#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/stage_runner.h"

namespace skysift::testing {

using Bytes = std::vector<std::byte>;

/// The first frames of a video.
struct Clip {
  PictureFormat format;
  std::vector<Bytes> pictures;  ///< The luma as decoded.
  std::vector<Bytes> grays;

  /// Past the last frame they run backwards, so that neighbours are always alike.
  [[nodiscard]] const Bytes& gray(int frame) const;
  /// The first picture, repeated to fill so many bytes. For kernels whose time does not depend on the values.
  [[nodiscard]] Bytes filling(std::size_t bytes) const;
};

/// Reads nine frames, so that each frame of a usual batch has a next one.
Clip read_clip(const Backend& cpu, const std::string& path);

/// One stage with its inputs. It is made only if its benchmark runs.
struct Case {
  StageRunner runner;
  std::vector<Bytes> inputs;  ///< For the frames of the runner's batch. They repeat if they are too few.
  /// The least that the stage must read and write for a frame. By default, its inputs and its output.
  std::optional<std::size_t> moved_bytes = {};
};

/// Registers the benchmarks of one back end and one clip.
struct Bench {
  const Backend& backend;
  const Clip& clip;

  [[nodiscard]] Size size() const { return clip.format.displayed(); }
  [[nodiscard]] bool is_small() const { return size().area() <= Size{640, 480}.area(); }
  /// Eight frames; two above 4K; and for small frames as many as the engine would take.
  [[nodiscard]] int batch() const;

  /// The case is timed, and so is a copy that moves as many bytes.
  void add(const std::string& label, const std::function<Case()>& make) const;
  /// A stage with one input, whose values do not matter.
  void add_on_port(const std::string& label, const std::string& type, const Settings& settings,
                   const Port& input, std::optional<std::size_t> moved_bytes = {}) const;
  /// A stage that takes the clip's gray frames.
  void add_on_gray(const std::string& label, const std::string& type, const Settings& settings,
                   std::optional<int> frames = {}) const;
};

}  // namespace skysift::testing
