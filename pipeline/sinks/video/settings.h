#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/graph/options.h"

namespace skysift::video {

class PiecesAhead;

enum class Codec { kH264, kHevc, kLossless };

/// What one sink does with all of its sources.
struct Settings {
  Codec codec = Codec::kH264;
  int quality = 0;  ///< The constant rate factor.
  std::string preset;
  std::optional<int> threads;
  std::optional<double> rate;  ///< If set, frames are shown at this rate, whatever their times.

  bool is_gray = false;
  bool is_rendering = false;  ///< The colours stand for numbers, so the source's colour tags do not apply.
  int camera_burst = 0;       ///< Frames that may come at once when a camera stops.
  std::shared_future<bool> has_nvenc;  ///< Asking takes a moment, so it is done while the run starts.
  bool needs_nvenc = false;
  std::shared_ptr<PiecesAhead> pieces_ahead;
};

/// x264's and x265's, from the fastest on.
const std::vector<std::string>& preset_names();
/// Whether it is `fastest`, or a slower one.
bool is_preset_from(const std::string& preset, std::string_view fastest);

std::vector<OptionSpec> option_specs();
/// Throws Error if options contradict each other.
void check_options(const Options& options);
/// The first group of members.
Settings read_settings(const Options& options);

}  // namespace skysift::video
