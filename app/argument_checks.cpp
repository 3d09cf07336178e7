#include "app/argument_checks.h"

#include <fmt/format.h>

#include <CLI/Error.hpp>
#include <cmath>

#include "pipeline/text/looks_like_url.h"
#include "pipeline/text/parse_number.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

NumberReader number_reader(double least, double most, bool is_whole) {
  return [=](const std::string& text) {
    const std::optional<double> number = parse_number(text);
    if (!number || *number < least || *number > most || (is_whole && *number != std::floor(*number))) {
      throw CLI::ValidationError(fmt::format("it is {}, expected a {}number in {}..{}", in_quotes(text),
                                             is_whole ? "whole " : "", least, most));
    }
    return fmt::format("{}", *number);
  };
}

}  // namespace

std::string check_path_argument(const std::string& path) {
  if (path.empty()) {  // As from a variable that is not set. It would mean the working folder.
    return "the path is empty";
  }
  if (path == "~" || path.starts_with("~/")) {  // A folder of that name is dangerous to remove.
    return "the shell has left the ~ as it is; write $HOME";
  }
  // These would end up in the log, or as a name on the disk.
  if (looks_like_url(path)) {
    return "expected a path, not a URL";
  }
  return may_be_login(path) ? "this looks like a login; if it is a path, begin it with ./" : "";
}

NumberReader number_in(double least, double most) {
  return number_reader(least, most, /*is_whole=*/false);
}

NumberReader whole_number_in(int least, int most) {
  return number_reader(least, most, /*is_whole=*/true);
}

}  // namespace skysift
