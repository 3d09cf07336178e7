#include "tests/unit/config/graph_file.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "config/load_graph.h"
#include "tests/unit/graph/usage_error.h"

namespace skysift {
namespace {

std::string outline(const NodeSpec& node) {
  std::string inputs;
  for (const Text& input : node.inputs) {
    inputs += (inputs.empty() ? "" : ",") + input.value;
  }
  std::string line = node.name.value + "=" + node.type.value + "(" + inputs + ")";
  for (const Setting& setting : node.settings) {
    line += " " + setting.key.value + "=" + setting.value.value;
  }
  return line;
}

}  // namespace

GraphFile::GraphFile(const std::string& yaml) {
  std::string folder = std::filesystem::temp_directory_path() / "skysift-graph-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), folder);
  }
  folder_ = folder;
  std::filesystem::current_path(folder_);
  std::ofstream(name_, std::ios::binary) << yaml;
}

GraphFile::~GraphFile() {
  std::error_code ignored;
  std::filesystem::current_path(old_folder_, ignored);
  std::filesystem::remove_all(folder_, ignored);
}

GraphSpec GraphFile::load(const std::vector<std::string>& overrides) const {
  return load_graph(name_, overrides);
}

std::string GraphFile::error(const std::vector<std::string>& overrides) const {
  return usage_error_of([&] { return load(overrides); });
}

std::vector<std::string> outline(const GraphSpec& spec) {
  std::vector<std::string> lines;
  for (const auto* nodes : {&spec.sources, &spec.stages, &spec.sinks}) {
    for (const NodeSpec& node : *nodes) {
      lines.push_back(outline(node));
    }
  }
  return lines;
}

}  // namespace skysift
