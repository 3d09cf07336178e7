#include "stages/retarget/retarget.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/graph/kinds.h"
#include "pipeline/text/wording.h"
#include "stages/common/device_table.h"
#include "stages/retarget/coherent/cells.h"
#include "stages/retarget/exact/layout.h"
#include "stages/retarget/mask.h"
#include "stages/retarget/target_size.h"

namespace skysift::retarget {
namespace {

bool is_exact(const Options& options) {
  return options.text("mode") == "exact";
}

bool gives_coordinates(const Options& options) {
  return options.text("output") == "coordinates";
}

Size transposed(Size size) {
  return {size.height, size.width};
}

/// One change of width.
struct Pass {
  Size in;
  int width = 0;
  Size map = {};  ///< Empty if the width stays.
  std::size_t map_offset = 0;
  std::size_t state_offset = 0;

  [[nodiscard]] bool is_needed() const { return width != in.width; }
  [[nodiscard]] Size out() const { return {width, in.height}; }
};

/// The two working images of a batch. Each step reads one and writes the other.
class Canvas {
 public:
  Canvas(Strided<Pixel> first, Strided<Pixel> second, Size size)
      : current_{first, size, size.width}, other_(second) {}

  [[nodiscard]] View<Pixel> current() const { return current_; }

  /// Makes the other image the current one, and returns it to be written.
  View<Pixel> next(Size size) {
    current_ = {std::exchange(other_, current_.pixels), size, size.width};
    return current_;
  }

 private:
  View<Pixel> current_;
  Strided<Pixel> other_;
};

class Retargeter {
 public:
  Retargeter(const PlanContext& context, const Kernels& kernels, Size target)
      : kernels_(kernels), is_exact_(is_exact(context.options)) {
    const Size in = context.inputs[0].image_size();
    across_ = plan_pass(in, target.width);
    down_ = plan_pass(transposed(across_.out()), target.height);
    for (std::size_t& offset : image_offsets_) {
      offset = scratch_.add(std::max({in.area(), across_.out().area(), target.area()}) * sizeof(Pixel));
    }
    work_offset_ = scratch_.add(work_bytes_);

    if (context.inputs.size() > 1) {
      check_mask_fits(in_quotes(context.input_names[1]), context.inputs[1].image_size(), in);
    }
    if (context.options.has("mask")) {
      const Mask mask = read_mask(context.options.text("mask"));
      check_mask_fits(context.options.text("mask"), mask.size, in);
      mask_.emplace(context.device, mask.pixels);
      mask_size_ = mask.size;
    }
  }

  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_.size(); }
  [[nodiscard]] std::size_t state_bytes() const { return state_.size(); }

  void operator()(const Batch& batch, Queue& queue) const {
    const auto launch = [&](const auto& op) { kernels_.launch(op, batch.frames, queue); };
    Canvas canvas(batch.scratch.at<Pixel>(image_offsets_[0]), batch.scratch.at<Pixel>(image_offsets_[1]),
                  across_.in);
    const auto transpose = [&] {
      const View<const Pixel> in = canvas.current().read_only();
      launch(Transpose{in, canvas.next(transposed(in.size))});
    };

    load(batch, canvas.current(), queue);
    if (across_.is_needed()) {
      run_pass(across_, batch, canvas, queue);
    }
    if (down_.is_needed()) {
      transpose();
      run_pass(down_, batch, canvas, queue);
      transpose();
    }

    const PortData& out = batch.output;
    if (out.port->kind() == kCoordinates) {
      launch(Origins{map_of(across_, batch), map_of(down_, batch), across_.in, out.image<Origins::Point>()});
    } else if (out.port->kind() == kColorImage) {
      launch(Convert<Pixel, Rgb>{canvas.current().read_only(), out.image<Rgb>()});
    } else {
      launch(Convert<Pixel, std::uint8_t>{canvas.current().read_only(), out.image<std::uint8_t>()});
    }
  }

 private:
  Pass plan_pass(Size in, int width) {
    constexpr int kWidestVector = 16;
    Pass pass{in, width};
    if (!pass.is_needed()) {
      return pass;
    }
    pass.map = {width + 1 + kWidestVector, is_exact_ ? in.height : Grid(in).rows};
    pass.map_offset = scratch_.add(pass.map.area() * sizeof(float));
    work_bytes_ = std::max(work_bytes_, is_exact_ ? ExactLayout(in, width).bytes : sizeof(Workspace));
    if (!is_exact_) {
      pass.state_offset = state_.add(sizeof(Memory));
    }
    return pass;
  }

  [[nodiscard]] SourceMap map_of(const Pass& pass, const Batch& batch) const {
    return {{batch.scratch.at<float>(pass.map_offset), pass.map, pass.map.width},
            static_cast<float>(pass.map.height) / static_cast<float>(pass.in.height),
            is_exact_};
  }

  void load(const Batch& batch, View<Pixel> image, Queue& queue) const {
    const auto launch = [&](const auto& op) { kernels_.launch(op, batch.frames, queue); };
    const PortData& in = batch.inputs[0];
    if (in.port->kind() == kColorImage) {
      launch(Convert<Rgb, Pixel>{in.image<const Rgb>(), image});
    } else {
      launch(Convert<std::uint8_t, Pixel>{in.image<const std::uint8_t>(), image});
    }
    if (batch.inputs.size() > 1) {
      launch(Protect{batch.inputs[1].image<const std::uint8_t>(), image});
    }
    if (mask_) {
      const Strided<const std::uint8_t> for_all_frames{reinterpret_cast<const std::byte*>(mask_->data()), 0};
      launch(Protect{{for_all_frames, mask_size_, mask_size_.width}, image});
    }
  }

