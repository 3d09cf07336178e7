#include "tests/benchmarks/stages/bench.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "pipeline/media/demuxer.h"
#include "pipeline/sources/software/software_decoder.h"

namespace skysift::testing {
namespace {

constexpr int kUsualBatch = 8;

/// As with the peers, the time to wake the host from a GPU is spread over several batches, and over no fewer
/// pixels than at 1080p. A case whose label has `one_frame` is about latency, so it counts in full there.
int batches_for_each_wait(const Bench& bench, const std::string& label) {
  if (bench.backend.device->is_host() || label.find("one_frame") != std::string::npos) {
    return 1;
  }
  constexpr std::size_t kFewest = 8;
  constexpr std::size_t kPixels = kFewest * kUsualBatch * Size{1920, 1080}.area();
  return static_cast<int>(std::max(kFewest, kPixels / (bench.batch() * bench.size().area())));
}

/// The median for a frame.
double milliseconds_a_frame(int batches, int frames, const std::function<bool()>& goes_on,
                            const std::function<void()>& enqueue, const std::function<void()>& finish) {
  const auto milliseconds_of_a_run = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (int batch = 0; batch < batches; ++batch) {
      enqueue();
    }
    finish();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  };
  milliseconds_of_a_run();
  std::vector<double> times;
  while (goes_on()) {
    times.push_back(milliseconds_of_a_run());
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / (frames * batches);
}

double milliseconds_of_a_copy(const Backend& backend, std::size_t moved_bytes, int batches, int frames) {
  const std::size_t bytes = moved_bytes / 2 * frames;
  const Buffer memory = backend.device->allocate(2 * bytes);
  const std::unique_ptr<Queue> queue = backend.device->make_queue();
  queue->fill(memory.get(), StageRunner::kPoison, 2 * bytes);
  int runs_left = backend.device->is_host() ? 3 : 9;
  return milliseconds_a_frame(
      batches, frames, [&] { return runs_left-- > 0; },
      [&] { queue->copy(memory.get() + bytes, memory.get(), bytes); }, [&] { queue->finish(); });
}

void time_case(benchmark::State& state, const Backend& backend, int batches, Case timed) {
  StageRunner& runner = timed.runner;
  for (int frame = 0; frame < runner.frames(); ++frame) {
    runner.set_input(frame, timed.inputs.at(frame % timed.inputs.size()));
  }
  // The runs are counted here, since the library would make the case again for each of its guesses.
  const auto enough =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(backend.device->is_host() ? 100 : 20);
  int runs = 0;
  const auto goes_on = [&] { return runs++ == 0 || std::chrono::steady_clock::now() < enough; };
  while (state.KeepRunning()) {
    state.counters["ms_per_frame"] = milliseconds_a_frame(
        batches, runner.frames(), goes_on, [&] { runner.enqueue(); }, [&] { runner.finish(); });
  }
  const std::size_t moved = timed.moved_bytes.value_or(timed.inputs[0].size() + runner.output_port().bytes());
  state.counters["ms_of_a_copy"] = milliseconds_of_a_copy(backend, moved, batches, runner.frames());
  if (const std::optional<std::size_t> offset = runner.output_port().length_offset()) {
    int length = 0;
    std::memcpy(&length, &runner.output(0)[*offset], sizeof(length));
    state.counters["length"] = length;
  }
}

}  // namespace

Clip read_clip(const Backend& cpu, const std::string& path) {
  Demuxer demuxer(path, [](const std::string& cause) { throw Error(cause); });
  BufferPool pool(*cpu.device, 0);
  SoftwareDecoder decoder(demuxer.parameters(), {*cpu.device, pool, false}, 1);
  Clip clip;
  const DecodedHandler keep = [&](Decoded decoded) {
    const Picture& picture = decoded.picture.value();
    clip.format = picture.format;
    clip.pictures.emplace_back(picture.pixels.get(), picture.pixels.get() + picture.format.bytes());
  };
  while (clip.pictures.size() <= kUsualBatch) {
    const av::Owned<AVPacket> packet = demuxer.read();
    if (!packet) {
      throw Error(fmt::format("{} has too few frames", path));
    }
    decoder.send(*packet, keep);
  }
  StageRunner to_gray(cpu, kGrayImage, clip.format, 1);
  for (const Bytes& picture : clip.pictures) {
    to_gray.set_input(0, picture);
    to_gray.enqueue();
    clip.grays.push_back(to_gray.output(0));
  }
  return clip;
}

const Bytes& Clip::gray(int frame) const {
  const int last = static_cast<int>(grays.size()) - 1;
  return grays[last - std::abs(last - frame % (2 * last))];
}

Bytes Clip::filling(std::size_t bytes) const {
  Bytes frame;
  while (frame.size() < bytes) {
    frame.insert(frame.end(), pictures[0].begin(), pictures[0].end());
  }
  frame.resize(bytes);
  return frame;
}

int Bench::batch() const {
  if (size().area() > Size{4096, 2160}.area()) {
    return 2;
  }
  return is_small() ? std::max(kUsualBatch, backend.device->limits().batch_frames) : kUsualBatch;
}

void Bench::add(const std::string& label, const std::function<Case()>& make) const {
  const std::string name = fmt::format("{}/{}x{}/{}", backend.name, size().width, size().height, label);
  const int batches = batches_for_each_wait(*this, label);
  const auto body = [=, *this](benchmark::State& state) { time_case(state, backend, batches, make()); };
  benchmark::RegisterBenchmark(name.c_str(), body)
      ->Iterations(1)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

void Bench::add_on_port(const std::string& label, const std::string& type, const Settings& settings,
                        const Port& input, std::optional<std::size_t> moved_bytes) const {
  add(label, [=, *this] {
    return Case{{backend, type, settings, {input}, batch()}, {clip.filling(input.bytes())}, moved_bytes};
  });
}

void Bench::add_on_gray(const std::string& label, const std::string& type, const Settings& settings,
                        std::optional<int> frames) const {
  add(label, [=, *this] {
    return Case{{backend, type, settings, {Port::image(kGrayImage, size())}, frames.value_or(batch())},
                clip.grays};
  });
}

}  // namespace skysift::testing
