#include "tests/conformance/reference/fields.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <limits>

#include "tests/conformance/support/planes.h"
#include "tests/conformance/support/random.h"
#include "tests/conformance/support/scenes.h"

namespace skysift::conformance {
namespace {

namespace fields = reference::fields;
using reference::make_image;
using ::testing::HasSubstr;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array kSizes{Size{1, 1}, Size{3, 1}, Size{1, 9}, Size{16, 16}, Size{37, 7}, Size{133, 18}};

/// Components within `reach` of 0. Many are whole or end in a half, and some are invalid, tiny or huge.
Image wild_field(Size size, double reach, int seed) {
  constexpr std::array kOddities{kNan,   -kNan,  kInfinity, -kInfinity, 3e38,  -3e38,
                                 0x1p31, 0x1p32, -1e5,      1e-40,      -1e-40};
  Random random(seed);
  return make_image(size, 2, [&](int, int, int) {
    const double value = random.between(-reach, reach);
    const int sort = random.below(30);
    return sort == 0   ? kOddities.at(random.below(kOddities.size()))
           : sort < 12 ? std::round(2 * value) / 2
                       : value;
  });
}

/// Positions all over a picture of `target`, and a little beyond.
Image wild_positions(Size size, Size target, int seed) {
  const Image spread = wild_field(size, 1, seed);
  return make_image(size, 2, [&](int x, int y, int axis) {
    const double side = axis == 0 ? target.width : target.height;
    return spread.at(x, y, axis) + (axis == 0 ? x * side / size.width : y * side / size.height);
  });
}

Image image_of(Size size, int channels, std::vector<double> values) {
  Image image(size, channels);
  image.values = std::move(values);
  return image;
}

/// Runs a batch of the inputs that `make` gives for two seeds, and compares with `expected` of each.
void check(const Target& target, const std::string& type, const Settings& settings,
           const std::function<Planes(int seed)>& make, const std::function<Image(const Planes&)>& expected) {
  const std::vector<Planes> frames{make(1), make(100)};
  const std::vector<Image> results = run_on_planes(target, type, settings, frames);
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    EXPECT_TRUE(is_same_plane(results[frame], expected(frames[frame])))
        << type << " with " << ::testing::PrintToString(settings) << ", frame " << frame;
  }
}

/// Makes one field.
std::function<Planes(int)> field_of(Kind kind, Size size, double reach = 5) {
  return [=](int seed) { return Planes{{kind, wild_field(size, reach, seed)}}; };
}

/// Makes two offset fields.
std::function<Planes(int)> fields_of(Size first, Size second) {
  return [=](int seed) {
    return Planes{{kOffsets, wild_field(first, 4, seed)}, {kOffsets, wild_field(second, 50, seed + 1)}};
  };
}

TEST_P(Conformance, FieldsIdentityHoldsEachPixelsPlace) {
  for (const Size size : kSizes) {
    for (const bool normalized : {false, true}) {
      check(GetParam(), "identity", {{"normalized", normalized ? "true" : "false"}}, field_of(kOffsets, size),
            [&](const Planes&) { return fields::identity(size, normalized); });
    }
  }
}

TEST_P(Conformance, FieldsConvertBetweenOffsetsAndCoordinates) {
  const Settings origins{{"field_x", "70"}, {"field_y", "-3"}, {"target_x", "-9"}, {"target_y", "1000"}};
  for (const Size size : kSizes) {
    check(GetParam(), "offset_to_coord", origins, field_of(kOffsets, size), [](const Planes& in) {
      return fields::offset_to_coord({in[0].values, {70, -3}}, {-9, 1000});
    });
    check(GetParam(), "coord_to_offset", origins, field_of(kCoordinates, size), [](const Planes& in) {
      return fields::coord_to_offset({in[0].values, {70, -3}}, {-9, 1000});
    });
  }
}

TEST_P(Conformance, FieldsScaleKeepsInvalidVectorsInvalid) {
  for (const Size size : kSizes) {
    check(GetParam(), "scale", {{"x", "-2.3"}, {"y", "0"}}, field_of(kOffsets, size),
          [](const Planes& in) { return fields::scale(in[0].values, -2.3F, 0); });
  }
}

TEST_P(Conformance, FieldsUpsampleToOddAndEvenSizes) {
  for (const Size size : kSizes) {
    const Size half{(size.width + 1) / 2, (size.height + 1) / 2};
    for (const bool wrap : {false, true}) {
      const Settings settings{{"wrap", wrap ? "true" : "false"}};
      check(GetParam(), "upsample", settings, fields_of(half, size),
            [&](const Planes& in) { return fields::upsample(in[0].values, size, wrap); });
      check(GetParam(), "upsample", settings, field_of(kCoordinates, size), [&](const Planes& in) {
        return fields::upsample(in[0].values, {2 * size.width, 2 * size.height}, wrap);
      });
    }
  }
  const Planes ramp{{kOffsets, image_of({2, 1}, 2, {0, 1, 16, 1})}};
  EXPECT_TRUE(is_equal(result_of(GetParam(), "upsample", {{"width", "3"}, {"height", "1"}}, ramp),
                       image_of({3, 1}, 2, {0, 1, 4, 1, 12, 1})));
  EXPECT_THAT(refusal_of_planes(GetParam(), "upsample", {{"width", "5"}}, ramp),
              HasSubstr(R"(a result of 5x2 needs a field of 3x1, but "input1" is 2x1)"));
}

TEST_P(Conformance, FieldsInvertLetsTheFirstVectorWin) {
  // The first two land on pixel 2, the second by rounding a half up. The last ends half a pixel outside.
  const Planes row{{kOffsets, image_of({4, 1}, 2, {2, 0, 0.5, 0, -1.5, 0, 0.5, 0})}};
  EXPECT_TRUE(is_same_plane(result_of(GetParam(), "invert", {}, row),
                            image_of({4, 1}, 2, {kNan, kNan, 1.5, 0, -2, 0, kNan, kNan})));
  const Planes almost_half{{kOffsets, image_of({2, 1}, 2, {0.49999997F, 0, kNan, 0})}};
  EXPECT_TRUE(is_same_plane(result_of(GetParam(), "invert", {}, almost_half),
                            image_of({2, 1}, 2, {-0.49999997F, 0, kNan, kNan})));

  const Settings placed{{"field_x", "7"},   {"field_y", "-2"}, {"target_x", "4"},
                        {"target_y", "-1"}, {"width", "41"},   {"height", "23"}};
  for (const Size size : kSizes) {
    check(GetParam(), "invert", {}, field_of(kOffsets, size, 2), [&](const Planes& in) {
      return fields::invert({in[0].values, {}}, {}, size, {});
    });
    check(GetParam(), "invert", placed, field_of(kOffsets, size), [](const Planes& in) {
      return fields::invert({in[0].values, {7, -2}}, {}, {41, 23}, {4, -1});
    });
  }
}

TEST_P(Conformance, FieldsInvertSmoothTornCollapsingAndChaoticMotion) {
  const Size size{531, 277};
  Random random(7);
  const std::vector<std::function<double(int, int, int)>> motions{
      [](int x, int y, int axis) { return axis == 0 ? 60 - 0.05 * y : 0.05 * x - 20; },
      [](int x, int y, int axis) { return (x / 90 + y / 50) % 2 == 0 ? 3.3 : 41.0 - 70 * axis; },
      [](int x, int y, int axis) { return y % 16 == 5 && x % 97 < 3 ? 100.0 - 20 * axis : 0.25; },
      [](int x, int y, int axis) { return 0.99 * (axis == 0 ? 300 - x : 100 - y); },
      [&](int, int, int) { return random.between(-300, 300); },
      [](int, int, int) { return kNan; },
  };
  const InputPlane prior{kOffsets, wild_field(size, 50, 1)};
  std::vector<Planes> frames;
  std::vector<Planes> with_prior;
  for (const auto& motion : motions) {
    frames.push_back({{kOffsets, make_image(size, 2, motion)}});
    with_prior.push_back({frames.back()[0], prior});
  }
  const std::vector<Image> results = run_on_planes(GetParam(), "invert", {}, frames);
  const std::vector<Image> preferred = run_on_planes(GetParam(), "invert_with_prior", {}, with_prior);
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    EXPECT_TRUE(is_same_plane(results[frame], fields::invert({frames[frame][0].values, {}}, {}, size, {})))
        << "Motion " << frame;
    EXPECT_TRUE(is_same_plane(preferred[frame],
                              fields::invert({frames[frame][0].values, {}}, {{prior.values, {}}}, size, {})))
        << "Motion " << frame << " with a prior";
  }
}

