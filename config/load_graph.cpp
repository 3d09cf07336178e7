#include "config/load_graph.h"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "config/graph_limits.h"
#include "config/overrides.h"
#include "config/parse_yaml.h"
#include "config/read_spec.h"
#include "config/shipped_graphs.h"
#include "pipeline/core/error.h"
#include "pipeline/graph/options.h"
#include "pipeline/sources/inputs.h"
#include "pipeline/text/looks_like_url.h"
#include "pipeline/text/wording.h"
#include "pipeline/text/yaml_text.h"

namespace skysift {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGraphComesFirst = "the graph comes first, as in: skysift run features INPUT";

/// Catches a command line that leaves out GRAPH, so that an input takes its place.
void check_is_no_input(const std::string& file) {
  if (file.find("://") != std::string::npos) {  // It is not printed, as it may hold a password.
    throw UsageError(fmt::format("a URL is not a graph; {}", kGraphComesFirst));
  }
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) {
    refuse(file, fmt::format("a folder is not a graph; {}", kGraphComesFirst));
  }
  if (is_video_name(file) || is_still_name(file)) {
    refuse(file, fmt::format("a video or picture is not a graph; {}", kGraphComesFirst));
  }
}

[[noreturn]] void refuse_unreadable(const std::string& file, int error) {
  if (error == ENOENT && file.find('/') == std::string::npos) {
    throw UsageError(
        fmt::format("no such file, and {}", unknown_name("shipped graph", file, shipped_graph_names())));
  }
  refuse(without_password(file),
         fmt::format("cannot read the graph: {}", std::generic_category().message(error)));
}

/// Works on pipes too, and never reads more than one byte past the limit.
std::string read_graph_file(const std::string& file) {
  check_is_no_input(file);
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    refuse_unreadable(file, errno);
  }
  std::string bytes(kMaxGraphBytes + 1, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (stream.bad()) {
    refuse_unreadable(file, errno);
  }
  bytes.resize(stream.gcount());
  if (bytes.size() > kMaxGraphBytes) {
    refuse(file, fmt::format("the file is past the limit of {} KiB for a graph; if it is an input, {}",
                             kMaxGraphBytes / 1024, kGraphComesFirst));
  }
  return bytes;
}

YamlInput find_graph(const std::string& file_or_shipped_name) {
  const auto shipped = shipped_graphs().find(file_or_shipped_name);
  if (shipped != shipped_graphs().end()) {
    return {.name = shipped->first, .bytes = std::string(shipped->second)};
  }
  return {.name = file_or_shipped_name,
          .bytes = with_line_feeds(read_graph_file(file_or_shipped_name)),
          .from_file = true};
}

}  // namespace

GraphSpec load_graph(const std::string& file_or_shipped_name, std::span<const std::string> overrides) {
  YamlValue graph = parse_yaml(find_graph(file_or_shipped_name));
  apply_overrides(overrides, graph);
  return read_spec(graph, file_or_shipped_name);
}

std::vector<std::string> shipped_graph_names() {
  std::vector<std::string> names;
  for (const auto& [name, text] : shipped_graphs()) {
    names.push_back(name);
  }
  return names;
}

}  // namespace skysift
