#include "stages/stereo/stereo.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "pipeline/core/error.h"
#include "pipeline/graph/kinds.h"
#include "stages/stereo/job.h"

namespace skysift {
namespace stereo {
namespace {

Settings settings_of(const Options& options) {
  return {.disparities = options.integer("disparities"),
          .min_disparity = options.integer("min_disparity"),
          .paths = std::stoi(options.text("paths")),
          .p1 = options.integer("p1"),
          .p2 = options.integer("p2"),
          .uniqueness = static_cast<int>(std::lround(256 * options.number("uniqueness"))),
          .cross_check = options.flag("cross_check"),
          .speckle = options.integer("speckle"),
          .fill = options.integer("fill"),
          .check_views = options.flag("check_views")};
}

/// A plane's place in a frame's scratch memory.
template <class T>
struct Plane {
  Size size;
  int pitch;
  std::size_t offset;

  /// Its rows are aligned, and have margins. `widest` lets planes of several widths share a pitch.
  Plane(BlockLayout& layout, Size plane, int widest = 0)
      : size(plane),
        pitch(round_up(std::max(size.width, widest), Job::kMargin) + Job::kMargin),
        offset(layout.add((Size{pitch, size.height}.area() + Job::kMargin) * sizeof(T)) +
               Job::kMargin * sizeof(T)) {}

  [[nodiscard]] View<T> in(Strided<std::byte> memory) const { return {memory.at<T>(offset), size, pitch}; }
};

/// Where the planes of a Job lie.
class Scratch {
 public:
  Scratch(Size size, const Settings& settings, bool on_cpu)
      : settings_(settings),
        size_(size),
        depth_(on_cpu ? CpuSums::depth_for(settings.disparities) : GpuSums::depth_for(settings.disparities)),
        sums_bytes_(on_cpu ? CpuSums{size, depth_}.bytes() : GpuSums{size, depth_}.bytes()) {}

  [[nodiscard]] std::size_t bytes() const {
    return lasting_.size() + std::max({early_.size(), sums_bytes_, late_.size()});
  }

  [[nodiscard]] Job job(const Batch& batch) const {
    const auto pixels = [](const PortData& input) {
      return GrayPixels{input.image<std::byte>().read_only().pixels, input.port->kind() == kGray16Image};
    };
    const Strided<std::byte> lasting = batch.scratch;
    const Strided<std::byte> reused = lasting.at<std::byte>(lasting_.size());
    return {.left = pixels(batch.inputs[0]),
            .right = pixels(batch.inputs[1]),
            .out = batch.output.image<float>(),
            .settings = settings_,
            .depth = depth_,
            .ramp = lasting.at<Ramp>(ramp_),
            .agreement = lasting.at<Agreement>(agreement_),
            .left_codes = left_codes_.in(lasting),
            .right_codes = right_codes_.in(lasting),
            .penalties = {forward_penalties_.in(lasting), backward_penalties_.in(lasting)},
            .winners = winners_.in(lasting),
            .claims = claims_.in(lasting),
            .sums = reused.at<std::uint8_t>(0),
            .smooth_left = smooth_left_.in(reused),
            .smooth_right = smooth_right_.in(reused),
            .checked = checked_.in(reused),
            .filtered = filtered_.in(reused),
            .regions = reused.at<int>(regions_)};
  }

 private:
  [[nodiscard]] Size wider(int columns) const { return {size_.width + columns, size_.height}; }

  Settings settings_;
  Size size_;
  int depth_;
  std::size_t sums_bytes_;

  BlockLayout lasting_;
  std::size_t ramp_ = lasting_.add(sizeof(Ramp));
  std::size_t agreement_ = lasting_.add(sizeof(Agreement));
  Plane<std::uint32_t> right_codes_{lasting_, wider(depth_)};
  Plane<std::uint32_t> left_codes_{lasting_, size_, right_codes_.size.width};
  Plane<std::uint32_t> forward_penalties_{lasting_, size_, right_codes_.size.width};
  Plane<std::uint32_t> backward_penalties_{lasting_, size_, right_codes_.size.width};
  Plane<Level> winners_{lasting_, size_};
  Plane<std::uint32_t> claims_{lasting_, wider(depth_)};

  BlockLayout early_;
  Plane<std::uint16_t> smooth_left_{early_, wider(2 * kCodeReach)};
  Plane<std::uint16_t> smooth_right_{early_, wider(depth_ + 2 * kCodeReach)};

  BlockLayout late_;
  Plane<Level> checked_{late_, wider(2)};
  Plane<Level> filtered_{late_, size_};
  std::size_t regions_ = late_.add(2 * size_.area() * sizeof(int));
};

StagePlan plan_stereo(const PlanContext& context, const Kernels& kernels) {
  context.require_same_size(0, 1);
  const Size size = context.inputs[0].image_size();
  const Scratch scratch(size, settings_of(context.options), context.device.is_host());
  const auto enqueue = [&kernels, scratch](const Batch& batch, Queue& queue) {
    kernels.launch(Stereo{scratch.job(batch)}, batch.frames, queue);
  };
  return {Port::plane(kDisparity, "disparity", kFloat32, size), scratch.bytes(), enqueue};
}

void check_stereo(const Options& options) {
  if (options.integer("p1") > options.integer("p2")) {
    throw Error(fmt::format("p1 is {}, but must not exceed p2, which is {}", options.integer("p1"),
                            options.integer("p2")));
  }
}

std::optional<std::string> doubt_views(const PortData& output) {
  const std::span disparities(output.array<const float>(0)[0], output.port->image_size().area());
  if (!std::ranges::all_of(disparities, [](float value) { return std::isnan(value); })) {
    return std::nullopt;
  }
  return "found no match; are the views swapped, blank, not rectified, nearer than the search reaches, or "
         "two "
         "inputs without --pair?";
}

}  // namespace
}  // namespace stereo

StageType Stereo::describe(const Kernels& kernels) {
  const std::vector<Kind> view{kGrayImage, kGray16Image};
  const IntegerRange penalty{1, stereo::kMaxPenalty};
  return {
      .name = "stereo",
      .summary = "The left view's disparity, by semi-global matching of a rectified left and right view",
      .inputs = {view, view},
      .output = kDisparity,
      .arrays = "disparity float32 (H, W), NaN where there is no trusted match",
      .options =
          {
              {"disparities", IntegerRange{16, stereo::kMaxDisparities}, "128", "How many are searched"},
              {"min_disparity", IntegerRange{-4096, 4096}, "0", "The smallest that is searched"},
              {"paths", Choice{{"4", "8"}}, "8",
               "8 adds the diagonals, which help with noise and weak texture"},
              {"p1", penalty, "16", "The penalty for a step of one pixel in disparity; a cost is at most 24"},
              {"p2", penalty, "63", "The penalty for a larger step; it falls to p1 at edges in the picture"},
              {"uniqueness", NumberRange{0, 0.5}, "0.05", "By what share any other match must cost more"},
              {"cross_check", Flag{}, "true",
               "Drop matches that disagree with the best for their right pixel"},
              {"speckle", IntegerRange{0, 1'000'000}, "100", "Drop regions of at most so many pixels"},
              {"fill", IntegerRange{0, 256}, "8", "Fill gaps up to so wide from their farther side"},
              {"check_views", Flag{}, "true", "Drop all of a frame whose views are swapped or unrelated"},
          },
      .plan = [&kernels](const PlanContext& context) { return stereo::plan_stereo(context, kernels); },
      .check = stereo::check_stereo,
      .frame_as = kGrayImage,
      .doubt = stereo::doubt_views,
  };
}

}  // namespace skysift
