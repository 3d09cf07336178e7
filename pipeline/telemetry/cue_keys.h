#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "pipeline/telemetry/fields.h"

namespace skysift::telemetry {

/// A name under which subtitles give a number. The position has rules of its own.
struct CueKey {
  /// How a key's number becomes its field's.
  enum Form {
    kPlain,
    kScaled,        ///< It is divided by the key's `divisor`.
    kFixedPoint,    ///< The same, but only in brackets and if it has no decimal point.
    kShutter,       ///< Outside brackets, a number alone is the denominator.
    kAfterPosition  ///< Camera internals before the position use the same letter.
  };

  std::string_view name;  ///< It is read in any letter case.
  Number member;
  std::optional<int> written_decimals = {};  ///< Set for the one key of a field that skysift writes.
  Form form = kPlain;
  double divisor = 1;
};

/// The names are DJI's and Autel's, save for `satellites`.
inline constexpr auto kCueKeys = std::to_array<CueKey>({
    {"rel_alt", &Telemetry::relative_altitude, 3},
    {"barometer", &Telemetry::relative_altitude},
    {"Hb", &Telemetry::relative_altitude},
    {"H", &Telemetry::relative_altitude, {}, CueKey::kAfterPosition},
    {"abs_alt", &Telemetry::altitude, 3},
    {"altitude", &Telemetry::altitude},
    {"satellites", &Telemetry::satellites, 0},
    {"D", &Telemetry::home_distance, 3, CueKey::kAfterPosition},
    {"H.S", &Telemetry::horizontal_speed, 3},
    {"V.S", &Telemetry::vertical_speed, 3},
    {"drone_yaw", &Telemetry::aircraft_yaw, 3},
    {"drone_pitch", &Telemetry::aircraft_pitch, 3},
    {"drone_roll", &Telemetry::aircraft_roll, 3},
    {"yaw", &Telemetry::aircraft_yaw},
    {"pitch", &Telemetry::aircraft_pitch},
    {"roll", &Telemetry::aircraft_roll},
    {"gb_yaw", &Telemetry::gimbal_yaw, 3},
    {"gb_pitch", &Telemetry::gimbal_pitch, 3},
    {"gb_roll", &Telemetry::gimbal_roll, 3},
    {"focal_len", &Telemetry::focal_length_35mm, 3, CueKey::kFixedPoint, 10},
    {"dzoom", &Telemetry::digital_zoom, 3},
    {"dzoom_ratio", &Telemetry::digital_zoom, {}, CueKey::kFixedPoint, 10'000},
    {"iso", &Telemetry::iso, 0},
    {"shutter", &Telemetry::exposure_time, 9, CueKey::kShutter},
    {"SS", &Telemetry::exposure_time, {}, CueKey::kShutter},
    {"TV", &Telemetry::exposure_time, {}, CueKey::kShutter},
    {"fnum", &Telemetry::f_number, 3, CueKey::kFixedPoint, 100},
    {"F-NUM", &Telemetry::f_number},
    {"F", &Telemetry::f_number},
    {"IR", &Telemetry::f_number},
    {"ev", &Telemetry::exposure_bias, 3},
    {"ct", &Telemetry::color_temperature, 0},
    {"flightTime", &Telemetry::flight_time},
    {"uavBat", &Telemetry::battery_voltage},
    {"delay", &Telemetry::link_delay, {}, CueKey::kScaled, 1000},
    {"bitrate", &Telemetry::link_bitrate, {}, CueKey::kScaled, 1e-6},
});

}  // namespace skysift::telemetry
