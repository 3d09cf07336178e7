#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace skysift {

/// The words that an option takes, if it takes no others.
std::vector<std::string> choices_of(const CLI::Option& option);

/// What follows an option's name, as in " DIR" or " auto|cpu|cuda". Empty for a flag or a positional.
std::string value_of(const CLI::Option& option);

/// Its description, with its default.
std::string meaning_of(const CLI::Option& option);

/// Writes --help in those terms, in place of the parser's names for types and checks.
class HelpFormatter : public CLI::Formatter {
 public:
  [[nodiscard]] std::string make_option_opts(const CLI::Option* option) const override;
  [[nodiscard]] std::string make_option_desc(const CLI::Option* option) const override;
};

}  // namespace skysift
