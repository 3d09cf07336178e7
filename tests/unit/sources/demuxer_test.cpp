#include "pipeline/media/demuxer.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/unit/sources/clips.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

/// Reads a copy of the clip, whose size changes after it is opened. Returns the damage that is reported.
std::vector<std::string> damage_after_resizing(const std::string& clip, double factor) {
  const samples::Folder folder;
  const std::filesystem::path path = folder / clip;
  std::filesystem::copy_file(clips::named(clip), path);
  std::vector<std::string> causes;
  Demuxer demuxer(path, [&](const std::string& cause) { causes.push_back(cause); });
  std::filesystem::resize_file(path,
                               static_cast<std::uintmax_t>(factor * static_cast<double>(file_size(path))));
  while (demuxer.read()) {
  }
  return causes;
}

TEST(Demuxer, AFileThatShrinksWhileItIsReadIsDamaged) {
  for (const char* clip : {"h264_long_gop.mp4", "hevc_first_half.ts"}) {
    for (const double factor : {0.0, 0.5}) {
      EXPECT_THAT(damage_after_resizing(clip, factor),
                  testing::Contains(testing::HasSubstr("cut or overwritten while it was read")))
          << clip << factor;
    }
  }
}

TEST(Demuxer, AFileThatKeepsItsSizeOrGrowsIsNot) {
  for (const double factor : {1.0, 1.5}) {
    EXPECT_THAT(damage_after_resizing("h264_long_gop.mp4", factor), testing::IsEmpty()) << factor;
  }
}

}  // namespace
}  // namespace skysift
