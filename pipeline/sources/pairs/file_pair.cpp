#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "pipeline/sources/pairs/matcher.h"
#include "pipeline/sources/pairs/side_reader.h"
#include "pipeline/sources/pairs/start_times.h"
#include "pipeline/sources/video/decoding_needs.h"
#include "pipeline/text/sparse_log.h"

namespace skysift {
namespace pairs {
namespace {

class FilePair {
 public:
  FilePair(const Input& input, const ReadContext& context, FrameReceiver& receiver)
      : input_(input), right_(*input.right), context_(context), receiver_(receiver) {}

  void read() {
    SparseLog log;
    for (const auto& [side, still] : right_.unmatched) {
      log.warn(fmt::format("{}: the {} side has no partner for it", still.string(), name_of(opposite(side))));
      receiver_.unmatched(side, std::nullopt);
    }
    readers_.left.emplace(input_, context_);
    open_right(input_.selection.start);
    if (!advance(Side::kLeft) || !advance(Side::kRight)) {
      return;
    }
    if (is_video()) {
      set_clocks();
    }
    while (take_step(matcher_.next())) {
    }
  }

 private:
  [[nodiscard]] bool is_video() const { return input_.stills.empty(); }

  void open_right(double start) {
    Input right{input_.name, right_.path, right_.stills, 0, "", input_.selection};
    right.selection.start = start;
    readers_.right.emplace(std::move(right), context_);
  }

  /// False at the side's end.
  bool advance(Side side) {
    std::optional<Frame> frame = readers_[side].value().next(receiver_);
    Matcher::Line& line = matcher_.line(side);
    line.has_ended = !frame;
    if (frame) {
      line.frames.push_back(std::move(*frame));
    }
    return !line.has_ended;
  }

  /// Stills need none: their lists are paired already, and a still's time is its place in its list.
  void set_clocks() {
    for (const Side side : kSides) {
      Matcher::Line& line = matcher_.line(side);
      const Provenance& video = *line.frames.front().info.provenance;
      line.origin = right_.pairing.by_order ? 0 : video.clock_offset;
      line.period = 1 / video.frame_rate;
    }
    Matcher::Line& right = matcher_.line(Side::kRight);
    right.origin += right_.pairing.offset.value_or(0);
    const double delay = right.origin - matcher_.line(Side::kLeft).origin;
    if (!right_.pairing.by_order && !right_.pairing.offset) {
      check_start_times(input_.path, right_.path, delay);
    }
    if (std::abs(delay) > right.period / 2) {
      spdlog::info("{}: the right side begins {:.3f} s {} the left", input_.name, std::abs(delay),
                   delay > 0 ? "after" : "before");
    }

    const double wanted = std::max(input_.selection.start - delay, 0.0);
    if (right.frames.front().info.time > wanted && wanted < input_.selection.start) {  // It skipped too far.
      right.frames.clear();
      open_right(wanted);
      advance(Side::kRight);
    }
  }

  /// False at the end.
  bool take_step(Matcher::Step step) {
    if (const auto* wait = std::get_if<Matcher::Wait>(&step)) {
      advance(wait->side);
    } else if (const auto* single = std::get_if<Matcher::Unmatched>(&step)) {
      receiver_.unmatched(single->side, single->time);
    } else if (auto* match = std::get_if<Matcher::Match>(&step)) {
      deliver(std::move(*match));
    } else {
      return false;
    }
    return true;
  }

  void deliver(Matcher::Match match) {
    const std::filesystem::path left = match.left.info.provenance->file;
    const std::filesystem::path right = match.right.info.provenance->file;
    Frame frame;
    try {
      frame = join(std::move(match), context_, *queue_);
    } catch (const Error& error) {
      const std::string cause = fmt::format("cannot be paired with {}: {}", right.string(), error.what());
      if (is_video()) {
        throw Error(cause);
      }
      receiver_.damaged(left, cause);
      return;
    }
    receiver_.receive(std::move(frame));
  }

  const Input& input_;
  const RightInput& right_;
  const ReadContext& context_;
  FrameReceiver& receiver_;
  const std::unique_ptr<Queue> queue_ = context_.store.device.make_queue();
  Matcher matcher_{is_video() ? right_.pairing.tolerance : 0};
  BySide<std::optional<SideReader>> readers_;
};

}  // namespace
}  // namespace pairs

void read_file_pair(const Input& input, const ReadContext& context, FrameReceiver& receiver) {
  // If each side asked for its own memory, one could wait for ever for what the other holds.
  std::optional<DecodeBudget::Admission> admission;
  if (input.stills.empty()) {
    const Demuxer left(input.path, [](const std::string& /*cause*/) {});
    admission.emplace(context.budget, 2 * (session_bytes(left.parameters()) + held_bytes(left, context)));
  }
  pairs::FilePair(input, context, receiver).read();
}

}  // namespace skysift
