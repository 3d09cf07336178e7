#include "app/commands/listings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "app/backend.h"
#include "app/commands/input_arguments.h"
#include "config/load_graph.h"
#include "pipeline/graph/plan.h"
#include "pipeline/media/libav.h"
#include "pipeline/sinks/catalog.h"
#include "pipeline/sinks/video/encoder.h"
#include "pipeline/text/wording.h"
#include "stages/catalog.h"

namespace skysift {
namespace {

constexpr Size kExampleFrame{1920, 1080};

template <class Range, class Function>
std::string joined(const Range& range, std::string_view separator, const Function& to_text) {
  std::string text;
  for (const auto& element : range) {
    text += fmt::format("{}{}", text.empty() ? "" : separator, to_text(element));
  }
  return text;
}

std::string arrays_of(const Port& port) {
  return joined(port.arrays(), "; ", [&](const ArraySpec& array) {
    const bool is_list = port.is_list(&array - port.arrays().data());
    return fmt::format("{} {} ({}{})", array.name, array.dtype.name, is_list ? "up to " : "",
                       fmt::join(array.shape, ", "));
  });
}

void print_detail(std::string_view label, const std::string& text) {
  if (!text.empty()) {
    fmt::print("    {:<9}{}\n", label, text);
  }
}

void print_options(const std::vector<OptionSpec>& options) {
  for (const OptionSpec& option : options) {
    const std::string fallback = option.default_value.empty() ? "" : "; default " + option.default_value;
    print_detail("option",
                 fmt::format("{} ({}{}): {}", option.name, option.allowed(), fallback, option.help));
  }
}

void print_stage_type(const StageType& type) {
  fmt::print("{}: {}\n", type.name, type.summary);
  for (const std::vector<Kind>& kinds : type.inputs) {
    const bool is_optional = &kinds >= type.inputs.data() + type.inputs.size() - type.optional_inputs;
    print_detail("input", joined(kinds, " or ", [](Kind kind) { return kind.name; }) +
                              (is_optional ? " (optional)" : ""));
  }
  print_detail("output", std::string(type.output ? type.output->name : "the same kind as its input"));
  print_detail("arrays", type.arrays);
  print_options(type.options);
}

void print_stages(const Graph& graph, Device& device) {
  std::optional<Plan> plan;
  try {
    plan = make_plan(graph, {.stored = kExampleFrame, .orientation = {}}, device);
    fmt::print("Stages, in running order, for frames of {}x{}:\n", kExampleFrame.width, kExampleFrame.height);
  } catch (const Error& error) {
    fmt::print("Frames of {}x{} would be refused: {}\n", kExampleFrame.width, kExampleFrame.height,
               error.what());
    fmt::print("Stages, in running order:\n");
  }
  for (std::size_t index = 0; index < graph.stages.size(); ++index) {
    const Graph::Stage& stage = graph.stages[index];
    const std::string inputs = joined(stage.inputs, ", ", [&](const Graph::Input& input) {
      const std::string& name = graph.stages[input.stage].name;
      return input.previous ? "previous(" + name + ")" : name;
    });
    if (stage.pass > 0 && index == graph.passes[stage.pass].stages.front()) {
      fmt::print("Then, for the frames that {} lets through:\n",
                 graph.stages[graph.passes[stage.pass].directed].name);
    }
    fmt::print("  {}{}: {}\n", stage.name,
               stage.added_for.empty() ? "" : fmt::format(", for sink \"{}\"", stage.added_for),
               inputs.empty() ? "decoded, as a " + std::string(stage.kind.name)
                              : stage.type->name + " of " + inputs);
    print_detail("options", stage.options.to_string());
    print_detail("arrays", plan ? arrays_of(plan->steps[index].stage.output) : stage.type->arrays);
  }
}

std::string available_decoders() {
  std::vector<std::string> names;
  for (const AVCodecID codec :
       {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_AV1, AV_CODEC_ID_VP9, AV_CODEC_ID_PRORES,
        AV_CODEC_ID_MPEG2VIDEO, AV_CODEC_ID_MPEG4, AV_CODEC_ID_MJPEG, AV_CODEC_ID_PNG, AV_CODEC_ID_TIFF}) {
    if (avcodec_find_decoder(codec) != nullptr) {
      names.emplace_back(avcodec_get_name(codec));
    }
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void check_is_type(const std::string& type) {
  const std::vector<std::string> names = type_names();
  if (type.empty() || std::ranges::count(names, type) > 0) {
    return;
  }
  if (std::ranges::count(shipped_graph_names(), type) > 0) {
    throw UsageError(fmt::format("{0} is a graph; see its stages with: skysift check {0}", type));
  }
  throw UsageError(unknown_name("type", type, names) +
                   (nearest_name(type, names) ? "" : "; `skysift stages` lists them all"));
}

}  // namespace

void print_checked_graph(GraphSpec spec, const std::vector<std::string>& calibration) {
  const Backend backend = open_cpu_backend();
  const StageCatalog catalog = make_stage_catalog(backend.kernels);
  apply_calibration(calibration, catalog, spec);
  const Graph graph = resolve_graph(spec, catalog, sink_catalog());

  fmt::print("Sources:{}\n", graph.sources.empty() ? " from the command line" : "");
  for (const SourceSpec& source : graph.sources) {
    fmt::print("  {}: {}\n", source.name, source.location() + (source.watch ? ", watched" : ""));
  }
  print_stages(graph, *backend.device);
  if (!graph.unused.empty()) {
    fmt::print("Left out, since no sink needs them: {}\n", fmt::join(graph.unused, ", "));
  }
  fmt::print("Sinks:\n");
  for (const Graph::Sink& sink : graph.sinks) {
    fmt::print("  {}: {} of {}\n", sink.name, sink.type->name,
               joined(sink.stages, ", ", [&](std::size_t stage) { return graph.stages[stage].name; }));
    print_detail("options", sink.options.to_string());
  }
}

std::vector<std::string> type_names() {
  const Kernels none;
  const StageCatalog catalog = make_stage_catalog(none);
  std::vector<std::string> names;
  std::ranges::transform(catalog.types, std::back_inserter(names), &StageType::name);
  std::ranges::transform(sink_catalog(), std::back_inserter(names), &SinkType::name);
  names.emplace_back("source");
  return names;
}

void print_types(const std::string& type) {
  check_is_type(type);
  const Kernels none;
  const StageCatalog catalog = make_stage_catalog(none);
  const auto is_wanted = [&](const std::string& name) { return type.empty() || type == name; };
  for (const StageType& stage : catalog.types) {
    if (is_wanted(stage.name)) {
      print_stage_type(stage);
    }
  }
  for (const SinkType& sink : sink_catalog()) {
    if (is_wanted(sink.name)) {
      fmt::print("{} (sink): {}\n", sink.name, sink.summary);
      print_options(sink.options);
    }
  }
  if (is_wanted("source")) {
    fmt::print("source: An entry of a graph's sources\n");
    print_options(source_options());
  }
}

void print_info() {
  const auto print = [](std::string_view label, const std::string& text) {
    fmt::print("{:<10}{}\n", label, text);
  };
  print("skysift", SKYSIFT_VERSION);
  print("CPU", open_cpu_backend().description());
  try {
    print("GPU", open_cuda_backend().description());
  } catch (const Error& error) {
    print("GPU", fmt::format("none: {}", error.what()));
  }
  print("Decoders", fmt::format("FFmpeg {}, with {} and more", av::version(), available_decoders()));
  print("Encoders", video::describe_encoders());
  print("Graphs", fmt::format("{}", fmt::join(shipped_graph_names(), ", ")));
}

}  // namespace skysift
