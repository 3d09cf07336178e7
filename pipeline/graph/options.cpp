#include "pipeline/graph/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <stdexcept>

#include "pipeline/text/looks_like_url.h"
#include "pipeline/text/parse_number.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

using Value = Options::Value;

constexpr std::size_t kMaxNamesListed = 40;
constexpr std::string_view kHidden = "***";

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "true" || word == "yes" || word == "y" || word == "on" || word == "1") {
    return true;
  }
  if (word == "false" || word == "no" || word == "n" || word == "off" || word == "0") {
    return false;
  }
  return std::nullopt;
}

std::optional<Value> parse(const IntegerRange& range, std::string_view text) {
  const std::optional<double> number = parse_number(text);
  if (!number || *number != std::trunc(*number) || *number < range.min || *number > range.max) {
    return std::nullopt;
  }
  return static_cast<int>(*number);
}

std::optional<Value> parse(const NumberRange& range, std::string_view text) {
  const std::optional<double> number = parse_number(text);
  if (!number || *number < range.min || *number > range.max) {
    return std::nullopt;
  }
  return *number;
}

std::optional<Value> parse(const Flag& /*flag*/, std::string_view text) {
  return parse_flag(text);
}

std::optional<Value> parse(const Choice& choice, std::string_view text) {
  const std::string written = to_lower(trim(text));
  auto match = std::ranges::find(choice.words, written, to_lower);
  const std::optional<bool> flag = parse_flag(text);
  if (match == choice.words.end() && flag.has_value()) {
    match = std::ranges::find(choice.words, *flag ? "true" : "false");
  }
  if (match == choice.words.end()) {
    return std::nullopt;
  }
  return *match;
}

std::optional<Value> parse(const AnyText& /*any*/, std::string_view text) {
  if (text.empty() || text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  return std::string(text);
}

std::optional<Value> parse(const FileName& /*file*/, std::string_view text) {
  return parse(AnyText{}, text);
}

std::optional<Value> parse(const NumberTable& /*table*/, std::string_view /*text*/) {
  return std::nullopt;
}

std::optional<Value> parse_option(const OptionSpec& spec, std::string_view text) {
  return std::visit([&](const auto& domain) { return parse(domain, text); }, spec.domain);
}

struct DomainInWords {
  std::string operator()(const IntegerRange& range) const {
    return fmt::format("{}..{}", range.min, range.max);
  }
  std::string operator()(const NumberRange& range) const {
    return fmt::format("{}..{}", range.min, range.max);
  }
  std::string operator()(const Flag& /*flag*/) const { return "true or false"; }
  std::string operator()(const Choice& choice) const { return list_alternatives(choice.words); }
  std::string operator()(const AnyText& /*any*/) const { return "text"; }
  std::string operator()(const FileName& /*file*/) const { return "a file"; }
  std::string operator()(const NumberTable& table) const {
    return fmt::format("rows of numbers, as in [[1, 2], [3, 4]], up to {0} x {0}", table.max_side);
  }
};

std::string wrong_value(const OptionSpec& spec, const Text& value) {
  const std::optional<double> number = parse_number(value.value);
  const bool is_whole = number && *number == std::trunc(*number);
  std::string_view sort;
  if (std::holds_alternative<IntegerRange>(spec.domain) && !is_whole) {
    sort = "a whole number in ";
  } else if (std::holds_alternative<NumberRange>(spec.domain) && !number) {
    sort = "a number in ";
  }
  const std::string shown = spec.is_secret ? std::string(kHidden) : value.shown();
  const std::string written = parse_number(shown) ? std::string(trim(shown)) : in_quotes(shown);
  return fmt::format("{} is {}, expected {}{}", spec.name, written, sort, spec.allowed());
}

Options::Table read_table(const OptionSpec& spec, const Setting& setting, std::string_view owner) {
  const std::string& origin = setting.value.origin;
  const auto* domain = std::get_if<NumberTable>(&spec.domain);
  if (domain == nullptr) {
    refuse(origin, owner, fmt::format("{} is a list, expected a single value", in_quotes(spec.name)));
  }
  Options::Table table;
  for (const std::vector<Text>& row : setting.rows.value()) {
    std::vector<double>& numbers = table.emplace_back();
    for (const Text& item : row) {
      const std::optional<double> number = parse_number(item.value);
      if (!number) {
        refuse(item.origin, owner,
               fmt::format("{} holds {}, expected a number", spec.name, in_quotes(item.shown())));
      }
      numbers.push_back(*number);
    }
    if (numbers.size() != table.front().size()) {
      refuse(row.empty() ? origin : row.front().origin, owner,
             fmt::format("{} is ragged: row 1 has a length of {}, but row {} of {}", spec.name,
                         table.front().size(), table.size(), numbers.size()));
    }
  }
  if (table.front().empty() || std::max(std::ssize(table), std::ssize(table.front())) > domain->max_side) {
    refuse(origin, owner,
           fmt::format("{} is {} x {}, expected {}", spec.name, table.front().size(), table.size(),
                       spec.allowed()));
  }
  return table;
}

Value read_value(const OptionSpec& spec, const Setting& setting, std::string_view owner) {
  if (setting.rows) {
    return read_table(spec, setting, owner);
  }
  const std::optional<Value> value = parse_option(spec, setting.value.value);
  if (!value) {
    refuse(setting.value.origin, owner, wrong_value(spec, setting.value));
  }
  if (std::holds_alternative<FileName>(spec.domain)) {
    return (std::filesystem::path(setting.folder) / setting.value.value).string();
  }
  return *value;
}

/// What is printed for a setting if any of it came from the environment. Otherwise it is empty.
std::string unexpanded_text(const Setting& setting) {
  if (!setting.rows) {
    return setting.value.unexpanded;
  }
  bool is_expanded = false;
  std::vector<std::string> rows;
  for (const std::vector<Text>& row : *setting.rows) {
    std::vector<std::string> items;
    for (const Text& item : row) {
      is_expanded = is_expanded || !item.unexpanded.empty();
      items.push_back(item.shown());
    }
    rows.push_back(fmt::format("[{}]", fmt::join(items, ", ")));
  }
  return is_expanded ? fmt::format("[{}]", fmt::join(rows, ", ")) : "";
}

bool is_source(const NodeSpec& node) {
  return node.type.value.empty();
}

std::vector<std::string> known_keys(std::span<const OptionSpec> specs, const NodeSpec& node) {
  std::vector<std::string> keys;
  if (!is_source(node)) {
    keys = {"type", "input"};
  }
  for (const OptionSpec& spec : specs) {
    keys.push_back(spec.name);
  }
  return keys;
}

Value default_of(const OptionSpec& spec) {
  const std::optional<Value> value = parse_option(spec, spec.default_value);
  if (!value) {
    throw std::logic_error(fmt::format("the default of option {} is not {}", spec.name, spec.allowed()));
  }
  return *value;
}

}  // namespace

