// The decoders of baseline JPEG, against libjpeg.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <vector>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "pipeline/core/error.h"
#include "pipeline/sources/jpeg/decode.h"
#include "tests/conformance/support/backends.h"
#include "tests/conformance/support/random.h"

namespace skysift::conformance {
namespace jpeg_test {
namespace {

using Bytes = std::vector<std::uint8_t>;

struct Form {
  Size size;
  Size luma_blocks;  ///< In a unit. None for a gray picture.
  Size chroma_blocks = {1, 1};
  int quality = 95;
  int restart_units = 0;
  bool has_own_tables = false;
  bool is_progressive = false;
};

/// Waves with patches of noise, from none to all shades, so that there are short and full blocks.
Bytes make_file(const Form& form, Random& random) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct encoder{};
  encoder.err = jpeg_std_error(&errors);
  jpeg_create_compress(&encoder);
  unsigned char* memory = nullptr;
  unsigned long bytes = 0;
  jpeg_mem_dest(&encoder, &memory, &bytes);
  const bool is_gray = form.luma_blocks.area() == 0;
  encoder.image_width = form.size.width;
  encoder.image_height = form.size.height;
  encoder.input_components = is_gray ? 1 : 3;
  encoder.in_color_space = is_gray ? JCS_GRAYSCALE : JCS_YCbCr;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, form.quality, /*force_baseline=*/FALSE);
  errors.output_message = [](j_common_ptr /*encoder*/) {};  // It cautions against steps of 16 bits.
  for (int index = 0; index < 3 && !is_gray; ++index) {
    const Size blocks = index == 0 ? form.luma_blocks : form.chroma_blocks;
    encoder.comp_info[index].h_samp_factor = blocks.width;
    encoder.comp_info[index].v_samp_factor = blocks.height;
  }
  encoder.restart_interval = form.restart_units;
  encoder.optimize_coding = form.has_own_tables ? TRUE : FALSE;
  if (form.is_progressive) {
    jpeg_simple_progression(&encoder);
  }
  jpeg_start_compress(&encoder, TRUE);
  Bytes row(static_cast<std::size_t>(form.size.width) * encoder.input_components);
  for (int y = 0; y < form.size.height; ++y) {
    for (int x = 0; x < std::ssize(row); ++x) {
      const int noise = random.below(1 << (x / 100 + y / 30 + 5) % 9);
      row[x] = static_cast<int>(100 + 90 * std::sin(0.02 * x + 0.05 * y + x % 3)) + noise;
    }
    JSAMPROW start = row.data();
    jpeg_write_scanlines(&encoder, &start, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(memory, std::free);
  return {memory, memory + bytes};
}

/// libjpeg's planes, one after the other.
Bytes reference_planes(const Bytes& file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&decoder);
  jpeg_mem_src(&decoder, file.data(), file.size());
  jpeg_read_header(&decoder, TRUE);
  decoder.raw_data_out = TRUE;
  decoder.dct_method = JDCT_ISLOW;
  jpeg_start_decompress(&decoder);
  const std::size_t pitch = decoder.image_width + 64;
  std::vector<Bytes> planes(3, Bytes(pitch * (decoder.image_height + 32)));
  for (int strip = 0; decoder.output_scanline < decoder.output_height; ++strip) {
    JSAMPROW rows[3][32];
    JSAMPARRAY arrays[3] = {rows[0], rows[1], rows[2]};
    for (int index = 0; index < decoder.num_components; ++index) {
      for (int y = 0, height = 8 * decoder.comp_info[index].v_samp_factor; y < height; ++y) {
        rows[index][y] = &planes[index][(strip * height + y) * pitch];
      }
    }
    jpeg_read_raw_data(&decoder, arrays, 32);
  }
  Bytes packed;
  for (int index = 0; index < decoder.num_components; ++index) {
    for (std::size_t y = 0; y < decoder.comp_info[index].downsampled_height; ++y) {
      const std::uint8_t* row = &planes[index][y * pitch];
      packed.insert(packed.end(), row, row + decoder.comp_info[index].downsampled_width);
    }
  }
  jpeg_destroy_decompress(&decoder);
  return packed;
}

/// Nothing if the device's decoder refuses the picture.
std::optional<Bytes> decode_on(Device& device, const jpeg::Baseline& picture) {
  constexpr std::size_t kGuardBytes = 256;
  constexpr std::uint8_t kPoison = 0xA5;
  Bytes pixels(picture.format.bytes() + kGuardBytes);
  const Buffer memory = device.allocate(pixels.size());
  const std::unique_ptr<Queue> queue = device.make_queue();
  queue->fill(memory.get(), std::byte{kPoison}, pixels.size());
  queue->finish();
  try {
    static jpeg::CpuDecoder decoder;  // Nothing of one picture may leak into the next.
    if (device.is_host()) {
      decoder.decode(picture, memory.get());
    } else if (!dynamic_cast<jpeg::Accelerator&>(device).decode(picture, memory.get())) {
      return std::nullopt;
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  queue->copy(pixels.data(), memory.get(), pixels.size());
  queue->finish();
  EXPECT_EQ(std::count(pixels.end() - kGuardBytes, pixels.end(), kPoison), kGuardBytes);
  pixels.resize(picture.format.bytes());
  return pixels;
}

/// What follows a picture's end is no part of it, but makes even a small one worth a GPU's while.
std::optional<Bytes> decode_file(Device& device, Bytes file, bool keep_color = true) {
  file.resize(file.size() + 100'000, 0xFF);
  const std::unique_ptr<jpeg::Baseline> picture = jpeg::read_baseline(file, keep_color);
  return picture ? decode_on(device, *picture) : std::nullopt;
}

TEST_P(Conformance, JpegPixelsAreThoseOfLibjpeg) {
  Device& device = *use_backend(GetParam()).device;
  Random random(1);
  std::vector<Form> forms{{{1, 1}, {2, 2}}, {{1203, 701}, {2, 2}}, {{1024, 512}, {2, 1}, {1, 1}, 100, 700}};
  const Form samplings[] = {{{}, {}},     {{}, {1, 1}},         {{}, {2, 1}},
                            {{}, {2, 2}}, {{}, {1, 2}},         {{}, {4, 1}},
                            {{}, {4, 2}}, {{}, {2, 2}, {1, 2}}, {{}, {1, 2}, {1, 2}}};
  for (Form form : samplings) {
    for (const int quality : {3, 50, 92, 100}) {
      form.size = {1 + random.below(600), 1 + random.below(90)};
      form.quality = quality;
      form.restart_units = random.below(2) * (1 << random.below(6));
      form.has_own_tables = random.below(2) == 1;
      forms.push_back(form);
    }
  }
  for (const Form& form : forms) {
    SCOPED_TRACE(::testing::Message() << "form " << &form - forms.data() << ", seed " << suite_seed());
    const Bytes file = make_file(form, random);
    Bytes expected = reference_planes(file);
    EXPECT_TRUE(decode_file(device, file) == expected);
    expected.resize(form.size.area());
    EXPECT_TRUE(decode_file(device, file, /*keep_color=*/false) == expected);
  }
}

TEST_P(Conformance, JpegWithDataLostOrAddedIsRefused) {
  Device& device = *use_backend(GetParam()).device;
  Random random(2);
  for (const int restart_units : {0, 20}) {
    const Bytes file = make_file({{320, 240}, {2, 1}, {1, 1}, 95, restart_units}, random);
    const std::ptrdiff_t middle = std::ssize(file) / 2;
    Bytes cut(file.begin(), file.end() - 4);
    Bytes zeroed = file;
    std::fill_n(zeroed.begin() + middle, 4096, 0);
    Bytes shortened = file;
    shortened.erase(shortened.begin() + middle, shortened.begin() + middle + 4096);
    Bytes repeated = file;
    repeated.insert(repeated.begin() + middle, file.begin() + middle - 4096, file.begin() + middle);
    for (const Bytes* damaged : {&cut, &zeroed, &shortened, &repeated}) {
      EXPECT_FALSE(decode_file(device, *damaged));
    }
  }
}

TEST_P(Conformance, JpegFillerIsNoDamage) {
  Device& device = *use_backend(GetParam()).device;
  Random random(3);
  const Bytes file = make_file({{64, 48}, {2, 1}, {1, 1}, 95, 8}, random);
  for (const Bytes& filler :
       {Bytes(3, 0xFF), Bytes{0xFF, 0xD2}, Bytes(1, 0), Bytes(999, 0), Bytes{1, 2, 3}}) {
    Bytes filled = file;
    filled.insert(filled.end() - 2, filler.begin(), filler.end());
    const std::optional<Bytes> pixels = decode_file(device, filled);
    const bool is_left_to_cpu = !pixels && !device.is_host() && filler[0] != 0xFF;
    EXPECT_TRUE(is_left_to_cpu || pixels == reference_planes(file));
  }
}

/// Some changes leave a valid file, whose coefficients may be wild.
TEST_P(Conformance, JpegWithChangedBytesIsRefusedOrTheSameEverywhere) {
  Random random(4);
  const Bytes file = make_file({{96, 64}, {2, 2}, {1, 1}, 90, 7}, random);
  int accepted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Bytes changed = file;
    changed[random.below(trial % 2 == 0 ? 700 : static_cast<int>(file.size()))] ^= 1 << random.below(8);
    if (const std::optional<Bytes> pixels = decode_file(*use_backend(GetParam()).device, changed)) {
      ++accepted;
      EXPECT_TRUE(pixels == decode_file(*use_backend(best_cpu_target()).device, changed)) << trial;
    }
  }
  EXPECT_GT(accepted, 30);
  EXPECT_LT(accepted, 270);
}

TEST(Jpeg, ProgressiveIsNotBaseline) {
  Random random(5);
  const Bytes file = make_file({.size = {32, 32}, .luma_blocks = {2, 2}, .is_progressive = true}, random);
  EXPECT_EQ(jpeg::read_baseline(file, /*keep_color=*/true), nullptr);
  EXPECT_EQ(jpeg::declared_size(file), (Size{32, 32}));
}

}  // namespace
}  // namespace jpeg_test
}  // namespace skysift::conformance
