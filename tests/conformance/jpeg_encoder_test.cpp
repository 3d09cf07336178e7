// The JPEG encoder, against libjpeg.

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "pipeline/media/images/encode_image.h"
#include "tests/conformance/support/backends.h"
#include "tests/conformance/support/random.h"

namespace skysift::conformance {
namespace jpeg_encoder_test {
namespace {

std::vector<std::byte> file_of_libjpeg(const PixelRows& image, int quality) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct encoder{};
  encoder.err = jpeg_std_error(&errors);
  jpeg_create_compress(&encoder);
  unsigned char* memory = nullptr;
  unsigned long bytes = 0;
  jpeg_mem_dest(&encoder, &memory, &bytes);
  encoder.image_width = image.size.width;
  encoder.image_height = image.size.height;
  encoder.input_components = image.channels;
  encoder.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, quality, /*force_baseline=*/TRUE);
  encoder.comp_info[0].h_samp_factor = encoder.comp_info[0].v_samp_factor =
      image.channels > 1 && quality < 90 ? 2 : 1;
  jpeg_start_compress(&encoder, TRUE);
  for (int y = 0; y < image.size.height; ++y) {
    auto* row = const_cast<JSAMPROW>(image.row(y));
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(memory, std::free);
  const std::span file = std::as_bytes(std::span(memory, bytes));
  return {file.begin(), file.end()};
}

/// Each block is flat, noisy or checkered, up to the extremes: the largest coefficients and the longest runs.
std::vector<std::byte> make_blocks(Size size, int channels, Random& random) {
  std::vector<int> styles(size.area() * channels);
  for (int& style : styles) {
    style = random.below(1 << 16);
  }
  std::vector<std::byte> pixels;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int channel = 0; channel < channels; ++channel) {
        const int style = styles[(y / 8 * size.width + x / 8) * channels + channel];
        const int level = style >> 8;
        const int choices[] = {0,
                               255,
                               level,
                               255 * (x / 4 % 2),
                               255 * random.below(2),
                               random.below(level + 1),
                               (x + y) % 2 * level,
                               level ^ random.below(8)};
        pixels.push_back(static_cast<std::byte>(choices[style % std::size(choices)]));
      }
    }
  }
  return pixels;
}

TEST_P(Conformance, JpegFilesAreThoseOfLibjpeg) {
  use_backend(GetParam());
  Random random(1);
  for (const Size size : {Size{1, 1}, {8, 8}, {7, 33}, {128, 16}, {129, 9}, {63, 17}, {395, 61}}) {
    for (const int channels : {1, 3}) {
      const std::vector<std::byte> pixels = make_blocks(size, channels, random);
      const PixelRows image(size, channels, pixels);
      for (const int quality : {1, 40, 89, 90, 95, 100}) {
        EXPECT_TRUE(encode_jpeg(image, quality) == file_of_libjpeg(image, quality))
            << size.width << 'x' << size.height << 'x' << channels << " at quality " << quality;
      }
    }
  }
}

}  // namespace
}  // namespace jpeg_encoder_test
}  // namespace skysift::conformance