TEST_P(Conformance, FieldsInvertFindsLoneVectorsInEveryTileOfAFullBatch) {
  // No guess foresees these vectors, and there are more tiles with some than a GPU takes at once.
  const Size size{5, 900};
  Random random(3);
  std::vector<Planes> frames;
  for (int frame = 0; frame < kMaxBatchFrames; ++frame) {
    const auto motion = [&](int, int, int axis) {
      return axis == 1 && random.below(50) == 0 ? random.between(-400, 400) : 0.25;
    };
    frames.push_back({{kOffsets, make_image(size, 2, motion)}});
  }
  const std::vector<Image> results = run_on_planes(GetParam(), "invert", {}, frames);
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    EXPECT_TRUE(is_same_plane(results[frame], fields::invert({frames[frame][0].values, {}}, {}, size, {})))
        << "Frame " << frame;
  }
}

TEST_P(Conformance, FieldsInvertIntoAFarTargetOfAnotherSize) {
  const Size size{270, 141};
  const auto far_flight = [&](int seed) {
    const Image jitter = wild_field(size, 1, seed);
    const auto motion = [&](int x, int y, int axis) {
      return jitter.at(x, y, axis) + (axis == 0 ? 5000 : -700);
    };
    return Planes{{kOffsets, make_image(size, 2, motion)}};
  };
  for (const Size target : {Size{140, 70}, Size{400, 200}}) {
    const Settings placed{{"field_y", "-20"},
                          {"target_x", "5030"},
                          {"target_y", "-745"},
                          {"width", std::to_string(target.width)},
                          {"height", std::to_string(target.height)}};
    check(GetParam(), "invert", placed, far_flight, [&](const Planes& in) {
      return fields::invert({in[0].values, {0, -20}}, {}, target, {5030, -745});
    });
  }
}

