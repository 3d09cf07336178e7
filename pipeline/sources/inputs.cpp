#include "pipeline/sources/inputs.h"

#include <algorithm>
#include <array>
#include <span>

#include "pipeline/text/letters.h"

namespace skysift {
namespace {

constexpr auto kVideoExtensions = std::to_array<std::string_view>(
    {".264", ".265", ".3gp", ".asf",  ".avi", ".flv", ".h264", ".h265", ".hevc", ".ivf",  ".m2ts", ".m4v",
     ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf",  ".ogv",  ".ts",   ".webm", ".wmv",  ".y4m"});
constexpr auto kStillExtensions = std::to_array<std::string_view>(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"});

bool has_extension(std::string_view name, std::span<const std::string_view> extensions) {
  return std::ranges::any_of(extensions, [&](std::string_view extension) {
    return name.size() > extension.size() &&
           equal_in_any_case(name.substr(name.size() - extension.size()), extension);
  });
}

/// Takes the leading digits off `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

bool is_video_name(std::string_view name) {
  return has_extension(name, kVideoExtensions);
}

bool is_still_name(std::string_view name) {
  return has_extension(name, kStillExtensions);
}

bool natural_less(std::string_view a, std::string_view b) {
  const bool tie_break = a < b;
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view left = take_number(a);
      const std::string_view right = take_number(b);
      if (left != right) {
        return std::pair(left.size(), left) < std::pair(right.size(), right);
      }
    } else if (lower_case(a.front()) != lower_case(b.front())) {
      return static_cast<unsigned char>(lower_case(a.front())) <
             static_cast<unsigned char>(lower_case(b.front()));
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? tie_break : a.empty();
}

}  // namespace skysift
