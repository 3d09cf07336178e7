#include "config/parse_yaml.h"

#include <fmt/format.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "config/graph_limits.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

using Shape = YamlValue::Shape;

constexpr std::string_view kMergeKey = "<<";

std::string origin_of(const YamlInput& input, const YAML::Mark& mark) {
  return input.has_lines && !mark.is_null() ? fmt::format("{}:{}", input.name, mark.line + 1) : input.name;
}

/// Builds values from the parser's events. YAML::Node would hide duplicate keys, and apply no limits.
class ValueBuilder final : public YAML::EventHandler {
 public:
  explicit ValueBuilder(const YamlInput& input) : input_(input) { root_.text.origin = input.name; }

  YamlValue take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(has_document_, true)) {
      refuse(
          origin_of(input_, mark),
          "a second YAML document starts here, but a graph is one; remove the --- or check the indentation");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(begin(Shape::kNothing, mark, ""), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    YamlValue scalar = begin(Shape::kScalar, mark, tag);
    scalar.text.value = text;
    charge(0, text.size(), scalar.text.origin);
    finish(std::move(scalar), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string origin = origin_of(input_, mark);
    const auto target = anchored_.find(anchor);
    if (target == anchored_.end()) {
      refuse(origin, "an alias is inside the value that it stands for");
    }
    charge_copy(target->second, open_.size(), origin);
    YamlValue copy = target->second;
    copy.text.origin = origin;
    finish(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(begin(Shape::kList, mark, tag), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(begin(Shape::kMap, mark, tag), anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  /// A list or map whose end has not come yet.
  struct Open {
    YamlValue value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Text> key = {};                         ///< Waits for its value.
    std::map<std::string, std::string> key_origins = {};  ///< Of the keys so far.
    std::vector<YamlValue> merged = {};                   ///< The maps that `<<` names.
  };

  YamlValue begin(Shape shape, const YAML::Mark& mark, const std::string& tag) {
    YamlValue value;
    value.shape = shape;
    value.text.origin = origin_of(input_, mark);
    value.from_file = input_.from_file;
    if (tag.size() > 1 && tag.starts_with('!')) {
      // The tag is not quoted, as it may be a key or a password.
      refuse(value.text.origin, "YAML tags are not supported; put a value that begins with ! in quotes");
    }
    charge(1, 0, value.text.origin);
    return value;
  }

  void open(YamlValue value, YAML::anchor_t anchor) {
    check_nesting(open_.size() + 1, value.text.origin);
    open_.push_back({std::move(value), anchor});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    for (YamlValue& map : closed.merged) {
      for (YamlValue& entry : map.children) {
        if (closed.key_origins.emplace(entry.key.value, entry.key.origin).second) {
          closed.value.children.push_back(std::move(entry));
        }
      }
    }
    finish(std::move(closed.value), closed.anchor);
  }

  /// Hands a whole value to the list or map around it.
  void finish(YamlValue value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      anchored_[anchor] = value;
    }
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().value.shape == Shape::kList) {
      open_.back().value.children.push_back(std::move(value));
    } else if (std::optional<Text> key = std::exchange(open_.back().key, std::nullopt)) {
      value.key = std::move(*key);
      add_entry(open_.back(), std::move(value));
    } else {
      add_key(open_.back(), value);
    }
  }

  static void add_key(Open& map, const YamlValue& key) {
    if (key.shape != Shape::kScalar) {
      refuse(key.text.origin, fmt::format("a key is {}, expected a name", key.shape_in_words()));
    }
    const auto [first, is_new] = map.key_origins.emplace(key.text.value, key.text.origin);
    if (!is_new) {
      refuse(key.text.origin,
             fmt::format("duplicate key {}; it is also at {}", in_quotes(key.text.value), first->second));
    }
    map.key = key.text;
  }

  static void add_entry(Open& map, YamlValue entry) {
    if (entry.shape == Shape::kNothing) {
      entry.text.origin = entry.key.origin;  // The parser points at whatever comes next.
    }
    if (entry.key.value != kMergeKey) {
      map.value.children.push_back(std::move(entry));
      return;
    }
    map.merged = entry.shape == Shape::kList ? entry.children : std::vector{entry};
    for (const YamlValue& merged : map.merged) {
      if (merged.shape != Shape::kMap) {
        refuse(entry.key.origin, "<< takes a map or a list of maps");
      }
    }
  }

  static void check_nesting(std::size_t depth, const std::string& origin) {
    if (depth > kMaxNesting) {
      refuse(origin, fmt::format("lists and maps are nested past the limit of {} levels", kMaxNesting));
    }
  }

  void charge(std::size_t values, std::size_t text_bytes, const std::string& origin) {
    values_ += values;
    text_bytes_ += text_bytes;
    if (values_ > kMaxYamlValues || text_bytes_ > kMaxYamlTextBytes) {
      refuse(origin, fmt::format("the graph, with any aliases written out, is past the limit of {} values or "
                                 "{} KiB of text",
                                 kMaxYamlValues, kMaxYamlTextBytes / 1024));
    }
  }

  /// `depth` counts the lists and maps around the copy.
  void charge_copy(const YamlValue& value, std::size_t depth, const std::string& origin) {
    const bool is_container = value.shape == Shape::kList || value.shape == Shape::kMap;
    check_nesting(depth + (is_container ? 1 : 0), origin);
    const std::size_t keys = value.shape == Shape::kMap ? value.children.size() : 0;
    charge(1 + keys, value.key.value.size() + value.text.value.size(), origin);
    for (const YamlValue& child : value.children) {
      charge_copy(child, depth + 1, origin);
    }
  }

  const YamlInput& input_;
  bool has_document_ = false;
  YamlValue root_;
  std::vector<Open> open_;  ///< Outermost first.
  std::map<YAML::anchor_t, YamlValue> anchored_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

std::string line_of(const std::string& bytes, int index) {
  std::istringstream lines(bytes);
  std::string line;
  for (int i = 0; i <= index; ++i) {
    if (!std::getline(lines, line)) {
      return {};
    }
  }
  return line;
}

/// What usually mends the parser's complaint about a line; empty if nothing is known to.
std::string_view syntax_hint(const std::string& complaint, const std::string& line) {
  namespace says = YAML::ErrorMsg;
  if (complaint == says::EOF_IN_SCALAR) {
    return "a quote in this line or above is not closed";
  }
  if (complaint == says::TAB_IN_INDENTATION || line.starts_with('\t')) {
    return "indent with spaces, not tabs";
  }
  if (complaint.starts_with(says::INVALID_ESCAPE)) {
    return "put a value with backslashes in single quotes";
  }
  if (complaint == says::END_OF_MAP_FLOW || complaint == says::END_OF_SEQ_FLOW) {
    return line.find("${") == std::string::npos ? "a comma or a closing bracket is missing here or above"
                                                : "inside {...} or [...], a value with ${NAME} needs quotes";
  }
  if (complaint == says::END_OF_MAP || complaint == says::MAP_VALUE) {
    return "check the indentation and the colons";
  }
  return {};
}

[[noreturn]] void refuse_syntax(const YamlInput& input, const YAML::Exception& error) {
  const std::string_view hint = syntax_hint(error.msg, line_of(input.bytes, error.mark.line));
  refuse(origin_of(input, error.mark), fmt::format("this is not valid YAML ({}){}{}", in_quotes(error.msg),
                                                   hint.empty() ? "" : "; ", hint));
}

}  // namespace

YamlValue parse_yaml(const YamlInput& input) {
  // Given a final line break, yaml-cpp lets an unclosed quote swallow the rest of the document.
  std::istringstream stream(input.bytes.substr(0, input.bytes.find_last_not_of(" \t\r\n") + 1));
  ValueBuilder builder(input);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    refuse_syntax(input, error);
  }
  return builder.take_root();
}

}  // namespace skysift