TEST_P(Conformance, FieldsInvertPrefersAValidPrior) {
  const Settings placed{{"field_x", "2"}, {"target_y", "1"}, {"prior_x", "5"}, {"prior_y", "-3"}};
  for (const Size size : kSizes) {
    check(GetParam(), "invert_with_prior", {}, fields_of(size, size), [&](const Planes& in) {
      return fields::invert({in[0].values, {}}, {{in[1].values, {}}}, size, {});
    });
    check(GetParam(), "invert_with_prior", placed, fields_of(size, {20, 11}), [&](const Planes& in) {
      return fields::invert({in[0].values, {2, 0}}, {{in[1].values, {5, -3}}}, size, {0, 1});
    });
  }
}

TEST_P(Conformance, FieldsOverlayAtAnyPlace) {
  for (const Size size : kSizes) {
    check(GetParam(), "overlay", {}, fields_of(size, size), [](const Planes& in) {
      return fields::overlay({in[0].values, {}}, {in[1].values, {}});
    });
  }
  for (const int x : {-100, -7, 5, 30, 100}) {
    for (const int y : {-100, -3, 2, 8, 100}) {
      const Settings placed{
          {"top_x", std::to_string(x)}, {"top_y", std::to_string(y)}, {"base_x", "2"}, {"base_y", "-1"}};
      check(GetParam(), "overlay", placed, fields_of({37, 12}, {19, 6}), [&](const Planes& in) {
        return fields::overlay({in[0].values, {2, -1}}, {in[1].values, {x, y}});
      });
    }
  }
}

