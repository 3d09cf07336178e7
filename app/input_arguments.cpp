#include "app/input_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "pipeline/graph/looks_like_url.h"
#include "pipeline/graph/node_checks.h"

namespace skysift {
namespace {

/// Leaves room for a number that tells namesakes apart.
constexpr std::size_t kMaxStemLength = kMaxNameLength - 8;

void set(NodeSpec& source, const std::string& key, const std::string& value, const std::string& origin) {
  std::erase_if(source.settings, [&](const Setting& setting) { return setting.key.value == key; });
  source.settings.push_back({{key, origin}, {value, origin}});
}

std::vector<NodeSpec> sources_of(const std::vector<std::string>& locations) {
  std::vector<NodeSpec> sources;
  std::set<std::string> names;
  for (const std::string& location : locations) {
    NodeSpec& source = sources.emplace_back();
    source.name = {fmt::format("input{}", sources.size()), "the command line"};
    const bool is_url = looks_like_url(location);
    set(source, is_url ? "url" : "path", location, source.name.origin);
    if (is_url) {
      const std::string stem = camera_name(resolve_source(source).camera.value()).substr(0, kMaxStemLength);
      source.name.value = stem;
      for (int number = 2; !names.insert(source.name.value).second; ++number) {
        source.name.value = fmt::format("{}-{}", stem, number);
      }
    }
  }
  return sources;
}

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

void apply_inputs(const InputArguments& arguments, GraphSpec& graph) {
  if (!arguments.locations.empty()) {
    graph.sources = sources_of(arguments.locations);
  }
  for (NodeSpec& source : graph.sources) {
    if (arguments.watch &&
        std::ranges::any_of(source.settings, [](auto& setting) { return setting.key.value == "path"; })) {
      set(source, "watch", "true", "--watch");
    }
    for (const auto& [key, value] : arguments.settings) {
      set(source, key, value, "--" + key);
    }
  }
}

std::vector<SourceSpec> with_login_from_environment(std::vector<SourceSpec> sources,
                                                    const InputArguments& arguments) {
  for (SourceSpec& source : sources) {
    if (!arguments.locations.empty() && source.camera && source.camera->user.empty()) {
      source.camera->user = from_environment("SKYSIFT_RTSP_USER");
      source.camera->password = from_environment("SKYSIFT_RTSP_PASSWORD");
    }
  }
  return sources;
}

}  // namespace skysift
