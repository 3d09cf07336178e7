#include "pipeline/telemetry/cue_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "pipeline/telemetry/cue_keys.h"
#include "pipeline/telemetry/scanning.h"
#include "pipeline/text/letters.h"

namespace skysift::telemetry {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kUnreadable = "the position cannot be read";
constexpr std::string_view kImpossible = "the position is not on the Earth";
constexpr std::string_view kUnknownOrder =
    "nothing tells which of the two numbers is the latitude; --coordinates sets their order";
constexpr std::string_view kSeemsSwapped =
    "the latitude is beyond 90 degrees; --coordinates sets the order of the two numbers";

constexpr bool is_letter(char letter) {
  return lower_case(letter) >= 'a' && lower_case(letter) <= 'z';
}

std::string_view take_word(std::string_view& text) {
  const auto belongs = [](char letter) {
    return is_letter(letter) || is_digit(letter) || letter == '_' || letter == '.' || letter == '-';
  };
  const std::string_view word = text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
  text.remove_prefix(word.size());
  return word;
}

/// Takes "(a, b, c)". Gives nothing, and takes the line, if it is not closed on that line.
std::vector<std::string_view> take_tuple(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_of(")\n"), text.size());
  std::string_view inside = text.substr(0, end);
  text.remove_prefix(end);
  std::vector<std::string_view> items;
  while (text.starts_with(')') && take_one_of(inside, "(,")) {
    take_spaces(inside);
    const std::string_view item = inside.substr(0, inside.find(','));
    inside.remove_prefix(item.size());
    items.push_back(item.substr(0, item.find_last_not_of(' ') + 1));
  }
  return items;
}

struct Coordinate {
  std::optional<double> degrees;
  char hemisphere = 0;  ///< In lower case; 0 if none is given.
  bool is_readable = false;
};

/// Reads all of "-11.5", "S: 11.5" or "n/a".
Coordinate read_coordinate(std::string_view text) {
  if (equal_in_any_case(text, "n/a")) {
    return {std::nullopt, 0, true};
  }
  Coordinate coordinate;
  if (text.size() > 1 && is_letter(text[0]) && text[1] == ':') {
    coordinate.hemisphere = lower_case(text[0]);
    text.remove_prefix(2);
    take_spaces(text);
  }
  const std::optional<double> number = take_decimal(text);
  if (number && text.empty()) {
    const bool is_negative = coordinate.hemisphere == 's' || coordinate.hemisphere == 'w';
    coordinate.degrees = is_negative ? -std::abs(*number) : *number;
    coordinate.is_readable = true;
  }
  return coordinate;
}

class CueReader {
 public:
  CueReader(std::string_view text, CoordinateOrder order)
      : text_(without_cut_value(text)), rest_(text_), order_(order) {}

  CueText read() {
    while (!rest_.empty()) {
      if (is_letter(rest_.front())) {
        read_entry(take_word(rest_));
      } else if (is_digit(rest_.front())) {
        read_date_or_skip();
      } else {
        const bool opens = rest_.size() > 1 && rest_[0] == '[' && !is_digit(rest_[1]);
        in_brackets_ = opens || (in_brackets_ && rest_.front() != ']');
        rest_.remove_prefix(1);
      }
    }
    correct_units();
    check_position();
    tidy(cue_.values);
    // Ordinary subtitles hold a key or two by chance.
    cue_.is_telemetry = has_position_key_ || cue_.keys >= 3;
    return cue_.is_telemetry ? std::move(cue_) : CueText();
  }

 private:
  void read_entry(std::string_view word) {
    take_spaces(rest_);
    if (rest_.starts_with('(')) {
      read_tuple(word, take_tuple(rest_));
      return;
    }
    const bool has_colon = take_one_of(rest_, ":/");
    take_spaces(rest_);
    const bool is_misspelt = equal_in_any_case(word, "longtitude");
    if (is_misspelt || equal_in_any_case(word, "longitude") || equal_in_any_case(word, "latitude")) {
      may_be_radians_ |= is_misspelt;
      if (has_colon && in_brackets_) {
        read_labelled_coordinate(equal_in_any_case(word, "latitude") ? cue_.values.latitude
                                                                     : cue_.values.longitude);
      }
    } else if (const auto key = std::ranges::find_if(
                   kCueKeys, [&](const CueKey& known) { return equal_in_any_case(word, known.name); });
               key != kCueKeys.end()) {
      read_value(*key);
      has_plain_altitude_ |= key->name == "altitude";
    }
  }

