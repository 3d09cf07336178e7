#include "stages/retarget/target_size.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/error.h"
#include "pipeline/core/picture.h"
#include "pipeline/text/parse_number.h"
#include "pipeline/text/wording.h"

namespace skysift::retarget {
namespace {

/// Width over height, from "16:9", "16/9", "16x9" or "1.78".
double parse_aspect(const std::string& text) {
  const std::size_t mark = text.find_first_of(":/xX");
  const double across = parse_number(text.substr(0, mark)).value_or(0);
  const double down = mark == std::string::npos ? 1 : parse_number(text.substr(mark + 1)).value_or(0);
  if (across <= 0 || down <= 0) {
    throw Error(
        fmt::format("aspect is {}, expected positive numbers as in 1:1, 16/9, 4x3 or 1.5", in_quotes(text)));
  }
  if (std::max(across / down, down / across) > kMaxPictureSide / 2.0) {
    throw Error(fmt::format("aspect is {}, and no picture can be so thin", in_quotes(text)));
  }
  return across / down;
}

int nearest_even(double side) {
  return 2 * static_cast<int>(std::lround(side / 2));
}

/// The largest even size of that shape within `in`.
Size fitted(double aspect, Size in) {
  const Size even{in.width / 2 * 2, in.height / 2 * 2};
  if (even.area() == 0) {
    throw Error(fmt::format("no picture with even sides fits into {}x{}; give a width and a height", in.width,
                            in.height));
  }
  if (even.height * aspect <= even.width) {
    return {nearest_even(even.height * aspect), even.height};
  }
  return {even.width, nearest_even(even.width / aspect)};
}

Size wanted_size(const Options& options, Size in) {
  const bool has_width = options.has("width");
  const bool has_height = options.has("height");
  const Size given{has_width ? options.integer("width") : in.width,
                   has_height ? options.integer("height") : in.height};
  if (!options.has("aspect")) {
    return has_width || has_height ? given : fitted(1, in);
  }
  const double aspect = parse_aspect(options.text("aspect"));
  if (has_width) {
    return {given.width, nearest_even(given.width / aspect)};
  }
  return has_height ? Size{nearest_even(given.height * aspect), given.height} : fitted(aspect, in);
}

void check_possible(Size size) {
  if (size.area() == 0 || !is_within_limits(size)) {
    throw Error(
        fmt::format("the result would be {}x{}, but a picture has 1 to {} pixels a side, and {} million "
                    "at most",
                    size.width, size.height, kMaxPictureSide, kMaxPicturePixels / 1'000'000));
  }
}

}  // namespace

void check_target(const Options& options) {
  const int given = options.has("width") + options.has("height") + options.has("aspect");
  if (given == 3) {
    throw Error("give at most two of width, height and aspect");
  }
  if (given == 2) {
    check_possible(wanted_size(options, {}));
  } else if (options.has("aspect")) {
    parse_aspect(options.text("aspect"));
  }
}

Size target_size(const Options& options, Size in) {
  const Size size = wanted_size(options, in);
  check_possible(size);
  check_picture_size({size.width, in.height});  // The width is done first.
  return size;
}

}  // namespace skysift::retarget
