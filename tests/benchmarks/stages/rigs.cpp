#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "pipeline/graph/kinds.h"
#include "tests/benchmarks/stages/bench.h"

namespace skysift::testing {
namespace {

/// A wide lens on a camera that is turned by a degree or two, as in tests/benchmarks/rectify_peers.py.
std::string write_calibration(Size size) {
  const auto path = std::filesystem::temp_directory_path() /
                    fmt::format("skysift-rig-{}-{}x{}.yaml", getpid(), size.width, size.height);
  const std::string lens =
      fmt::format("[{0}, 0, {1}, 0, {0}, {2}, 0, 0, 1]", 0.7 * size.width, size.width / 2, size.height / 2);
  std::ofstream(path) << fmt::format(
      "M1: {0}\nM2: {0}\nD1: {1}\nD2: {1}\nR: [0.02, -0.03, 0.015]\nT: [-0.2, 0.004, -0.006]\n", lens,
      "[-0.25, 0.08, 0.002, -0.003, -0.01]");
  return path;
}

}  // namespace

void add_rig_benchmarks(const Bench& bench) {
  const Size size = bench.size();
  const auto add = [&](const std::string& label, const std::string& type, const Settings& more,
                       const Port& input) {
    bench.add(label, [=] {
      Settings settings = more;
      const std::string file = settings["calibration"] = write_calibration(size);
      // As floats, these bytes are a disparity of about 12.
      Case made{{bench.backend, type, settings, {input}, bench.batch()},
                {Bytes(input.bytes(), std::byte{0x41})}};
      std::filesystem::remove(file);
      return made;
    });
  };
  const Settings left{{"camera", "left"}};
  add("rectify_gray", "rectify", left, Port::image(kGrayImage, size));
  add("rectify_gray16", "rectify", left, Port::plane(kGray16Image, "image", kUint16, size));
  add("rectify_color", "rectify", left, Port::image(kColorImage, size));
  add("depth", "depth", {}, Port::plane(kDisparity, "disparity", kFloat32, size));
}

}  // namespace skysift::testing