  void read_value(const CueKey& key) {
    if (key.form == CueKey::kAfterPosition && !has_position_key_) {
      return;
    }
    if (key.member == &Telemetry::f_number) {
      take_one_of(rest_, "Ff");
    }
    const std::string_view start = rest_;
    std::optional<double> value = take_decimal(rest_);
    if (!value) {
      cue_.keys += has_position_key_ ? 1 : 0;
      return;
    }
    const bool is_whole = start.substr(0, start.size() - rest_.size()).find('.') == kNone;
    if (take_one_of(rest_, "/")) {
      *value /= take_decimal(rest_).value_or(0);  // `tidy` drops what is not finite.
    } else if (key.form == CueKey::kShutter && !in_brackets_) {
      value = 1 / *value;
    } else if (key.form == CueKey::kScaled || (key.form == CueKey::kFixedPoint && in_brackets_ && is_whole)) {
      *value /= key.divisor;
    }
    set(key.member, value);
  }

  void read_labelled_coordinate(std::optional<double>& degrees) {
    const std::string_view written = rest_.substr(0, rest_.find_first_of("] \n"));
    rest_.remove_prefix(written.size());
    const Coordinate coordinate = read_coordinate(written);
    cue_.problem = coordinate.is_readable ? cue_.problem : kUnreadable;
    degrees = degrees ? degrees : coordinate.degrees.value_or(NAN);
    has_position_key_ = true;
    ++cue_.keys;
  }

  void read_tuple(std::string_view word, std::vector<std::string_view> items) {
    const auto is_coordinate = [](std::string_view item) { return read_coordinate(item).is_readable; };
    if ((equal_in_any_case(word, "gps") || equal_in_any_case(word, "rtk")) && items.size() > 1 &&
        std::ranges::any_of(items, is_coordinate)) {
      read_position(items);
    } else if (equal_in_any_case(word, "barometer") && items.size() == 1) {
      set(&Telemetry::relative_altitude, take_decimal(items[0]));
    } else if ((equal_in_any_case(word, "f.pry") || equal_in_any_case(word, "g.pry")) && items.size() == 3) {
      const bool is_gimbal = equal_in_any_case(word, "g.pry");
      set(is_gimbal ? &Telemetry::gimbal_pitch : &Telemetry::aircraft_pitch, take_decimal(items[0]));
      set(is_gimbal ? &Telemetry::gimbal_roll : &Telemetry::aircraft_roll, take_decimal(items[1]));
      set(is_gimbal ? &Telemetry::gimbal_yaw : &Telemetry::aircraft_yaw, take_decimal(items[2]));
    }
  }

  /// The third item tells the layouts apart. A bare one counts satellites. One in metres is a height if the
  /// coordinates have hemispheres; otherwise it is no height, and marks the layout that has the latitude
  /// first. In any other layout, only a number beyond 90 tells which is the longitude.
  void read_position(const std::vector<std::string_view>& items) {
    ++cue_.keys;
    if (std::exchange(has_position_key_, true)) {
      return;
    }
    if (items.size() > 3) {
      cue_.problem = kUnreadable;
      return;
    }
    const Coordinate first = read_coordinate(items[0]);
    const Coordinate second = read_coordinate(items[1]);
    std::string_view third = items.size() == 3 ? items[2] : "";
    const bool is_in_metres = third.ends_with('M') || third.ends_with('m');

    bool latitude_is_first =
        order_ == CoordinateOrder::kByLayout ? is_in_metres : order_ == CoordinateOrder::kLatitudeFirst;
    bool is_order_known = true;
    if (first.hemisphere != 0) {
      latitude_is_first = first.hemisphere == 'n' || first.hemisphere == 's';
      cue_.values.relative_altitude = is_in_metres ? take_decimal(third) : std::nullopt;
    } else if (const std::optional<int> count = take_count(third); count && third.empty()) {
      cue_.values.satellites = *count;
    } else if (order_ == CoordinateOrder::kByLayout && !is_in_metres) {
      latitude_is_first = std::abs(second.degrees.value_or(0)) > 90;
      is_order_known = latitude_is_first || std::abs(first.degrees.value_or(0)) > 90 ||
                       first.degrees == second.degrees;  // As they are without a fix.
    }
    has_bare_pair_ = first.hemisphere == 0;
    cue_.problem = first.is_readable && second.is_readable ? "" : kUnreadable;
    if (!is_order_known) {
      cue_.problem = cue_.problem.empty() ? kUnknownOrder : cue_.problem;
      return;
    }
    cue_.values.latitude = (latitude_is_first ? first : second).degrees.value_or(NAN);
    cue_.values.longitude = (latitude_is_first ? second : first).degrees.value_or(NAN);
  }

