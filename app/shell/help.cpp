#include "app/shell/help.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace skysift {

// CLI11 tells an option's checks only within the name of its type, as in "TEXT:{auto,cpu,cuda}".
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t open = type.find('{');
  if (open == std::string::npos) {
    return {};
  }
  return CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
}

std::string value_of(const CLI::Option& option) {
  if (option.get_positional() || option.get_items_expected_min() == 0) {
    return "";
  }
  if (const std::vector<std::string> choices = choices_of(option); !choices.empty()) {
    return fmt::format(" {}", fmt::join(choices, "|"));
  }
  return " " + option.get_type_name();
}

std::string meaning_of(const CLI::Option& option) {
  if (value_of(option).empty() || option.get_default_str().empty()) {
    return option.get_description();
  }
  return fmt::format("{} (default: {})", option.get_description(), option.get_default_str());
}

std::string HelpFormatter::make_option_opts(const CLI::Option* option) const {
  return value_of(*option);
}

std::string HelpFormatter::make_option_desc(const CLI::Option* option) const {
  return meaning_of(*option);
}

}  // namespace skysift
