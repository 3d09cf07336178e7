#include "app/shell/completion.h"

#include <algorithm>
#include <span>

#include "app/shell/help.h"

namespace skysift {
namespace {

/// Where on the command line the next word stands.
struct Cursor {
  const CLI::App* command = nullptr;    ///< The program itself, until a command has been named.
  const CLI::Option* option = nullptr;  ///< The latest option.
  int missing_values = 0;               ///< How many more values that option takes.
  std::size_t positionals = 0;          ///< How many positional arguments have been given.
};

Cursor cursor_after(const CLI::App& program, std::span<const std::string> words) {
  Cursor cursor{.command = &program};
  for (const std::string& word : words) {
    const auto named =
        cursor.command->get_subcommands([&](const CLI::App* command) { return command->get_name() == word; });
    if (cursor.missing_values > 0) {
      --cursor.missing_values;
    } else if (word.starts_with('-')) {
      const CLI::Option* own = cursor.command->get_option_no_throw(word);
      cursor.option = own != nullptr ? own : program.get_option_no_throw(word);
      cursor.missing_values = cursor.option != nullptr ? cursor.option->get_items_expected_min() : 0;
    } else if (!named.empty()) {
      cursor.command = named.front();
    } else {
      ++cursor.positionals;
    }
  }
  return cursor;
}

std::vector<std::string> long_options(const CLI::App& program, const CLI::App& command) {
  std::vector<std::string> names;
  for (const CLI::App* owner : {&program, &command}) {
    for (const CLI::Option* option : owner->get_options()) {
      for (const std::string& name : option->get_lnames()) {
        names.push_back("--" + name);
      }
    }
  }
  return names;
}

std::vector<std::string> plain_words(const Cursor& cursor, const Suggestions& suggestions) {
  const auto positionals =
      cursor.command->get_options([](const CLI::Option* option) { return option->get_positional(); });
  if (cursor.positionals < positionals.size()) {
    const auto found = suggestions.find(positionals[cursor.positionals]->get_name());
    return found != suggestions.end() ? found->second : std::vector<std::string>();
  }
  std::vector<std::string> names;
  for (const CLI::App* command : cursor.command->get_subcommands({})) {
    names.push_back(command->get_name());
  }
  return names;
}

}  // namespace

std::vector<std::string> complete_words(const CLI::App& program, const std::vector<std::string>& words,
                                        const Suggestions& suggestions) {
  if (words.empty()) {
    return {};
  }
  const std::string& begun = words.back();
  const Cursor cursor = cursor_after(program, std::span(words).first(words.size() - 1));
  std::vector<std::string> offers;
  if (cursor.missing_values > 0) {
    offers = choices_of(*cursor.option);
  } else if (begun.starts_with('-')) {
    offers = long_options(program, *cursor.command);
  } else {
    offers = plain_words(cursor, suggestions);
  }
  std::erase_if(offers, [&](const std::string& offer) { return !offer.starts_with(begun); });
  std::ranges::sort(offers);
  offers.erase(std::unique(offers.begin(), offers.end()), offers.end());
  return offers;
}

}  // namespace skysift
