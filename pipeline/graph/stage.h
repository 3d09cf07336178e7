#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/core/array.h"
#include "pipeline/core/device.h"
#include "pipeline/core/kind.h"
#include "pipeline/core/picture.h"
#include "pipeline/core/view.h"
#include "pipeline/graph/options.h"

namespace skysift {

struct LookAhead;

inline constexpr int kMaxBatchFrames = 64;

/// A part of a picture, in shares of its width and height.
struct Window {
  double left = 0;
  double top = 0;
  double width = 1;
  double height = 1;

  /// A window of this window, in shares of the whole picture.
  [[nodiscard]] Window part(const Window& inner) const {
    return {left + inner.left * width, top + inner.top * height, inner.width * width, inner.height * height};
  }
};

/// The picture that an image is, or that another output's positions refer to.
struct Placement {
  Size size;
  Window window = {};  ///< What it shows of the frame.
};

/// One frame's worth of a stage's output, and how it lies in memory.
class Port {
 public:
  /// With `is_list`, the arrays' first dimension is a capacity, and the stage writes how much of it is used.
  /// That leaves out the first `whole_arrays`, which keep their shape.
  Port(Kind kind, std::vector<ArraySpec> arrays, bool is_list = false, std::size_t whole_arrays = 0);
  /// A gray or colour image of bytes.
  static Port image(Kind kind, Size size);
  /// One array of (H, W), or of (H, W, channels) if there are several. Throws Error if it is too large.
  static Port plane(Kind kind, std::string name, DType dtype, Size size, int channels = 1);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::vector<ArraySpec>& arrays() const { return arrays_; }
  [[nodiscard]] std::size_t offset(std::size_t array) const { return offsets_[array]; }
  /// Where a list's length lies, as an int. A negative length means that the stage ran out of room.
  [[nodiscard]] std::optional<std::size_t> length_offset() const { return length_offset_; }
  /// Whether that length is this array's first dimension.
  [[nodiscard]] bool is_list(std::size_t array) const { return length_offset_ && array >= whole_arrays_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] Size image_size() const;

  Placement placement;  ///< Planning derives it from the stage's first input.

 private:
  Kind kind_;
  std::vector<ArraySpec> arrays_;
  std::vector<std::size_t> offsets_;
  std::optional<std::size_t> length_offset_;
  std::size_t whole_arrays_;
  std::size_t bytes_ = 0;
};

/// A port's memory for a batch of frames.
struct PortData {
  const Port* port = nullptr;
  Strided<std::byte> memory;

  template <class T>
  [[nodiscard]] Strided<T> array(std::size_t index) const {
    return memory.at<T>(port->offset(index));
  }
  template <class T>
  [[nodiscard]] View<T> image() const {
    const Size size = port->image_size();
    return {array<T>(0), size, size.width};
  }
  [[nodiscard]] Strided<int> length() const { return memory.at<int>(port->length_offset().value()); }
};

/// What a stage keeps from one frame of a source to the next.
struct SourceState {
  /// Frames of one source share it, and must use it in their order.
  std::byte* memory = nullptr;
  /// It holds rubbish: this is a still, or the first frame of a video, of a connection or of a new size.
  bool is_fresh = false;
};

/// What a stage that looks ahead is told about a frame, such as a matrix by rows.
using Direction = std::array<double, 9>;

/// All that a stage reads and writes for one batch. Pointers are to the device's memory.
struct Batch {
  int frames = 0;
  std::span<const std::byte* const> pictures;  ///< The decoded frames.
  std::span<const PortData> inputs;
  PortData output;
  Strided<std::byte> scratch;                  ///< Holds rubbish on entry.
  std::span<const SourceState> states = {};    ///< For each frame, if the plan has `state_bytes`.
  std::span<const Direction> directions = {};  ///< For each frame, if the type has `look_ahead`.
};

/// What a stage knows when it is planned for frames of one format.
struct PlanContext {
  const Options& options;
  std::span<const Port> inputs;
  const PictureFormat& format;
  Device& device;                                 ///< For tables that the stage computes once.
  std::span<const std::string> input_names = {};  ///< Of the stages behind `inputs`, for errors.

  /// Throws Error, with both names and sizes, unless these two inputs are planes of one size.
  void require_same_size(std::size_t first, std::size_t second) const;
};

/// A stage, made ready for frames of one format.
struct StagePlan {
  Port output;
  std::size_t scratch_bytes = 0;  ///< For each frame.
  /// Writes all of the output. It allocates nothing, waits for nothing, and keeps only `Batch::states`.
  std::function<void(const Batch&, Queue&)> enqueue;
  Window window = {};           ///< What the output shows of the first input.
  std::size_t state_bytes = 0;  ///< For each source. It makes a source's frames run one after the other.
};

/// How a stage's output lies to its first input.
enum class Fidelity {
  kWarps,          ///< Pixels may move as under no camera.
  kKeepsGeometry,  ///< At most the window and the size change, and the placement tells how.
  kKeepsPixels,    ///< It is that very picture.
};

/// The one description of a type of stage.
struct StageType {
  std::string name;
  std::string summary;
  std::vector<std::vector<Kind>> inputs;  ///< For each input, the kinds that it takes.
  std::optional<Kind> output;             ///< If unset, the kind of the first input.
  std::string arrays;                     ///< The output's arrays, in words.
  std::vector<OptionSpec> options = {};
  Fidelity fidelity = Fidelity::kWarps;
  /// Throws Error, with the cause alone, if the stage cannot take inputs of this size.
  std::function<StagePlan(const PlanContext&)> plan;
  /// Throws Error, with the cause alone, if options contradict each other.
  std::function<void(const Options&)> check = {};
  /// What the name `frame` stands for as this stage's input: the luma, or the picture in colour.
  Kind frame_as = kColorImage;
  std::size_t optional_inputs = 0;  ///< So many of the last inputs may be left out.
  /// If set, it gives the output's kind from the options and the inputs' kinds, or throws Error with the
  /// cause alone. `output` is then the usual kind.
  std::function<Kind(const Options&, std::span<const Kind>)> output_for = {};
  /// Set if what the stage does with a frame depends on later ones.
  std::shared_ptr<const LookAhead> look_ahead = {};
  /// If set, it gets a source's outputs in the host's memory until it has no doubt. Its text, after the
  /// stage's name, is a warning at the first frame and an error at the end.
  std::function<std::optional<std::string>(const PortData&)> doubt = {};
};

struct StageCatalog {
  std::vector<StageType> types;
  /// Stages without inputs that turn a decoded frame into an image. Graphs know them as `frame`.
  StageType frame_luma;
  StageType frame_color;
};

}  // namespace skysift