std::string OptionSpec::allowed() const {
  return std::visit(DomainInWords{}, domain);
}

Options::Options(std::span<const OptionSpec> specs, const NodeSpec& node, std::string_view owner) {
  for (const Setting& setting : node.settings) {
    const Text& key = setting.key;
    const auto spec = std::ranges::find(specs, key.value, &OptionSpec::name);
    if (spec == specs.end()) {
      refuse(key.origin, owner, unknown_name("key", key.value, known_keys(specs, node)));
    }
    if (!values_.emplace(spec->name, read_value(*spec, setting, owner)).second) {
      refuse(key.origin, owner, fmt::format("{} is given twice", spec->name));
    }
    // A stage or sink would print it, as a file's name or in `skysift check`.
    std::error_code ignored;
    if (!spec->is_secret && !is_source(node) && may_hold_password(setting.value.value) &&
        !std::filesystem::exists(std::filesystem::path(setting.folder) / setting.value.value, ignored)) {
      refuse(key.origin, owner, fmt::format("{} takes no URL or login that may hold a password", spec->name));
    }
    if (spec->is_secret) {
      stand_ins_.emplace(spec->name, kHidden);
    } else if (const std::string written = unexpanded_text(setting); !written.empty()) {
      stand_ins_.emplace(spec->name, written);
    }
  }
  for (const OptionSpec& spec : specs) {
    if (has(spec.name)) {
      continue;
    }
    if (spec.required) {
      refuse(node.name.origin, owner, fmt::format("{} is missing, expected {}", spec.name, spec.allowed()));
    }
    if (!spec.default_value.empty()) {
      values_.emplace(spec.name, default_of(spec));
    }
  }
}

std::string Options::to_string() const {
  const auto print = [](const auto& value) { return fmt::format("{}", value); };
  std::string line;
  for (const auto& [name, value] : values_) {
    const std::string shown = stand_ins_.contains(name) ? stand_ins_.at(name) : std::visit(print, value);
    line += fmt::format("{}{}={}", line.empty() ? "" : " ", name, shown);
  }
  return line;
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known) {
  std::string message = fmt::format("unknown {} {}", what, in_quotes(name));
  if (const std::optional<std::string> nearest = nearest_name(name, known)) {
    message += fmt::format("; did you mean {}?", in_quotes(*nearest));
  } else if (!known.empty() && known.size() <= kMaxNamesListed) {
    message += fmt::format("; expected {}", list_alternatives(known));
  }
  return message;
}

}  // namespace skysift