  void read_date_or_skip() {
    std::optional<std::string> date_time = take_date_time(rest_);
    if (!date_time) {
      take_word(rest_);
    } else if (cue_.values.date_time.empty()) {
      cue_.values.date_time = std::move(*date_time);
    }
  }

  /// The first value of a field counts, in case a lost time line has joined two cues.
  void set(Number member, std::optional<double> value) {
    ++cue_.keys;
    if (!(cue_.values.*member)) {
      cue_.values.*member = value;
    }
  }

  void correct_units() {
    using std::numbers::pi;
    Telemetry& values = cue_.values;
    // Some Mavic Air 2 firmware writes radians. As degrees, these would be open sea in the Gulf of Guinea.
    if (may_be_radians_ && values.latitude && values.longitude && std::abs(*values.latitude) <= pi / 2 &&
        std::abs(*values.longitude) <= pi) {
      *values.latitude *= 180 / pi;
      *values.longitude *= 180 / pi;
    }
    // The DJI FPV gives tens of metres. Other aircraft with this font size call the key abs_alt.
    if (has_plain_altitude_ && values.altitude && text_.find("size=\"28\"") != kNone) {
      *values.altitude *= 10;
    }
  }

  void check_position() {
    const double latitude = std::abs(cue_.values.latitude.value_or(0));
    const double longitude = std::abs(cue_.values.longitude.value_or(0));
    if (latitude > 90 || longitude > 180) {
      cue_.problem = has_bare_pair_ && latitude <= 180 && longitude <= 90 ? kSeemsSwapped : kImpossible;
    }
  }

  const std::string_view text_;
  std::string_view rest_;
  const CoordinateOrder order_;
  CueText cue_;
  bool in_brackets_ = false;
  bool has_position_key_ = false;
  bool has_bare_pair_ = false;
  bool has_plain_altitude_ = false;
  bool may_be_radians_ = false;
};

}  // namespace

std::string_view without_cut_value(std::string_view text) {
  if (text.empty() || text.back() == '\n') {
    return text;
  }
  if (const std::size_t mark = text.find_last_of("[]()\n");
      mark != kNone && (text[mark] == '[' || text[mark] == '(')) {
    return text.substr(0, mark);
  }
  const std::string_view head = text.substr(0, text.find_last_not_of("0123456789/") + 1);
  return head.ends_with('.') ? text : head;
}

CueText read_cue_text(std::string_view text, CoordinateOrder order) {
  return CueReader(text, order).read();
}

bool is_telemetry(std::string_view text) {
  return read_cue_text(text, CoordinateOrder::kByLayout).is_telemetry;
}

std::string cue_text_of(const Telemetry& values) {
  std::string text = values.date_time + '\n';
  if (values.latitude && values.longitude) {
    text += fmt::format("[latitude: {:.8f}] [longitude: {:.8f}] ", *values.latitude, *values.longitude);
  }
  for (const CueKey& key : kCueKeys) {
    if (const std::optional<double>& value = values.*key.member; value && key.written_decimals) {
      text += fmt::format("[{}: {:.{}f}] ", key.name, *value, *key.written_decimals);
    }
  }
  return text;
}

}  // namespace skysift::telemetry
