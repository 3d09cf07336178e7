// Times stages with their frames already on the device, and their results left there.
//
//   skysift_benchmarks [--benchmark_filter=...] VIDEO...
//
// Each video gives the frames for one size. The figure to read is ms_per_frame.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <span>

#include "pipeline/sources/libav/demuxer.h"
#include "pipeline/sources/libav/software_decoder.h"
#include "tests/support/stage_runner.h"

namespace skysift::testing {
namespace {

constexpr int kBatchFrames = 8;

struct Clip {
  PictureFormat format;
  std::vector<std::vector<std::byte>> pictures;  ///< The luma as decoded.
  std::vector<std::vector<std::byte>> grays;
};

Clip read_clip(const Backend& cpu, const std::string& path) {
  Demuxer demuxer(path, [](const std::string& cause) { throw Error(cause); });
  BufferPool pool(*cpu.device, 0);
  SoftwareDecoder decoder(demuxer.parameters(), {*cpu.device, pool, false}, 1);
  Clip clip;
  while (clip.pictures.size() < kBatchFrames) {
    const av::Owned<AVPacket> packet = demuxer.read();
    if (!packet) {
      throw Error(fmt::format("{} has too few frames", path));
    }
    decoder.send(*packet, [&](Decoded decoded) {
      const Picture& picture = decoded.picture.value();
      clip.format = picture.format;
      clip.pictures.emplace_back(picture.pixels.get(), picture.pixels.get() + picture.format.bytes());
    });
  }
  StageRunner to_gray(cpu, kGrayImage, clip.format, 1);
  for (const std::vector<std::byte>& picture : clip.pictures) {
    to_gray.set_input(0, picture);
    to_gray.enqueue();
    clip.grays.push_back(to_gray.output(0));
  }
  return clip;
}

template <class Work>
void time_frames(benchmark::State& state, int frames, const Work& run_and_wait) {
  run_and_wait();
  std::vector<double> times;
  while (state.KeepRunning()) {
    const auto start = std::chrono::steady_clock::now();
    run_and_wait();
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  state.counters["ms_per_frame"] = times[times.size() / 2] / frames;
}

/// Several batches are enqueued for each wait, so that the time to wake the host does not count.
int batches_per_wait(const Backend& backend, int frames) {
  return backend.device->is_host() || frames == 1 ? 1 : 8;
}

void time_stage(benchmark::State& state, const Backend& backend, StageRunner& runner,
                const std::vector<std::vector<std::byte>>& inputs, int frames) {
  for (int frame = 0; frame < frames; ++frame) {
    runner.set_input(frame, inputs[frame]);
  }
  const int batches = batches_per_wait(backend, frames);
  time_frames(state, frames * batches, [&] {
    for (int batch = 0; batch < batches; ++batch) {
      runner.enqueue();
    }
    runner.finish();
  });
  if (const std::optional<std::size_t> offset = runner.output_port().length_offset()) {
    int length = 0;
    std::memcpy(&length, &runner.output(0)[*offset], sizeof(length));
    state.counters["keypoints"] = length;
  }
}

void time_copy(benchmark::State& state, const Backend& backend, const Clip& clip) {
  const std::size_t bytes = clip.grays[0].size() * kBatchFrames;
  const Buffer memory = backend.device->allocate(2 * bytes);
  const std::unique_ptr<Queue> queue = backend.device->make_queue();
  queue->fill(memory.get(), StageRunner::kPoison, 2 * bytes);
  const int batches = batches_per_wait(backend, kBatchFrames);
  time_frames(state, kBatchFrames * batches, [&] {
    for (int batch = 0; batch < batches; ++batch) {
      queue->copy(memory.get() + bytes, memory.get(), bytes);
    }
    queue->finish();
  });
}

void register_clip(const Backend& backend, const Clip& clip) {
  const Size size = clip.format.displayed();
  const auto add = [&](const std::string& label, const auto& body) {
    const std::string name = fmt::format("{}/{}x{}/{}", backend.name, size.width, size.height, label);
    benchmark::RegisterBenchmark(name.c_str(), body)->UseRealTime()->Unit(benchmark::kMillisecond);
  };
  const auto add_stage = [&](const std::string& label, const std::string& type, const Settings& settings,
                             int frames) {
    add(label, [=, &backend, &clip](benchmark::State& state) {
      StageRunner runner(backend, type, settings, {Port::image(kGrayImage, size)}, frames);
      time_stage(state, backend, runner, clip.grays, frames);
    });
  };
  add_stage("sift", "sift", {}, kBatchFrames);
  add_stage("sift_one_frame", "sift", {}, 1);
  add_stage("sift_upscale", "sift", {{"upscale", "true"}}, kBatchFrames);
  add_stage("octaves", "octaves", {}, kBatchFrames);
  add_stage("resize_half", "resize", {{"width", std::to_string(size.width / 2)}}, kBatchFrames);
  add("luma", [&](benchmark::State& state) {
    StageRunner runner(backend, kGrayImage, clip.format, kBatchFrames);
    time_stage(state, backend, runner, clip.pictures, kBatchFrames);
  });
  add("copy", [&](benchmark::State& state) { time_copy(state, backend, clip); });
}

void run(std::span<char*> videos) {
  std::vector<Backend> backends;
  backends.push_back(open_cpu_backend());
  try {
    backends.push_back(open_cuda_backend());
  } catch (const Error& error) {
    fmt::print(stderr, "No GPU: {}\n", error.what());
  }
  std::vector<Clip> clips;
  for (const char* video : videos) {
    clips.push_back(read_clip(backends[0], video));
  }
  for (const Backend& backend : backends) {
    for (const Clip& clip : clips) {
      register_clip(backend, clip);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace skysift::testing

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc < 2) {
    std::fputs("usage: skysift_benchmarks [--benchmark_filter=REGEX] VIDEO...\n", stderr);
    return 2;
  }
  try {
    skysift::testing::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}
