#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pipeline/graph/spec.h"

namespace skysift {

struct IntegerRange {
  int min, max;
};
struct NumberRange {
  double min, max;
};
struct Flag {};
struct Choice {
  std::vector<std::string> words;  ///< If "true" and "false" are among them, so are their other spellings.
};
struct AnyText {};
/// A file to read. In a graph's file it is relative to that file. A stage's results depend on its content.
struct FileName {};
/// Rows of numbers, all of one length.
struct NumberTable {
  int max_side;
};

/// One option of a source, stage or sink. It drives both validation and `skysift stages`.
struct OptionSpec {
  std::string name;
  std::variant<IntegerRange, NumberRange, Flag, Choice, AnyText, FileName, NumberTable> domain;
  std::string default_value;  ///< As a user would write it. If empty, the option is unset by default.
  std::string help;
  bool required = false;
  bool is_secret = false;  ///< Its value is never printed.

  /// The allowed values in words, such as "1..8" or "auto, true or false".
  [[nodiscard]] std::string allowed() const;
};

/// A node's settings, checked against its OptionSpecs and with the defaults filled in.
class Options {
 public:
  Options() = default;
  /// Throws UsageError with the origin, `owner` (such as `stage "blur"`) and the cause.
  Options(std::span<const OptionSpec> specs, const NodeSpec& node, std::string_view owner);

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] int integer(const std::string& name) const { return std::get<int>(values_.at(name)); }
  [[nodiscard]] double number(const std::string& name) const { return std::get<double>(values_.at(name)); }
  [[nodiscard]] bool flag(const std::string& name) const { return std::get<bool>(values_.at(name)); }
  /// The value of a Choice, AnyText or FileName option.
  [[nodiscard]] const std::string& text(const std::string& name) const {
    return std::get<std::string>(values_.at(name));
  }

  using Table = std::vector<std::vector<double>>;
  [[nodiscard]] const Table& table(const std::string& name) const {
    return std::get<Table>(values_.at(name));
  }

  /// "name=value" for each option that is set.
  [[nodiscard]] std::string to_string() const;

  using Value = std::variant<int, double, bool, std::string, Table>;
  /// Those from the environment may be secrets.
  [[nodiscard]] const std::map<std::string, Value>& values() const { return values_; }

 private:
  std::map<std::string, Value> values_;
  std::map<std::string, std::string> stand_ins_;  ///< Printed for secrets and values from the environment.
};

/// `unknown WHAT "NAME"`, followed by the nearest of the known names, or by all of them if none is near.
std::string unknown_name(std::string_view what, std::string_view name, const std::vector<std::string>& known);

}  // namespace skysift
