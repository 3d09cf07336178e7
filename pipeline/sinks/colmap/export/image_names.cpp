#include "pipeline/sinks/colmap/export/image_names.h"

#include <fmt/format.h>

#include "pipeline/storage/digest.h"

namespace skysift::mapping {
namespace {

/// Dense reconstruction adds endings of its own to the 255 bytes that a name may have.
constexpr std::size_t kLongestStem = 160;
constexpr std::size_t kDigestLetters = 12;

bool is_alphanumeric(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= 'a' && letter <= 'z');
}

}  // namespace

std::string image_name(std::string_view source, std::string_view part) {
  const std::string path = fmt::format("{}/{}", source, part);
  const std::size_t dot = path.rfind('.');
  const std::size_t cut = dot > kLongestStem ? dot - kLongestStem : 0;
  bool has_lost = cut > 0;
  std::string name;
  for (const char letter : path.substr(cut, dot - cut)) {
    // At the start, these would hide the file or look like an option.
    const bool is_plain_inside = letter == '.' || letter == '-' || letter == '~';
    if (is_alphanumeric(letter) || letter == '_' || (is_plain_inside && !name.empty())) {
      name += letter;
    } else {
      name += letter == '/' ? '+' : '_';
      has_lost |= letter != '/';
    }
  }
  if (has_lost) {
    name += '-' + digest_of(path).substr(0, kDigestLetters);
  }
  return name + path.substr(dot);
}

}  // namespace skysift::mapping
