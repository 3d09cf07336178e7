#include "app/http/preview.h"

#include <algorithm>
#include <thread>

#include "pipeline/core/yuv_planes.h"
#include "pipeline/graph/renderings.h"
#include "pipeline/graph/viewable.h"
#include "pipeline/text/describe.h"

namespace skysift::http {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatience = 200ms;
constexpr auto kCheckInterval = 4ms;

/// Whether the stage gives such a plane, or makes an image of bytes of one, in the colours that the user
/// chose.
bool shows_field_or_deep_image(const Graph& graph, const Graph::Stage& stage) {
  const bool gives_bytes = stage.kind == kGrayImage || stage.kind == kColorImage;
  const bool converts = gives_bytes && !stage.inputs.empty();
  return needs_colorizing(converts ? graph.stages[stage.inputs.front().stage].kind : stage.kind);
}

/// The first of these that the graph has: the result that a video sink encodes; the image that features are
/// first found in, and those; the last field or deep image; the frame.
std::vector<std::size_t> stages_to_preview(const Graph& graph) {
  const std::vector<Graph::Stage>& stages = graph.stages;
  for (const Graph::Stage& stage : stages) {
    if (stage.kind == kYuvPlanes && !stage.inputs.empty()) {
      return {stage.inputs.front().stage};
    }
  }
  const Graph::Pass& last_pass = graph.passes.back();  // Stills may skip the first.
  for (const std::size_t index : last_pass.stages) {
    if (stages[index].kind == kFeatures) {
      return {stages[index].inputs.front().stage, index};
    }
  }
  for (std::size_t index = stages.size(); index-- > 0;) {
    if (shows_field_or_deep_image(graph, stages[index])) {
      return {index};
    }
  }
  // For the first pass that is stage 0, which has no inputs and makes an image or planes of the frame.
  return {last_pass.directed};
}

/// If no frame comes in time, the wish stands, and the next call gets that frame.
std::shared_ptr<const Snapshot> take_snapshot(SourceStats& source) {
  const std::shared_ptr<const Snapshot> earlier = source.snapshot();
  source.snapshot_wanted = true;
  const auto deadline = Monitor::Clock::now() + kPatience;
  while (source.state == SourceStats::State::kRunning && source.snapshot() == earlier &&
         Monitor::Clock::now() < deadline) {
    std::this_thread::sleep_for(kCheckInterval);
  }
  const std::shared_ptr<const Snapshot> latest = source.snapshot();
  if (latest) {
    source.set_snapshot(nullptr);  // It is at full size, and only the JPEG is worth keeping.
  }
  return latest ? latest : earlier;
}

}  // namespace

Preview::Preview(const Graph& graph, Monitor& monitor) : monitor_(monitor) {
  monitor.snapshot_stages = stages_to_preview(graph);
  shows_rendering_ = is_rendering(graph, monitor.snapshot_stages.front());
}

std::optional<std::string> Preview::picture(const std::string& source, int max_side) {
  const std::lock_guard lock(mutex_);
  std::erase_if(last_pictures_, [](const auto& entry) { return entry.first.expired(); });
  const std::vector<std::shared_ptr<SourceStats>> runs = monitor_.recent_sources();
  const auto run =
      std::ranges::find(runs, source, [](const auto& it) { return escape_invalid_utf8(it->name); });
  if (run == runs.end()) {
    return std::nullopt;
  }
  Shown& shown = last_pictures_[*run];
  if (const std::shared_ptr<const Snapshot> snapshot = take_snapshot(**run)) {
    shown.jpeg =
        painter_.paint(*snapshot, colors_of(snapshot->frame, shows_rendering_), max_side, shown.scale);
  }
  return shown.jpeg;
}

}  // namespace skysift::http
