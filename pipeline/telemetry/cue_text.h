#pragma once

#include <string>
#include <string_view>

#include "pipeline/core/telemetry.h"
#include "pipeline/graph/source_spec.h"

namespace skysift::telemetry {

struct CueText {
  Telemetry values;
  int keys = 0;               ///< How many known keys it has, with or without a value.
  bool is_telemetry = false;  ///< Otherwise it is an ordinary subtitle.
  std::string_view problem;   ///< If set, why the position that it gives cannot be used.
};

/// Reads the text of a drone's subtitle, in any of the layouts of docs/telemetry.md. A text that does not end
/// in a line feed may be cut short, so a value at its end is used only if it seems whole.
CueText read_cue_text(std::string_view text, CoordinateOrder order);

/// Otherwise it is an ordinary subtitle.
bool is_telemetry(std::string_view text);

/// The values that drones put into subtitles, as they would write them.
std::string cue_text_of(const Telemetry& values);

/// Leaves out an open bracket or parenthesis at the end, and a whole number, which may have lost digits.
/// A text that ends in a line feed is whole.
std::string_view without_cut_value(std::string_view text);

}  // namespace skysift::telemetry
