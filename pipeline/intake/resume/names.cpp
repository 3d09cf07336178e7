#include "pipeline/intake/resume/names.h"

#include <fmt/format.h>

#include <clocale>
#include <cwctype>
#include <filesystem>

#include "pipeline/text/describe.h"
#include "pipeline/text/wording.h"

namespace skysift {

namespace fs = std::filesystem;

std::string name_key(std::string_view name) {
  static auto* const kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::u32string letters = fs::path(to_lower(escape_invalid_utf8(name))).u32string();
  for (char32_t& letter : letters) {
    letter = kUnicode != nullptr ? towlower_l(letter, kUnicode) : letter;
  }
  return fs::path(letters);
}

std::string numbered_name(const std::string& name, int number) {
  const fs::path path = name;
  return path.parent_path() / fmt::format("{}~{}{}", path.stem().native(), number, path.extension().native());
}

}  // namespace skysift
