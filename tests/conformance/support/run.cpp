#include "tests/conformance/support/run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>

#include "pipeline/core/error.h"

namespace skysift::conformance {
namespace {

/// Takes the arrays out of a port's bytes, and checks that all else is still poisoned.
Output unpack(const Port& port, const Bytes& bytes) {
  Output output{port, std::nullopt, {}};
  std::size_t end = 0;
  const auto check_padding_up_to = [&](std::size_t offset) {
    const auto poisoned = std::count(bytes.begin() + end, bytes.begin() + offset, StageRunner::kPoison);
    EXPECT_EQ(poisoned, offset - end) << "The padding from byte " << end << " on was written";
  };

  if (port.length_offset()) {
    std::memcpy(&output.length.emplace(), &bytes[*port.length_offset()], sizeof(int));
    end = *port.length_offset() + sizeof(int);
  }
  for (std::size_t index = 0; index < port.arrays().size(); ++index) {
    const ArraySpec& spec = port.arrays()[index];
    const int capacity = static_cast<int>(spec.shape.front());
    const int used = port.is_list(index) ? std::clamp(output.length.value(), 0, capacity) : capacity;
    const auto first = bytes.begin() + port.offset(index);
    output.arrays.emplace_back(first, first + spec.bytes() / capacity * used);
    check_padding_up_to(port.offset(index));
    end = port.offset(index) + spec.bytes();
  }
  check_padding_up_to(bytes.size());

  if (output.length) {
    EXPECT_GE(*output.length, 0) << "The stage ran out of room";
    EXPECT_LE(*output.length, static_cast<int>(port.arrays().back().shape.front()));
  }
  return output;
}

}  // namespace

Stage stage_of(const std::string& type, const Settings& settings, const Port& input) {
  std::string description = fmt::format("{} of ({})", type, fmt::join(input.arrays().front().shape, ", "));
  for (const auto& [key, value] : settings) {
    description += fmt::format(", {}: {}", key, value);
  }
  return {description, [=](const Backend& backend, int frames) {
            return StageRunner(backend, type, settings, {input}, frames);
          }};
}

Stage stage_of(const std::string& type, const Settings& settings, const Image& like) {
  return stage_of(type, settings, Port::image(like.channels == 1 ? kGrayImage : kColorImage, like.size));
}

Stage frame_stage(Kind kind, const PictureFormat& format) {
  const std::string description = fmt::format(
      "{} of {}x{}, layout {}, extra bits {} with {} of padding, chroma shifts {} and {}, full range {}, "
      "matrix {}, "
      "transpose {}, mirror x {}, mirror y {}, pixel aspect {}",
      kind.name, format.stored.width, format.stored.height, static_cast<int>(format.layout),
      format.extra_bits, format.padding_bits, format.chroma_shift_x, format.chroma_shift_y, format.full_range,
      static_cast<int>(format.matrix), format.orientation.transpose, format.orientation.mirror_x,
      format.orientation.mirror_y, format.pixel_aspect);
  return {description,
          [=](const Backend& backend, int frames) { return StageRunner(backend, kind, format, frames); }};
}

Image Output::image() const {
  Image image(port.image_size(), port.kind() == kColorImage ? 3 : 1);
  const std::vector<std::uint8_t> values = array<std::uint8_t>(0);
  image.values.assign(values.begin(), values.end());
  return image;
}

Image Output::plane(int index) const {
  const ArraySpec& spec = port.arrays().at(index);
  Image plane({static_cast<int>(spec.shape[1]), static_cast<int>(spec.shape[0])});
  const auto take = [&](const auto& samples) { plane.values.assign(samples.begin(), samples.end()); };
  if (spec.dtype == kUint8) {
    take(array<std::uint8_t>(index));
  } else if (spec.dtype == kUint16) {
    take(array<std::uint16_t>(index));
  } else {
    take(array<std::uint32_t>(index));
  }
  return plane;
}

reference::ScaleSpace Output::octaves() const {
  reference::ScaleSpace octaves(arrays.size());
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const std::vector<std::size_t>& shape = port.arrays()[index].shape;
    const Size size{static_cast<int>(shape.at(2)), static_cast<int>(shape.at(1))};
    const std::vector<float> values = array<float>(index);
    for (auto layer = values.begin(); layer != values.end(); layer += size.area()) {
      octaves[index].emplace_back(size).values.assign(layer, layer + size.area());
    }
  }
  return octaves;
}

Bytes Output::laid_out() const {
  Bytes bytes(port.bytes(), StageRunner::kPoison);
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    std::ranges::copy(arrays[index], bytes.begin() + port.offset(index));
  }
  return bytes;
}

Bytes bytes_of(const Image& image) {
  Bytes bytes(image.values.size());
  std::ranges::transform(image.values, bytes.begin(),
                         [](double value) { return std::byte{static_cast<std::uint8_t>(value)}; });
  return bytes;
}

std::vector<Bytes> bytes_of(const std::vector<Image>& images) {
  std::vector<Bytes> frames;
  for (const Image& image : images) {
    frames.push_back(bytes_of(image));
  }
  return frames;
}

std::vector<Output> run_batch(StageRunner& runner, const std::vector<Bytes>& inputs) {
  for (int frame = 0; frame < std::ssize(inputs); ++frame) {
    runner.set_input(frame, inputs[frame]);
  }
  runner.enqueue();
  runner.finish();
  EXPECT_TRUE(runner.guards_are_intact());

  std::vector<Output> outputs;
  for (int frame = 0; frame < std::ssize(inputs); ++frame) {
    outputs.push_back(unpack(runner.output_port(), runner.output(frame)));
  }
  return outputs;
}

std::vector<Output> run_batch(const Target& target, const Stage& stage, const std::vector<Bytes>& inputs) {
  SCOPED_TRACE(stage.description);
  StageRunner runner = stage.plan(use_backend(target), static_cast<int>(inputs.size()));
  return run_batch(runner, inputs);
}

Output run_stage(const Target& target, const std::string& type, const Settings& settings,
                 const Image& input) {
  return run_batch(target, stage_of(type, settings, input), {bytes_of(input)}).front();
}

std::string refusal_of(const Target& target, const Stage& stage) {
  try {
    stage.plan(use_backend(target), 1);
  } catch (const Error& error) {
    return error.what();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

std::string refusal_of(const Target& target, const std::string& type, const Settings& settings, Size gray) {
  return refusal_of(target, stage_of(type, settings, Port::image(kGrayImage, gray)));
}

}  // namespace skysift::conformance
