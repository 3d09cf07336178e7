// Pictures that wait their turn as the results of the early stages, with a stand-in for decoding hardware.

#include "pipeline/run/early_stages.h"

#include <gmock/gmock.h>

#include <future>

#include "config/load_graph.h"
#include "pipeline/core/host_device.h"
#include "pipeline/run/runner.h"
#include "pipeline/sources/video/decoding_needs.h"
#include "stages/catalog.h"
#include "stages/cpu/cpu_kernels.h"
#include "tests/unit/run/keeping_sink.h"
#include "tests/unit/sources/clips.h"
#include "tests/unit/sources/stand_in_hardware.h"
#include "tests/unit/wire/samples.h"

namespace skysift {
namespace {

constexpr std::string_view kThumbnailStages = R"(
stages:
  gray:   {type: grayscale, input: frame}
  small:  {type: resize, input: gray, width: 64, height: 20}
  tiny:   {type: resize, input: gray, width: 32, height: 16}
  before: {type: crop, input: previous(tiny)}
  late:   {type: crop, input: previous(gray), width: 4, height: 4}
)";
constexpr std::size_t kThumbnailBytes = 64 * 20 + 32 * 16;

/// The host, with a chosen budget for decoding. It tells when a picture is first condensed.
class CrampedDevice final : public Device {
 public:
  explicit CrampedDevice(std::size_t decode_bytes) : decode_bytes_(decode_bytes) {}

  [[nodiscard]] std::string name() const override { return host_->name(); }
  [[nodiscard]] bool is_host() const override { return true; }
  [[nodiscard]] DeviceLimits limits() const override {
    DeviceLimits limits = host_->limits();
    limits.decode_bytes = decode_bytes_;
    return limits;
  }
  Buffer allocate(std::size_t bytes) override {
    if (bytes == kThumbnailBytes) {
      std::call_once(told_, [&] { condensed_.set_value(); });
    }
    return host_->allocate(bytes);
  }
  Buffer allocate_staging(std::size_t bytes) override { return allocate(bytes); }
  std::unique_ptr<Queue> make_queue() override { return host_->make_queue(); }
  std::unique_ptr<Event> make_event() override { return host_->make_event(); }

  [[nodiscard]] bool has_condensed(std::chrono::seconds patience) const {
    return heard_.wait_for(patience) == std::future_status::ready;
  }

 private:
  std::size_t decode_bytes_;
  std::unique_ptr<Device> host_ = make_host_device();
  std::once_flag told_;
  std::promise<void> condensed_;
  std::future<void> heard_ = condensed_.get_future();
};

class Condensing : public testing::Test {
 protected:
  /// Each message's stage, frame and bytes.
  using Results = std::vector<std::tuple<std::string, std::int64_t, std::vector<std::byte>>>;

  Graph graph_for(const std::string& taken) {
    samples::write_file(folder / "graph.yaml",
                        fmt::format("{}sinks:\n  one: {{type: one, input: {}}}\n", kThumbnailStages, taken));
    return resolve_graph(load_graph(folder / "graph.yaml", {}), stages, sinks);
  }

  /// With hardware, the sink stalls until pictures have had to wait.
  Results run(CrampedDevice& device, DecodingHardware* hardware) {
    Results results;
    kept.before_write = [&](const Message& message) {
      if (hardware != nullptr && results.empty()) {
        EXPECT_TRUE(device.has_condensed(std::chrono::minutes(1)));
      }
      const std::span bytes = message.arrays.at(0).bytes;
      results.emplace_back(message.stage, message.frame.index, std::vector(bytes.begin(), bytes.end()));
    };
    const Graph graph = graph_for("[small, before]");
    Monitor monitor;
    Runner runner({graph, device, hardware, kSessions, folder / "out", {}}, monitor);
    runner.add_files({{"clip", clip, {}, 0, ""}});
    runner.finish();
    return results;
  }

  static constexpr int kSessions = 4;
  const std::filesystem::path clip = clips::named("h264_many_gops.mp4");
  samples::Folder folder;
  Kept kept;
  const Kernels kernels = make_cpu_kernels();
  const StageCatalog stages = make_stage_catalog(kernels);
  const std::vector<SinkType> sinks{KeepingSink::type("one", kept)};
};

TEST_F(Condensing, ChangesNoResult) {
  // Beside the sessions there is room for 17 pictures, and they would want 18.
  const Demuxer demuxer(clip, [](const std::string& /*cause*/) {});
  CrampedDevice device(kSessions * session_bytes(demuxer.parameters()) + std::size_t{17} * 96 * 64);
  const Results plain = run(device, nullptr);
  ASSERT_EQ(plain.size(), 2 * 20 * clips::kGop - 1);
  ASSERT_FALSE(device.has_condensed({}));

  StandInHardware hardware;
  EXPECT_EQ(run(device, &hardware), plain);
  EXPECT_GT(hardware.opened, 1);
}

TEST_F(Condensing, IsForGraphsThatKeepLittleOfAPicture) {
  CrampedDevice device(0);
  BufferPool pool(device, 0);
  const auto condensed_bytes = [&](const std::string& taken) {
    const Graph graph = graph_for(taken);
    PictureFormat format;
    format.stored = {96, 64};
    const std::unique_ptr<Condenser> condenser = make_condenser(graph, {device, pool, false}, format);
    return condenser ? condenser->picture_bytes() : 0;
  };
  EXPECT_EQ(condensed_bytes("small"), 64 * 20);
  EXPECT_EQ(condensed_bytes("before"), 32 * 16);
  EXPECT_EQ(condensed_bytes("gray"), 0);
  EXPECT_EQ(condensed_bytes("late"), 0) << "the next frame needs the whole of this one";
}

}  // namespace
}  // namespace skysift
