#include "app/commands/input_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "pipeline/graph/node_checks.h"
#include "pipeline/text/looks_like_url.h"

namespace skysift {
namespace {

/// Leaves room for a number that tells namesakes apart.
constexpr std::size_t kMaxStemLength = kMaxNameLength - 8;

void set(NodeSpec& source, const std::string& key, const std::string& value, const std::string& origin) {
  std::erase_if(source.settings, [&](const Setting& setting) { return setting.key.value == key; });
  source.settings.push_back({{key, origin}, {value, origin}});
}

std::vector<NodeSpec> sources_of(const InputArguments& arguments) {
  std::vector<NodeSpec> sources;
  std::set<std::string> names;
  const auto add = [&](const std::map<std::string, std::string>& places) {
    NodeSpec& source = sources.emplace_back();
    source.name = {fmt::format("input{}", sources.size()), "the command line"};
    for (const auto& [key, location] : places) {
      set(source, key, location, source.name.origin);
    }
    if (looks_like_url(places.begin()->second)) {
      const std::string stem = camera_name(resolve_source(source).camera.value()).substr(0, kMaxStemLength);
      source.name.value = stem;
      for (int number = 2; !names.insert(source.name.value).second; ++number) {
        source.name.value = fmt::format("{}-{}", stem, number);
      }
    }
  };
  for (const std::string& location : arguments.locations) {
    add({{looks_like_url(location) ? "url" : "path", location}});
  }
  for (const auto& [left, right] : arguments.pairs) {
    add({{"left", left}, {"right", right}});
  }
  return sources;
}

bool has_files(const NodeSpec& source) {
  return std::ranges::any_of(source.settings, [](const Setting& setting) {
    return setting.key.value == "path" ||
           (setting.key.value == "left" && !looks_like_url(setting.value.value));
  });
}

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

void apply_inputs(const InputArguments& arguments, GraphSpec& graph) {
  if (arguments.replace_sources()) {
    graph.sources = sources_of(arguments);
  }
  for (NodeSpec& source : graph.sources) {
    if (arguments.watch && has_files(source)) {
      set(source, "watch", "true", "--watch");
    }
    for (const auto& [key, value] : arguments.settings) {
      set(source, key, value, "--" + key);
    }
  }
}

void apply_calibration(const std::vector<std::string>& files, const StageCatalog& catalog, GraphSpec& graph) {
  const std::string origin = "--calibration";
  if (files.empty()) {
    return;
  }
  if (files.size() > 2) {
    refuse(origin, "a calibration is one file, or two");
  }
  std::vector<std::string> takers;
  for (const StageType& type : catalog.types) {
    if (std::ranges::count(type.options, "calibration", &OptionSpec::name) > 0) {
      takers.push_back(type.name);
    }
  }
  bool is_used = false;
  for (NodeSpec& stage : graph.stages) {
    if (std::ranges::count(takers, stage.type.value) > 0) {
      std::erase_if(stage.settings,
                    [](const Setting& setting) { return setting.key.value == "calibration2"; });
      set(stage, "calibration", files[0], origin);
      if (files.size() > 1) {
        set(stage, "calibration2", files[1], origin);
      }
      is_used = true;
    }
  }
  if (!is_used) {
    refuse(origin, fmt::format("{} has no stage of type {}; the shipped graph \"depth\" is one that has",
                               graph.origin, list_alternatives(takers)));
  }
}

std::vector<SourceSpec> with_login_from_environment(std::vector<SourceSpec> sources,
                                                    const InputArguments& arguments) {
  const auto log_in = [&](std::optional<CameraAddress>& camera) {
    if (arguments.replace_sources() && camera && camera->user.empty()) {
      camera->user = from_environment("SKYSIFT_RTSP_USER");
      camera->password = from_environment("SKYSIFT_RTSP_PASSWORD");
    }
  };
  for (SourceSpec& source : sources) {
    log_in(source.camera);
    if (source.right) {
      log_in(source.right->camera);
    }
  }
  return sources;
}

}  // namespace skysift
