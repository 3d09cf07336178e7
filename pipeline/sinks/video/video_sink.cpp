#include "pipeline/sinks/video/video_sink.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "pipeline/core/error.h"
#include "pipeline/core/host_device.h"
#include "pipeline/core/host_memory.h"
#include "pipeline/graph/graph.h"
#include "pipeline/graph/passes.h"
#include "pipeline/graph/renderings.h"
#include "pipeline/graph/viewable.h"
#include "pipeline/sinks/video/encoder.h"
#include "pipeline/sinks/video/file_sink.h"
#include "pipeline/sinks/video/nvenc.h"
#include "pipeline/sinks/video/piece_encoder.h"
#include "pipeline/sinks/video/rtsp_sink.h"
#include "pipeline/sinks/video/software_encoder.h"

namespace skysift {
namespace {

using video::Codec;

std::vector<StageInFront> stages_for_video(const Options& options, Kind input) {
  std::vector<StageInFront> stages = stages_to_view(input);
  const std::string& codec = options.text("codec");
  const std::string& bits = options.text("bits");
  if (codec == "lossless") {
    stages.push_back({"yuv", {{"lossless", "true"}}});
  } else {  // Few browsers play H.264 of 10 bits.
    stages.push_back({"yuv", {{"bits", codec == "h264" && bits == "auto" ? "8" : bits}}});
  }
  return stages;
}

/// A short clip's encoder keeps a few cores busy, and that of 8K takes gigabytes. A published file is
/// watched, one at a time.
int videos_at_once(const Options& options) {
  constexpr std::size_t kCoresPerEncoder = 4;
  constexpr std::size_t kBytesPerEncoder = std::size_t{8} << 30;
  static const std::size_t kFitting =
      std::min(available_cores() / kCoresPerEncoder, available_memory() / kBytesPerEncoder);
  return options.has("url") ? 1 : std::max(static_cast<int>(kFitting), 2);
}

void describe_pictures(const Graph& graph, const Graph::Sink& sink, video::Settings& settings) {
  const Graph::Stage& planes = graph.stages[sink.stages.front()];
  settings.is_gray = !planes.inputs.empty() && graph.stages[planes.inputs.front().stage].kind == kGrayImage;
  settings.is_rendering = is_rendering(graph, sink.stages.front());
}

/// Logs the choice, and returns whether it is NVENC.
bool choose_encoder(const std::string& sink, Codec codec, bool tries_nvenc, bool needs_nvenc) {
  const std::optional<std::string> problem = tries_nvenc ? video::nvenc_problem(codec) : std::nullopt;
  if (tries_nvenc && !problem) {
    spdlog::info("sink \"{}\": encoding on the GPU, with {}", sink, video::nvenc_name(codec));
    return true;
  }
  if (problem && needs_nvenc) {
    throw Error("NVENC does not work: " + *problem);
  }
  const char* name = video::software_encoder_name(codec);
  if (avcodec_find_encoder_by_name(name) == nullptr) {
    throw Error(fmt::format("this FFmpeg has no encoder {}", name));
  }
  spdlog::info("sink \"{}\": encoding in software, with {}{}", sink, name,
               problem ? "; NVENC does not work: " + *problem : "");
  return false;
}

std::unique_ptr<Sink> open_video_sink(const SinkContext& context) {
  const Graph::Sink& sink = *std::ranges::find(context.graph->sinks, context.name, &Graph::Sink::name);
  video::Settings settings = video::read_settings(context.options);
  describe_pictures(*context.graph, sink, settings);
  settings.camera_burst = camera_burst(*context.graph, sink.stages.front());
  // Whoever sets the threads wants no more of the machine taken.
  settings.pieces_ahead =
      settings.threads ? std::make_shared<video::PiecesAhead>(0, 0) : std::make_shared<video::PiecesAhead>();

  const std::string& encoder = context.options.text("encoder");
  settings.needs_nvenc = encoder == "nvenc";
  const bool may_take_nvenc =
      encoder == "auto" && !context.device->is_host() && settings.codec != Codec::kLossless;
  settings.has_nvenc = std::async(std::launch::async, choose_encoder, context.name, settings.codec,
                                  settings.needs_nvenc || may_take_nvenc, settings.needs_nvenc);
  // Where the choice can fail, that has to be known before any work is done.
  if (!may_take_nvenc ||
      avcodec_find_encoder_by_name(video::software_encoder_name(settings.codec)) == nullptr) {
    settings.has_nvenc.get();
  }
  return sink.server ? video::open_rtsp_sink(context, std::move(settings), *sink.server)
                     : video::open_file_sink(context, std::move(settings));
}

}  // namespace

SinkType video_sink_type() {
  return {
      .name = "video",
      .summary =
          "Writes an image or a field as OUT/SOURCE.SINK.mp4, with the source's sound, or publishes it",
      .options = video::option_specs(),
      .stores = true,
      .takes = viewable_kinds(),
      .open = open_video_sink,
      .stages_in_front = stages_for_video,
      .check = video::check_options,
      .files_at_once = videos_at_once,
      .has_one_input = true,
  };
}

}  // namespace skysift