TEST_P(Conformance, FieldsMaskImagesAndAreMasked) {
  for (const Size size : kSizes) {
    for (const int channels : {1, 3}) {
      check(
          GetParam(), "mask_image", {},
          [&](int seed) {
            return Planes{picture(noise(size, channels, seed)), field_of(kOffsets, size)(seed)[0]};
          },
          [](const Planes& in) { return fields::mask_image(in[0].values, in[1].values); });
    }
    check(GetParam(), "valid_mask", {}, field_of(kCoordinates, size),
          [&](const Planes& in) { return fields::mask_image(Image(size, 1, 255), in[0].values); });
    const auto make = [&](int seed) {
      const Image alpha =
          make_image(size, 1, [&](int x, int y, int) { return (x + y + seed) % 3 == 0 ? 0 : x; });
      return Planes{{kOffsets, wild_field(size, 5, seed)}, picture(alpha)};
    };
    check(GetParam(), "mask_flow", {}, make,
          [](const Planes& in) { return fields::mask_flow(in[0].values, in[1].values); });
  }
}

TEST_P(Conformance, FieldsRemapImagesOfAnotherSize) {
  const Settings placed{{"image_x", "2"}, {"image_y", "-1"}};
  for (const Size from : kSizes) {
    for (const int channels : {1, 3}) {
      const auto make = [&](int seed) {
        return Planes{picture(noise(from, channels, seed)),
                      {kCoordinates, wild_positions({67, 20}, from, seed)}};
      };
      check(GetParam(), "remap_bilinear", {}, make,
            [](const Planes& in) { return fields::remap_bilinear(in[0].values, in[1].values, {}); });
      check(GetParam(), "warp", placed, make, [](const Planes& in) {
        return fields::remap_bilinear(in[0].values, in[1].values, {2, -1});
      });
      check(GetParam(), "remap_floor", placed, make, [](const Planes& in) {
        return fields::remap_floor(in[0].values, in[1].values, {2, -1});
      });
      if (channels == 1) {
        check(GetParam(), "remap_bilinear", {{"alpha", "true"}}, make,
              [](const Planes& in) { return fields::remap_alpha(in[0].values, in[1].values); });
      }
    }
  }
}

TEST_P(Conformance, FieldsRemapSmoothlyTurnedZoomedAndMirroredImages) {
  // Smooth fields keep the taps of neighbours together, up to a slope or zoom that differs with the kernel.
  const Size size{301, 24};
  for (const auto& [zoom, slope] :
       {std::pair{1.0, 0.0}, {0.7, 0.05}, {1.3, -0.13}, {-1.0, 0.2}, {4.1, 0.01}}) {
    const Image positions = make_image(size, 2, [&, zoom = zoom, slope = slope](int x, int y, int axis) {
      return axis == 0 ? 150 + zoom * (x - 150) - slope * y : y + slope * (x - 150);
    });
    for (const int channels : {1, 3}) {
      const auto make = [&](int seed) {
        return Planes{picture(noise(size, channels, seed)), {kCoordinates, positions}};
      };
      check(GetParam(), "remap_bilinear", {}, make,
            [](const Planes& in) { return fields::remap_bilinear(in[0].values, in[1].values, {}); });
      if (channels == 1) {
        check(GetParam(), "remap_bilinear", {{"alpha", "true"}}, make,
              [](const Planes& in) { return fields::remap_alpha(in[0].values, in[1].values); });
      }
    }
  }
}

