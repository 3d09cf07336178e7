#include "pipeline/sources/rtsp/challenge.h"

#include <cctype>
#include <iomanip>
#include <sstream>

#include "pipeline/text/wording.h"

namespace skysift::rtsp {
namespace {

/// The values of all WWW-Authenticate headers. A line that begins with white space continues the one before.
std::vector<std::string> offers_in(std::string_view head) {
  std::vector<std::string> offers;
  std::istringstream lines{std::string(head)};
  bool is_offer = false;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(' ') && !line.starts_with('\t')) {
      const std::size_t colon = line.find(':');
      is_offer = colon != std::string::npos && to_lower(trim(line.substr(0, colon))) == "www-authenticate";
      line.erase(0, colon + 1);
      offers.resize(offers.size() + (is_offer ? 1 : 0));
    }
    if (is_offer) {
      std::erase(line, '\r');
      offers.back() += line;
    }
  }
  return offers;
}

/// Reads up to white space or one of `ends`, and then skips the white space.
std::string read_word(std::istream& text, std::string_view ends) {
  std::string word;
  while (text.peek() != EOF && std::isspace(text.peek()) == 0 &&
         ends.find(static_cast<char>(text.peek())) == std::string_view::npos) {
    word += static_cast<char>(text.get());
  }
  text >> std::ws;
  return word;
}

std::string read_value(std::istream& text) {
  if ((text >> std::ws).peek() != '"') {
    return read_word(text, ",");
  }
  std::string value;
  text >> std::quoted(value);
  return value;
}

}  // namespace

std::vector<Challenge> challenges_in(std::string_view head) {
  std::vector<Challenge> challenges;
  for (const std::string& offer : offers_in(head)) {
    for (std::istringstream text(offer); (text >> std::ws).peek() != EOF;) {
      const std::string name = to_lower(read_word(text, ",="));
      if (text.peek() == '=') {
        const std::string value = read_value(text.ignore());
        if (!challenges.empty()) {
          challenges.back().parameters.emplace(name, value);
        }
      } else if (!name.empty()) {
        challenges.push_back({name});
      } else {
        text.ignore();
      }
    }
  }
  return challenges;
}

}  // namespace skysift::rtsp
