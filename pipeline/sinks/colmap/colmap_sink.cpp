#include "pipeline/sinks/colmap/colmap_sink.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <optional>
#include <thread>

#include "pipeline/core/error.h"
#include "pipeline/graph/extendable.h"
#include "pipeline/graph/kinds.h"
#include "pipeline/sinks/colmap/build.h"
#include "pipeline/sinks/colmap/interruption.h"
#include "pipeline/sinks/colmap/rebuilder.h"
#include "pipeline/sinks/colmap/source_writer.h"

namespace skysift {
namespace mapping {
namespace {

constexpr const char* kNoCameras = "it maps videos and photos, not live cameras; record the camera first";

Settings settings_from(const Options& options) {
  return {
      .partners = {options.integer("neighbours"), options.integer("nearby"), options.integer("similar")},
      .rules = {options.number("ratio"), options.number("threshold"), options.integer("min_inliers")},
      .camera_model = *std::ranges::find(kCameraModels, options.text("camera_model"), &CameraModel::name),
      .share_cameras = options.flag("share_cameras"),
      .focal_length_35mm = options.has("focal_length_35mm")
                               ? std::optional(options.number("focal_length_35mm"))
                               : std::nullopt,
      .quality = options.integer("quality"),
  };
}

void check_inputs(const Graph& graph, std::span<const std::size_t> stages) {
  if (std::ranges::any_of(graph.sources,
                          [](const SourceSpec& source) { return source.camera.has_value(); })) {
    throw Error(kNoCameras);
  }
  if (std::ranges::any_of(graph.sources, [](const SourceSpec& source) { return source.right.has_value(); })) {
    throw Error("it maps single views, not pairs side by side; give the two sides as separate inputs");
  }
  Inputs::of(graph, stages).check(graph);
}

void check_plan(const Graph& graph, std::span<const std::size_t> stages, const Plan& plan) {
  Inputs::of(graph, stages).check(graph, plan);
}

Inputs inputs_in(const SinkContext& context) {
  const Graph& graph = *context.graph;
  return Inputs::of(graph, std::ranges::find(graph.sinks, context.name, &Graph::Sink::name)->stages);
}

class ColmapSink final : public Sink, public Extendable {
 public:
  explicit ColmapSink(const SinkContext& context)
      : settings_(settings_from(context.options)),
        stop_(context.stop),
        reserve_(context.out_dir, context.keep_free),
        project_(context.out_dir, settings_.rules, context.stop),
        context_{project_, settings_, *context.graph, inputs_in(context), *context.device, limit_} {
    const std::vector<SourceSpec>& sources = context.graph->sources;
    if (sources.empty() || std::ranges::any_of(sources, &SourceSpec::is_endless)) {
      rebuilder_.emplace([this](const std::stop_token& stop) { rebuild(stop); });
    }
  }

  void extend(const SourceEnd& earlier) override { writer_of(earlier.source, /*extends=*/true); }

  void write(const Message& message) override {
    if (message.is_live()) {
      throw Error(kNoCameras);
    }
    writer_of(message.source).write(message);
    if (rebuilder_) {
      rebuilder_->note_change();
    }
  }

  void end(const SourceEnd& end) override {
    if (end.is_live) {
      return;
    }
    if (end.status == Status::kStopped) {
      abandon(end.source);
      return;
    }
    writer_of(end.source).finish();
    forget(end.source);
  }

  void note_loss(const std::string& source) override {
    if (project_.set_aside(source)) {
      note_change();
    }
  }

  void abandon(const std::string& source) override {
    if (std::this_thread::get_id() != files_thread_) {  // A camera may have a file's name.
      return;
    }
    forget(source);
    try {
      project_.remove_unfinished();
    } catch (const Error& error) {  // The next build does it.
      spdlog::debug("{}", error.what());
    }
  }

  [[nodiscard]] bool holds(const std::string& source) const override { return project_.holds(source); }

  void close() override {
    writers_.clear();
    rebuilder_.reset();
    if (!is_behind_) {
      return;
    }
    try {
      summary_ = build(stop_);
    } catch (const Stopped&) {
      summary_ = fmt::format("stopped before {} was up to date; the same command goes on from here",
                             project_.database().path().string());
    }
  }

  [[nodiscard]] std::string summary() const override { return summary_; }

 private:
  SourceWriter& writer_of(const std::string& source, bool extends = false) {
    files_thread_ = std::this_thread::get_id();
    return writers_.try_emplace(source, context_, source, extends).first->second;
  }

  void forget(const std::string& source) {
    writers_.erase(source);
    note_change();
  }

  void note_change() {
    is_behind_ = true;
    if (rebuilder_) {
      rebuilder_->note_change();
    }
  }

  std::string build(const std::stop_token& stop) {
    return build_database({project_, settings_, *context_.graph.catalog, context_.device, stop, reserve_});
  }

  void rebuild(const std::stop_token& stop) {
    if (!is_behind_.exchange(false)) {
      return;
    }
    try {
      if (const std::string outcome = build(stop); !outcome.empty()) {
        spdlog::info("{}", outcome);
      }
    } catch (...) {
      is_behind_ = true;
      throw;
    }
  }

  const Settings settings_;
  const std::stop_token stop_;
  const DiskReserve reserve_;
  mutable Project project_;
  WorkLimit limit_;
  const SourceWriter::Context context_;
  std::atomic<std::thread::id> files_thread_;
  std::map<std::string, SourceWriter> writers_;  ///< Of the files under way. Only their thread uses it.
  std::atomic<bool> is_behind_ = true;           ///< The database may lack something.
  std::string summary_;
  std::optional<Rebuilder> rebuilder_;
};

Choice camera_model_names() {
  Choice names;
  for (const CameraModel& model : kCameraModels) {
    names.words.emplace_back(model.name);
  }
  return names;
}

}  // namespace
}  // namespace mapping

SinkType colmap_sink_type() {
  return {
      .name = "colmap",
      .summary =
          "Takes an image and its features, and writes OUT/images, COLMAP's database.db and ODM's geo.txt",
      .options =
          {
              {"neighbours", IntegerRange{0, 1000}, "4", "Match each keyframe with so many that follow it"},
              {"nearby", IntegerRange{0, 64}, "8", "And with so many others, chosen by position"},
              {"similar", IntegerRange{0, 64}, "6", "And with so many others, chosen by appearance"},
              {"ratio", NumberRange{0.1, 1}, "0.8", "The ratio test of the matching"},
              {"threshold", NumberRange{0.1, 100}, "4",
               "The largest error of an inlier, in the image's pixels"},
              {"min_inliers", IntegerRange{8, 262144}, "15", "With fewer, a pair has no geometry"},
              {"camera_model", mapping::camera_model_names(), "simple_radial", "What the mapper calibrates"},
              {"share_cameras", Flag{}, "false",
               "Take all sources to be of one camera, where their size and focal length agree"},
              {"focal_length_35mm", NumberRange{1, 10000}, "", "Takes the place of the telemetry's"},
              {"quality", IntegerRange{1, 100}, "95", "Of the JPEGs that are not copies of photos"},
          },
      .one_per_graph = true,
      .stores = true,
      .takes = {kGrayImage, kColorImage, kFeatures},
      .open = [](const SinkContext& context) { return std::make_unique<mapping::ColmapSink>(context); },
      .check_inputs = mapping::check_inputs,
      .check_plan = mapping::check_plan,
  };
}

}  // namespace skysift
