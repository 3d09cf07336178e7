#include <gtest/gtest.h>

#include "pipeline/sinks/video/pictures.h"

namespace skysift::video {
namespace {

std::uint16_t& deep_sample(const AVFrame& picture, int plane, int x, std::ptrdiff_t y) {
  return reinterpret_cast<std::uint16_t*>(picture.data[plane] + y * picture.linesize[plane])[x];
}

// Only NVENC takes this form, so no test of the whole program gets here without such a card.
TEST(VideoPictures, P010HasTheValuesInItsHighBitsWithUBeforeV) {
  const av::Owned<AVFrame> planar = black_picture({{6, 4}, AV_PIX_FMT_YUV420P10, {}});
  deep_sample(*planar, 0, 5, 3) = 1023;
  deep_sample(*planar, 1, 2, 1) = 1;
  deep_sample(*planar, 2, 2, 1) = 2;
  const av::Owned<AVFrame> packed = to_p010(*planar);
  EXPECT_EQ(packed->format, AV_PIX_FMT_P010);
  EXPECT_EQ(deep_sample(*packed, 0, 0, 0), 0x1000);
  EXPECT_EQ(deep_sample(*packed, 0, 5, 3), 0xFFC0);
  EXPECT_EQ(deep_sample(*packed, 1, 0, 0), 0x8000);
  EXPECT_EQ(deep_sample(*packed, 1, 4, 1), 0x0040);
  EXPECT_EQ(deep_sample(*packed, 1, 5, 1), 0x0080);
}

}  // namespace
}  // namespace skysift::video