TEST_P(Conformance, FieldsWarpByOffsetsAsByTheirCoordinates) {
  const Settings placed{{"field_x", "3"}, {"field_y", "1"}, {"image_y", "2"}, {"sampling", "floor"}};
  for (const Size size : kSizes) {
    for (const int channels : {1, 3}) {
      const auto make = [&](int seed) {
        return Planes{picture(noise(size, channels, seed)), {kOffsets, wild_field(size, 3, seed)}};
      };
      check(GetParam(), "warp", {}, make, [](const Planes& in) {
        return fields::remap_bilinear(in[0].values, fields::offset_to_coord({in[1].values, {}}, {}), {});
      });
      check(GetParam(), "warp", placed, make, [](const Planes& in) {
        return fields::remap_floor(in[0].values, fields::offset_to_coord({in[1].values, {3, 1}}, {0, 2}), {});
      });
    }
  }
}

TEST_P(Conformance, FieldsWarpHasKnownAnswers) {
  const Size size{64, 12};
  const Planes still{picture(noise(size, 3)), {kOffsets, Image(size, 2)}};
  EXPECT_TRUE(is_equal(result_of(GetParam(), "warp", {}, still), still[0].values));
  const Planes mask{picture(checkerboard(size, 1)), still[1]};
  EXPECT_TRUE(is_equal(result_of(GetParam(), "warp", {{"alpha", "true"}}, mask), mask[0].values));

  // Halves go to the even level. Only `floor` reaches past the last pixel's centre.
  const Planes steps{picture(image_of({3, 1}, 1, {10, 11, 12})),
                     {kCoordinates, image_of({4, 1}, 2, {0.5, 0, 1.5, 0, 2.5, 0, -0.25, 0})}};
  EXPECT_TRUE(is_equal(result_of(GetParam(), "warp", {}, steps), image_of({4, 1}, 1, {10, 12, 0, 0})));
  EXPECT_TRUE(
      is_equal(result_of(GetParam(), "remap_floor", {}, steps), image_of({4, 1}, 1, {10, 11, 12, 0})));
}

TEST_P(Conformance, FieldsVisualizeClampsEachChannel) {
  for (const Size size : kSizes) {
    check(GetParam(), "visualize", {{"max", "3"}}, field_of(kOffsets, size),
          [](const Planes& in) { return fields::visualize(in[0].values, 3, 3, false); });
    check(GetParam(), "visualize", {{"max", "0.7"}, {"max_y", "4.5"}, {"signed", "true"}},
          field_of(kOffsets, size),
          [](const Planes& in) { return fields::visualize(in[0].values, 0.7F, 4.5F, true); });
  }
  const Planes field{{kOffsets, image_of({2, 1}, 2, {0, -9, 9, 1})}};
  EXPECT_TRUE(is_equal(result_of(GetParam(), "visualize", {{"max", "2"}, {"signed", "true"}}, field),
                       image_of({2, 1}, 3, {127, 0, 0, 255, 191, 0})));
  EXPECT_THAT(refusal_of_planes(GetParam(), "visualize", {}, field), HasSubstr("max is missing"));
  EXPECT_THAT(refusal_of_planes(GetParam(), "visualize", {{"max", "0"}}, field), HasSubstr("max is 0"));
}

TEST_P(Conformance, FieldsOfOtherSizesAreRefused) {
  const InputPlane gray = picture(Image({8, 6}));
  const InputPlane field{kOffsets, Image({8, 6}, 2)};
  const InputPlane taller{kOffsets, Image({8, 7}, 2)};
  const std::map<std::string, Planes> cases{{"warp", {gray, taller}},
                                            {"mask_image", {gray, taller}},
                                            {"mask_flow", {field, picture(Image({8, 7}))}},
                                            {"overlay", {field, taller}},
                                            {"invert_with_prior", {field, taller}}};
  for (const auto& [type, inputs] : cases) {
    EXPECT_THAT(refusal_of_planes(GetParam(), type, {}, inputs),
                HasSubstr(R"("input1" is 8x6 and "input2" is 8x7)"))
        << type;
  }
  EXPECT_EQ(refusal_of_planes(GetParam(), "overlay", {{"top_x", "0"}}, {field, taller}), "accepted");
}

}  // namespace
}  // namespace skysift::conformance
