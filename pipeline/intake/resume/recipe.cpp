#include "pipeline/intake/resume/recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "pipeline/graph/read_once.h"
#include "pipeline/storage/digest.h"
#include "pipeline/text/parse_number.h"

namespace skysift {
namespace {

constexpr std::string_view kCameraOption = "segment";  ///< It has no bearing on files.

/// The stage that reads the file has refused one that is missing or too large.
std::string digest_of_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return digest_of(content.view());
}

/// Unlike Options::to_string, it gives the values that came from the environment. Defaults are left out, so
/// that a version with further options does not do everything again.
std::string values_of(const Options& options, std::span<const OptionSpec> specs) {
  std::string text;
  for (const auto& [name, value] : options.values()) {
    const OptionSpec& spec = *std::ranges::find(specs, name, &OptionSpec::name);
    std::string written = std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
    if (std::holds_alternative<FileName>(spec.domain)) {
      static ReadOnce<std::string> first_digest_of(digest_of_file);
      written = first_digest_of(written);
    }
    const auto* number = std::get_if<double>(&value);
    const bool is_default =
        number != nullptr ? *number == parse_number(spec.default_value) : written == spec.default_value;
    if (name != kCameraOption && !is_default) {
      text += fmt::format("{}={}:{},", name, written.size(), written);
    }
  }
  return text;
}

/// Of a sink that publishes, only the address counts: it tells one audience from another.
std::string settings_of(const Graph::Sink& sink) {
  if (sink.stores()) {
    return values_of(sink.options, sink.type->options);
  }
  if (sink.server) {
    return sink.server->host + sink.server->resource;
  }
  return sink.options.has("bind") ? sink.options.text("bind") : "";
}

/// Digests of the stages as they were written. Each covers the stage's inputs too, but not their names, their
/// order in the graph, or anything that a later version of skysift may do differently.
class StageDigests {
 public:
  enum class Detail { kTypes, kTypesAndOptions };

  StageDigests(const Graph& graph, Detail detail)
      : graph_(graph), detail_(detail), digests_(graph.written.size()) {}

  const std::string& of(std::size_t index) {
    if (digests_[index].empty()) {
      digests_[index] = digest_of(describe(graph_.written[index]));
    }
    return digests_[index];
  }

 private:
  std::string describe(const Graph::Stage& stage) {
    if (stage.type == &graph_.catalog->frame_luma || stage.type == &graph_.catalog->frame_color) {
      return "frame";
    }
    std::string text = stage.type->name;
    if (detail_ == Detail::kTypesAndOptions) {
      text += fmt::format("({})", values_of(stage.options, stage.type->options));
    }
    for (const Graph::Input& input : stage.inputs) {
      text += fmt::format(" {}{}", input.previous ? "previous " : "", of(input.stage));
    }
    return text;
  }

  const Graph& graph_;
  Detail detail_;
  std::vector<std::string> digests_;
};

std::string part_in_words(const Selection& selection) {
  return fmt::format("{} {} {} {}", selection.start, selection.end.value_or(-1), selection.every,
                     selection.rate.value_or(-1));
}

}  // namespace

bool stores(const Graph& graph) {
  return std::ranges::any_of(graph.sinks, [](const Graph::Sink& sink) { return sink.stores(); });
}

bool publishes(const Graph& graph) {
  return std::ranges::any_of(graph.sinks, [](const Graph::Sink& sink) { return !sink.stores(); });
}

std::string sink_key(const Graph::Sink& sink) {
  // Where a graph may have only one sink of a type, its files do not bear its name.
  return sink.type->one_per_graph ? sink.type->name : fmt::format("{}.{}", sink.type->name, sink.name);
}

std::vector<std::string> sink_keys(const Graph& graph) {
  std::vector<std::string> keys;
  for (const Graph::Sink& sink : graph.sinks) {
    if (sink.stores()) {
      keys.push_back(sink_key(sink));
    }
  }
  return keys.empty() ? std::vector<std::string>{"published"} : keys;
}

std::string recipe_of(const Graph& graph) {
  StageDigests digests(graph, StageDigests::Detail::kTypesAndOptions);
  std::set<std::string> outputs;
  for (const Graph::Sink& sink : graph.sinks) {
    if (sink.stores() == stores(graph)) {
      for (const std::size_t stage : sink.written) {
        outputs.insert(fmt::format("{}({}) {} {}", sink.type->name, settings_of(sink),
                                   graph.written[stage].name, digests.of(stage)));
      }
    }
  }
  return digest_of(fmt::format("{}", fmt::join(outputs, "\n")));
}

std::string recipe_of(const std::string& graph_recipe, const Selection& selection) {
  std::string text = fmt::format("{} {}", graph_recipe, part_in_words(selection));
  if (selection.coordinates != CoordinateOrder::kByLayout) {
    text += selection.coordinates == CoordinateOrder::kLatitudeFirst ? " lat-lon" : " lon-lat";
  }
  return digest_of(text);
}

std::vector<std::string> outlines_of(const Graph& graph, const Graph::Sink& sink) {
  StageDigests digests(graph, StageDigests::Detail::kTypes);
  std::vector<std::string> outlines;
  for (const std::size_t stage : sink.written) {
    outlines.push_back(digest_of(fmt::format("{} {}", graph.written[stage].name, digests.of(stage))));
  }
  return outlines;
}

std::string part_suffix(const Selection& selection) {
  const std::string part = part_in_words(selection);
  return part == part_in_words({}) ? "" : fmt::format("@{}", digest_of(part));
}

std::string pair_suffix(const RightInput* right, const Stamp& stamp) {
  if (right == nullptr) {
    return "";
  }
  const Pairing& pairing = right->pairing;
  return fmt::format("&{}", digest_of(fmt::format("{} {} {} {} {}", stamp.bytes, stamp.modified,
                                                  pairing.tolerance.value_or(-1), pairing.offset.value_or(0),
                                                  pairing.by_order)));
}

std::string sidecar_suffix(const std::filesystem::path& sidecar) {
  if (sidecar.empty()) {
    return "";
  }
  const Stamp stamp = stamp_at(sidecar);
  const bool is_readable = access(sidecar.c_str(), R_OK) == 0;
  return fmt::format("+{}", digest_of(fmt::format("{} {} {}", stamp.bytes, stamp.modified, is_readable)));
}

}  // namespace skysift
