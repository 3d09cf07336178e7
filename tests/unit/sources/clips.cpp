#include "tests/unit/sources/clips.h"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <set>
#include <stdexcept>

#include "tests/unit/wire/samples.h"

namespace skysift::clips {
namespace {

namespace fs = std::filesystem;

/// Each frame of this pattern differs from the others.
std::string pattern(int frames = kFrames) {
  return fmt::format("-f lavfi -i testsrc2=size=96x64:rate=25 -frames:v {} -pix_fmt yuv420p", frames);
}

std::string h264(int gop = kGop) {
  return fmt::format("-c:v libx264 -threads 1 -preset veryfast -g {} -sc_threshold 0 -b_strategy 0", gop);
}

std::string hevc(std::string_view settings) {
  return fmt::format(
      "-c:v libx265 -preset ultrafast -x265-params "
      "log-level=none:pools=none:frame-threads=1:scenecut=0:bframes=4:keyint={0}:min-keyint={0}:{1}",
      kGop, settings);
}

const std::map<std::string, std::string>& encoded() {
  static const std::map<std::string, std::string> kOptions{
      {"h264.mp4", pattern() + " " + h264()},
      {"h264_all_key_frames.mp4", pattern() + " " + h264(1)},
      {"h264_open_gop.mp4", pattern() + " " + h264() + " -x264-params open-gop=1"},
      {"h264_many_gops.mp4", pattern(20 * kGop) + " " + h264()},
      {"h264_short_open_gops.mp4", pattern(100) + " " + h264(5) + " -bf 4 -x264-params open-gop=1:ref=3"},
      {"h264_deep_open_gops.mp4",
       pattern(200) + " " + h264(24) + " -bf 7 -x264-params open-gop=1:ref=6:b-pyramid=strict"},
      {"h264_long_gop.mp4", pattern(kLongFrames) + " " + h264(kLongFrames - kGop)},
      {"h264_refresh.mp4", pattern() + " " + h264() + " -x264-params intra-refresh=1:slices=2"},
      {"hevc_without_b_frames.mp4", pattern() + " " + hevc("open-gop=1:bframes=0:ref=3")},
      // Its order of display has five bits, and so wraps.
      {"hevc_layers.mp4", pattern() + " " + hevc("open-gop=1:temporal-layers=1:log2-max-poc-lsb=5")},
      {"hevc.mp4", pattern() + " " + hevc("open-gop=0")},
      {"hevc_open_gop.mp4", pattern() + " " + hevc("open-gop=1")},
      {"hevc_leading_pictures.mp4", pattern() + " " + hevc("open-gop=0:radl=2")},
      {"hevc_first_half.ts", pattern(kFrames / 2) + " " + hevc("open-gop=0")},
      {"hevc_second_half.ts", pattern(kFrames / 2) + " -vf negate " + hevc("open-gop=0:ctu=16:signhide=1")},
  };
  return kOptions;
}

struct Copy {
  std::string original;
  int skipped_frames = 0;
};

const std::map<std::string, Copy>& copied() {
  static const std::map<std::string, Copy> kCopies{
      {"h264.ts", {"h264.mp4"}},
      {"h264_open_gop.ts", {"h264_open_gop.mp4"}},
      {"h264_open_gop.mkv", {"h264_open_gop.mp4"}},
      {"h264_open_gop.h264", {"h264_open_gop.mp4"}},
      {"h264_edit_list.mp4", {"h264.mp4", kHiddenFrames}},
      {"hevc_edit_list.mp4", {"hevc_open_gop.mp4", kHiddenFrames}},
      {"hevc_from_second_gop.mp4", {"hevc_open_gop.mp4", kGop + kHiddenFrames}},
      {"headers_once.h264", {"h264.mp4"}},
      {"headers_once.hevc", {"hevc_open_gop.mp4"}},
  };
  return kCopies;
}

void ffmpeg(const std::string& options, const fs::path& output) {
  const std::string command = fmt::format("ffmpeg -nostdin -v error {} '{}'", options, output.string());
  if (std::system(command.c_str()) != 0) {  // NOLINT(bugprone-command-processor): the words are our own.
    throw std::runtime_error("failed: " + command);
  }
}

/// Leaves only the first parameter set of each type in a raw stream.
void drop_repeated_headers(const fs::path& path) {
  const std::string start_code("\0\0\1", 3);
  const bool is_hevc = path.extension() == ".hevc";
  const std::set<int> header_types = is_hevc ? std::set{32, 33, 34} : std::set{7, 8};
  const std::string stream = samples::read_file(path);
  std::string kept;
  std::set<int> seen;
  for (std::size_t at = stream.find(start_code), next = 0; at != std::string::npos; at = next) {
    next = stream.find(start_code, at + start_code.size());
    const int header = static_cast<unsigned char>(stream.at(at + start_code.size()));
    const int type = is_hevc ? header >> 1 & 0x3F : header & 0x1F;
    if (!header_types.contains(type) || seen.insert(type).second) {
      kept += stream.substr(at, next - at);
    }
  }
  samples::write_file(path, kept);
}

}  // namespace

fs::path named(const std::string& name) {
  static const samples::Folder kFolder;
  fs::path path = kFolder / name;
  if (fs::exists(path)) {
    return path;
  }
  if (encoded().contains(name)) {
    ffmpeg(encoded().at(name), path);
    return path;
  }
  if (name == "hevc_joined.mp4") {  // Its header has the parameter sets of the first half only.
    const fs::path list = kFolder / "halves.txt";
    samples::write_file(list,
                        fmt::format("file {}\nfile {}\n", named("hevc_first_half.ts").filename().string(),
                                    named("hevc_second_half.ts").filename().string()));
    ffmpeg(fmt::format("-f concat -i '{}' -c copy", list.string()), path);
    return path;
  }
  const Copy& copy = copied().at(name);
  ffmpeg(fmt::format("-ss {}ms -i '{}' -c copy", 40 * copy.skipped_frames, named(copy.original).string()),
         path);
  if (name.starts_with("headers_once")) {
    drop_repeated_headers(path);
  }
  return path;
}

}  // namespace skysift::clips