  void run_pass(const Pass& pass, const Batch& batch, Canvas& canvas, Queue& queue) const {
    const View<const Pixel> in = canvas.current().read_only();
    const SourceMap map = map_of(pass, batch);
    if (is_exact_) {
      const ExactSeams seams{in, map, pass.width, batch.scratch.at<std::byte>(work_offset_)};
      kernels_.launch(seams, batch.frames, queue);
      kernels_.launch(Pick{in, map, canvas.next(pass.out())}, batch.frames, queue);
    } else {
      find_coherent_seams(pass, in, batch, queue);
      kernels_.launch(Resample{in, map, canvas.next(pass.out())}, batch.frames, queue);
    }
  }

  /// Links each frame to its source's frame before, and keeps what the last one of each source leaves.
  void find_coherent_seams(const Pass& pass, View<const Pixel> in, const Batch& batch, Queue& queue) const {
    CoherentSeams op{in, map_of(pass, batch), pass.width, batch.scratch.at<Workspace>(work_offset_), {}, {}};
    const auto state_of = [&](int frame) {
      return reinterpret_cast<Memory*>(batch.states[frame].memory + pass.state_offset);
    };
    bool has_successor[kMaxBatchFrames] = {};
    for (int frame = 0; frame < batch.frames; ++frame) {
      int earlier = frame - 1;
      while (earlier >= 0 && state_of(earlier) != state_of(frame)) {
        --earlier;
      }
      if (earlier >= 0) {
        has_successor[earlier] = true;
      }
      const bool is_fresh = batch.states[frame].is_fresh;
      op.leader[frame] = is_fresh || earlier < 0 ? frame : op.leader[earlier];
      if (!is_fresh) {
        op.before[frame] = earlier < 0 ? state_of(frame) : &op.work[earlier]->memory;
      }
    }
    kernels_.launch(op, batch.frames, queue);
    for (int frame = 0; frame < batch.frames; ++frame) {
      if (!has_successor[frame]) {
        queue.copy(state_of(frame), &op.work[frame]->memory, sizeof(Memory));
      }
    }
  }

  const Kernels& kernels_;
  bool is_exact_;
  Pass across_;
  Pass down_;  ///< On the transpose.
  BlockLayout scratch_;
  BlockLayout state_;
  std::size_t image_offsets_[2] = {};
  std::size_t work_offset_ = 0;
  std::size_t work_bytes_ = 0;
  std::optional<DeviceTable<std::uint8_t>> mask_;
  Size mask_size_;
};

constexpr const char* kExactTakesNoMask = "mode exact takes no mask; use coherent";

void check_retarget(const Options& options) {
  check_target(options);
  if (options.has("mask")) {
    if (is_exact(options)) {
      throw Error(kExactTakesNoMask);
    }
    read_mask(options.text("mask"));
  }
}

Kind output_kind(const Options& options, std::span<const Kind> inputs) {
  if (inputs.size() > 1 && is_exact(options)) {
    throw Error(kExactTakesNoMask);
  }
  return gives_coordinates(options) ? kCoordinates : inputs.front();
}

StagePlan plan_retarget(const PlanContext& context, const Kernels& kernels) {
  const Port& input = context.inputs[0];
  const Size in = input.image_size();
  const Size target = target_size(context.options, in);
  if (is_exact(context.options) && (target.width > in.width || target.height > in.height)) {
    throw Error(
        fmt::format("mode exact only removes seams, so it cannot make {}x{} of {}x{}; coherent enlarges",
                    target.width, target.height, in.width, in.height));
  }
  const Retargeter retargeter(context, kernels, target);
  return {.output = gives_coordinates(context.options)
                        ? Port::plane(kCoordinates, "coordinates", kFloat32, target, 2)
                        : Port::image(input.kind(), target),
          .scratch_bytes = retargeter.scratch_bytes(),
          .enqueue = retargeter,
          .state_bytes = retargeter.state_bytes()};
}

}  // namespace

StageType CoherentSeams::describe(const Kernels& kernels) {
  const IntegerRange side{1, kMaxPictureSide};
  return {
      .name = "retarget",
      .summary = "An image in another shape, by seams that spare its subjects",
      .inputs = {{kColorImage, kGrayImage}, {kGrayImage}},
      .output = std::nullopt,
      .arrays = "image uint8 (H, W) or (H, W, 3), or coordinates float32 (H, W, 2)",
      .options =
          {
              {"width", side, "", "If only the height is set, the width stays"},
              {"height", side, "", "If only the width is set, the height stays"},
              {"aspect", AnyText{}, "", "Width to height, as in 4:3 or 1.5. With no size given at all, 1:1"},
              {"mode", Choice{{"coherent", "exact"}}, "coherent",
               "coherent holds still on video; exact takes the cheapest seams of each frame, one by one"},
              {"mask", FileName{}, "", "A picture that is white where the image must keep its shape"},
              {"output", Choice{{"image", "coordinates"}}, "image",
               "coordinates gives each pixel's place in the input, for warp"},
          },
      .plan = [&kernels](const PlanContext& context) { return plan_retarget(context, kernels); },
      .check = check_retarget,
      .optional_inputs = 1,
      .output_for = output_kind,
  };
}

}  // namespace skysift::retarget
