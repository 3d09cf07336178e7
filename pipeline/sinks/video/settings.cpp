#include "pipeline/sinks/video/settings.h"

#include <algorithm>

#include "pipeline/core/error.h"
#include "pipeline/graph/only_option.h"

namespace skysift::video {

const std::vector<std::string>& preset_names() {
  static const std::vector<std::string> kNames{"ultrafast", "superfast", "veryfast", "faster",  "fast",
                                               "medium",    "slow",      "slower",   "veryslow"};
  return kNames;
}

bool is_preset_from(const std::string& preset, std::string_view fastest) {
  return std::ranges::find(preset_names(), preset) >= std::ranges::find(preset_names(), fastest);
}

std::vector<OptionSpec> option_specs() {
  return {
      {"codec", Choice{{"h264", "hevc", "lossless"}}, "h264", "lossless is H.264 that keeps every value"},
      {"quality", IntegerRange{1, 51}, "20", "The constant rate factor: lower is better, and larger"},
      {"preset", Choice{preset_names()}, "veryfast", "A slower one makes smaller files"},
      {"bits", Choice{{"auto", "8", "10"}}, "auto", "auto is 10 for HEVC of a source with more than 8"},
      {"encoder", Choice{{"auto", "software", "nvenc"}}, "auto",
       "auto takes NVENC if the graph runs on a GPU on which it works"},
      {"threads", IntegerRange{1, 128}, "",
       "For each software encoder. If unset, the bytes are the same on every machine"},
      {"rate", NumberRange{0.01, 1000}, "", "Show so many frames a second, as a time-lapse without sound"},
      {"segment", NumberRange{0.1, 86400}, "10", "Seconds in each of a camera's files"},
      only_option(),
      {.name = "url",
       .domain = AnyText{},
       .default_value = "",
       .help =
           "Write no files, but publish to rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH; PATH may hold {source}",
       .is_secret = true},
  };
}

void check_options(const Options& options) {
  if (options.text("codec") != "lossless") {
    return;
  }
  if (options.text("encoder") == "nvenc") {
    throw Error("codec lossless is encoded in software; leave encoder out");
  }
  if (options.text("bits") != "auto") {
    throw Error("codec lossless keeps the depth of its input; leave bits out");
  }
}

Settings read_settings(const Options& options) {
  Settings settings;
  if (const std::string& codec = options.text("codec"); codec != "h264") {
    settings.codec = codec == "hevc" ? Codec::kHevc : Codec::kLossless;
  }
  settings.quality = options.integer("quality");
  settings.preset = options.text("preset");
  settings.threads = options.has("threads") ? std::optional(options.integer("threads")) : std::nullopt;
  settings.rate = options.has("rate") ? std::optional(options.number("rate")) : std::nullopt;
  return settings;
}

}  // namespace skysift::video
