#include "app/http/painter.h"

#include <algorithm>

#include "pipeline/sinks/images/encode_image.h"
#include "stages/catalog.h"
#include "stages/common/image_bytes.h"
#include "stages/sift/sift.h"

namespace skysift::http {
namespace {

constexpr int kJpegQuality = 80;
constexpr int kSidePerKeypoint = 4;  ///< More keypoints would hide a small picture.

}  // namespace

std::vector<std::size_t> stages_to_preview(const Graph& graph) {
  const auto sift = std::ranges::find(graph.stages, kFeatures, &Graph::Stage::kind);
  if (sift == graph.stages.end()) {
    return {0};  // A stage without inputs comes first, and those turn the frame into an image.
  }
  return {sift->inputs.front().stage, static_cast<std::size_t>(sift - graph.stages.begin())};
}

std::string Painter::paint(const Snapshot& snapshot, int max_side) const {
  Output image = run_stage("resize", "max_side", max_side, {&snapshot.outputs.front()});
  const Size size = image.port.image_size();
  if (snapshot.outputs.size() > 1) {
    const int keypoints = divide_up(std::max(size.width, size.height), kSidePerKeypoint);
    image = run_stage("draw", "max_keypoints", keypoints, {&image, &snapshot.outputs.back()});
  }
  const auto pixels = std::span(image.bytes).first(image.port.arrays().front().bytes());
  const std::vector<std::byte> jpeg =
      encode_image(ImageFormat::kJpeg, size, channels_of(image.port), pixels, kJpegQuality);
  return {reinterpret_cast<const char*>(jpeg.data()), jpeg.size()};
}

Painter::Output Painter::run_stage(const std::string& type, const std::string& option, int value,
                                   const std::vector<const Output*>& inputs) const {
  // Kernels count on the alignment of a device's memory, which a vector lacks.
  std::vector<Buffer> buffers;
  const auto allocate = [&](std::size_t bytes) {
    buffers.push_back(cpu_.device->allocate(bytes));
    return Strided<std::byte>{buffers.back().get(), bytes};
  };
  std::vector<Port> ports;
  std::vector<PortData> data;
  for (const Output* input : inputs) {
    ports.push_back(input->port);
    data.push_back({&input->port, allocate(input->bytes.size())});
    std::ranges::copy(input->bytes, data.back().memory[0]);
  }

  const StageCatalog catalog = make_stage_catalog(cpu_.kernels);
  const StageType& stage = *std::ranges::find(catalog.types, type, &StageType::name);
  NodeSpec node;
  node.settings.push_back({{option, "the preview"}, {std::to_string(value), "the preview"}});
  const Options options(stage.options, node, type);
  StagePlan plan = stage.plan({options, ports, PictureFormat{}, *cpu_.device});
  plan.output.placement.window = ports.front().placement.window;

  const PortData output{&plan.output, allocate(plan.output.bytes())};
  const std::unique_ptr<Queue> queue = cpu_.device->make_queue();
  plan.enqueue({1, {}, data, output, allocate(plan.scratch_bytes)}, *queue);
  queue->finish();
  return {plan.output, {output.memory[0], output.memory[0] + plan.output.bytes()}};
}

}  // namespace skysift::http
