#include "stages/rig/calibration_file.h"

#include <expat.h>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <memory>
#include <sstream>

#include "pipeline/core/error.h"
#include "pipeline/graph/read_once.h"
#include "pipeline/storage/input_file.h"
#include "pipeline/text/wording.h"
#include "pipeline/text/yaml_text.h"
#include "stages/rig/kalibr.h"

namespace skysift::rig {
namespace {

/// OpenCV's samples can add the corners that they found, which take a megabyte or so.
constexpr std::size_t kMaxFileBytes = 4 << 20;
/// More than any matrix that is read.
constexpr std::size_t kMaxWords = 32;

/// Takes a value, a list, a list of rows, or a matrix with `data`.
void collect_words(const YAML::Node& node, int levels, std::vector<std::string>& words) {
  if (!node || levels == 0) {
    return;
  }
  if (node.IsMap()) {
    collect_words(node["data"], levels - 1, words);
  } else if (node.IsSequence()) {
    for (std::size_t item = 0; item < std::min(node.size(), kMaxWords) && words.size() < kMaxWords; ++item) {
      collect_words(node[item], levels - 1, words);
    }
  } else {
    words.push_back(node.Scalar().substr(0, 256));
  }
}

/// YAML forbids tabs as indentation, but editors put them in. Each stands for the file's first indentation.
std::string without_tabs(const std::string& text) {
  if (text.find('\0') != std::string::npos) {  // In UTF-16, that byte is also a half of other letters.
    return text;
  }
  constexpr std::size_t kWidestTab = 8;
  const std::size_t line_end = std::min(text.find("\n "), text.size());
  const std::size_t width =
      std::clamp<std::size_t>(text.find_first_not_of(' ', line_end + 1) - line_end - 1, 1, kWidestTab);
  std::string spaced;
  for (const char letter : text) {
    spaced.append(letter == '\t' ? width : 1, letter == '\t' ? ' ' : letter);
  }
  return spaced;
}

Entries entries_in(const YAML::Node& map) {
  Entries entries;
  for (const auto& item : map) {
    Entry entry{item.first.Scalar(), {}};
    collect_words(item.second, 3, entry.words);
    add_entry(entries, entry.key, entry);
  }
  return entries;
}

/// Kalibr's cam0, cam1 and so on. Three are enough to tell that there are too many.
std::vector<Entries> chained_cameras(const YAML::Node& root) {
  std::vector<Entries> cameras;
  for (const char* name : {"cam0", "cam1", "cam2"}) {
    const YAML::Node camera = root[name];
    if (!camera || !camera.IsMap()) {
      break;
    }
    cameras.push_back(entries_in(camera));
  }
  return cameras;
}

Entries read_yaml(const std::string& text) {
  try {
    const YAML::Node root = YAML::Load(without_tabs(with_line_feeds(text)));
    if (!root.IsMap()) {
      throw Error("it holds no keys and values in YAML, JSON or XML");
    }
    const std::vector<Entries> chain = chained_cameras(root);
    return chain.empty() ? entries_in(root) : from_kalibr(chain);
  } catch (const YAML::Exception& error) {
    throw Error(
        fmt::format("line {} is not valid YAML or JSON: {}", error.mark.line + 1, in_quotes(error.msg)));
  }
}

/// Gathers the text of each child of the root, or of that child's `data`.
struct XmlValues {
  std::vector<std::pair<std::string, std::string>> texts;
  int depth = 0;
  bool is_value = false;

  static void open(void* self, const char* name, const char** /*attributes*/) {
    auto& values = *static_cast<XmlValues*>(self);
    if (++values.depth == 2) {
      values.texts.emplace_back(name, "");
    }
    values.is_value = values.depth == 2 || (values.depth == 3 && std::string_view(name) == "data");
  }
  static void close(void* self, const char* /*name*/) {
    auto& values = *static_cast<XmlValues*>(self);
    --values.depth;
    values.is_value = false;
  }
  static void add_text(void* self, const char* text, int length) {
    if (auto& values = *static_cast<XmlValues*>(self); values.is_value) {
      values.texts.back().second.append(text, length);
    }
  }
};

std::uint64_t current_line(XML_Parser parser) {
#if XML_MAJOR_VERSION * 100 + XML_MINOR_VERSION >= 209
  return XML_GetCurrentLineNumber64(parser);
#else
  return XML_GetCurrentLineNumber(parser);
#endif
}

Entries read_xml(const std::string& text) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate(nullptr),
                                                                            XML_ParserFree);
  XmlValues values;
  XML_SetUserData(parser.get(), &values);
  XML_SetElementHandler(parser.get(), XmlValues::open, XmlValues::close);
  XML_SetCharacterDataHandler(parser.get(), XmlValues::add_text);
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), /*isFinal=*/1) != XML_STATUS_OK) {
    throw Error(fmt::format("line {} is not valid XML: {}", current_line(parser.get()),
                            XML_ErrorString(XML_GetErrorCode(parser.get()))));
  }
  Entries entries;
  for (const auto& [key, value] : values.texts) {
    Entry entry{key, {}};
    std::istringstream words(value);
    for (std::string word; entry.words.size() < kMaxWords && words >> word;) {
      entry.words.push_back(word);
    }
    add_entry(entries, entry.key, entry);
  }
  return entries;
}

Entries read_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) {  // The recipe reads it too.
    throw Error("it is not a regular file");
  }
  const std::string text(InputFile(path).peek(kMaxFileBytes + 1));
  if (text.size() > kMaxFileBytes) {
    throw Error(fmt::format("a calibration may have at most {} MiB", kMaxFileBytes >> 20));
  }
  const std::string extension = to_lower(std::filesystem::path(path).extension().string());
  if (extension == ".npz" || extension == ".npy" || extension == ".pkl" || extension == ".mat") {
    throw Error("it is not text; save the matrices with cv2.FileStorage, or as lists in JSON");
  }
  return extension == ".xml" ? read_xml(text) : read_yaml(text);
}

}  // namespace

std::string plain_key(std::string_view key) {
  std::string plain = to_lower(key);
  std::erase_if(plain, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return plain;
}

void add_entry(Entries& entries, std::string_view key, const Entry& entry) {
  const auto [known, is_new] = entries.try_emplace(plain_key(key), entry);
  if (!is_new && known->second.words != entry.words) {
    known->second.is_contradicted = true;
  }
}

Entries read_entries(const std::string& path) {
  static ReadOnce<Entries> entries_of(read_file);
  return entries_of(path);
}

}  // namespace skysift::rig
