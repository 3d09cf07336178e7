#include "pipeline/media/images/tone_map.h"

extern "C" {
#include <libavutil/pixfmt.h>
}

#include <algorithm>
#include <array>
#include <cmath>

// The curves and their constants are those of ITU-R BT.2100, and the matrix is that of BT.2407.

namespace skysift {
namespace {

constexpr double kWhiteNits = 203;  // The reference white of BT.2408. Light is in units of it.
constexpr int kLightSteps = 4096;   // Enough for each of sRGB's levels to have one.

using Light = std::array<float, 3>;

double light_of_pq(double signal) {
  const double root = std::pow(signal, 1 / 78.84375);
  const double ratio = std::max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root);
  return 10'000 * std::pow(ratio, 1 / 0.1593017578125) / kWhiteNits;
}

/// The light in the scene, from 0 to 1.
double light_of_hlg(double signal) {
  return signal <= 0.5 ? signal * signal / 3
                       : (std::exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
}

/// What a display of 1,000 nits makes of that.
Light displayed_hlg(const Light& scene) {
  const auto [r, g, b] = scene;
  const float gain =
      static_cast<float>(1000 / kWhiteNits) * std::pow(0.2627F * r + 0.678F * g + 0.0593F * b, 0.2F);
  return {gain * r, gain * g, gain * b};
}

double light_of_srgb(double signal) {
  return signal <= 0.04045 ? signal / 12.92 : std::pow((signal + 0.055) / 1.055, 2.4);
}

bool is_hdr(const ColorTags& color) {
  return color.transfer == AVCOL_TRC_SMPTE2084 || color.transfer == AVCOL_TRC_ARIB_STD_B67;
}

std::array<float, 256> light_of_levels(const ColorTags& color) {
  const auto hdr_curve = color.transfer == AVCOL_TRC_SMPTE2084 ? light_of_pq : light_of_hlg;
  const auto curve = is_hdr(color) ? hdr_curve : light_of_srgb;
  std::array<float, 256> lights{};
  for (int level = 0; level < 256; ++level) {
    lights[level] = static_cast<float>(curve(level / 255.0));
  }
  return lights;
}

std::array<std::uint8_t, kLightSteps + 1> srgb_levels_of_light() {
  std::array<std::uint8_t, kLightSteps + 1> levels{};
  for (int step = 0, level = 0; step <= kLightSteps; ++step) {
    while (level < 255 && light_of_srgb((level + 0.5) / 255) * kLightSteps <= step) {
      ++level;
    }
    levels[step] = static_cast<std::uint8_t>(level);
  }
  return levels;
}

Light from_bt2020_primaries(const Light& light) {
  const auto [r, g, b] = light;
  return {1.6605F * r - 0.5876F * g - 0.0729F * b, -0.1246F * r + 1.1329F * g - 0.0083F * b,
          -0.0182F * r - 0.1006F * g + 1.1188F * b};
}

/// One factor for all channels, which keeps the hue.
float highlight_gain(const Light& light) {
  constexpr float kKnee = 0.5F;
  const float peak = std::ranges::max(light);
  return peak <= kKnee ? 1 : (1 - (1 - kKnee) * (1 - kKnee) / (peak + 1 - 2 * kKnee)) / peak;
}

}  // namespace

bool is_beyond_srgb(const ColorTags& color) {
  return is_hdr(color) || color.primaries == AVCOL_PRI_BT2020;
}

std::vector<std::byte> tone_map(const PixelRows& image, const ColorTags& color) {
  static const auto kLevels = srgb_levels_of_light();
  const std::array<float, 256> lights = light_of_levels(color);
  const bool is_wide = color.primaries == AVCOL_PRI_BT2020 || color.primaries == AVCOL_PRI_UNSPECIFIED;
  const int channels = image.channels;

  const std::uint8_t* in = image.row(0);
  std::vector<std::byte> out(image.size.area() * channels);
  for (std::size_t at = 0; at < out.size(); at += channels) {
    Light light{lights[in[at]], lights[in[at + channels / 2]], lights[in[at + channels - 1]]};
    light = color.transfer == AVCOL_TRC_ARIB_STD_B67 ? displayed_hlg(light) : light;
    light = is_wide ? from_bt2020_primaries(light) : light;
    const float gain = is_hdr(color) ? highlight_gain(light) : 1;
    for (int channel = 0; channel < channels; ++channel) {
      const float step = std::clamp(light[channel] * gain, 0.0F, 1.0F) * kLightSteps;
      out[at + channel] = std::byte{kLevels[static_cast<int>(step)]};
    }
  }
  return out;
}

}  // namespace skysift
