#include "library/host_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <numeric>

#include "pipeline/text/wording.h"

namespace skysift {
namespace {

constexpr double kMaxArrayBytes = 4.0 * 1024 * 1024 * 1024;

/// A port's arrays, without data.
template <class Void>
Tensors<Void> tensors_of(const Port& port) {
  Tensors<Void> tensors;
  for (const ArraySpec& array : port.arrays()) {
    tensors.arrays.push_back({array});
  }
  return tensors;
}

/// Throws Error unless the arrays are what other stages expect of this kind.
Port output_port(Kind kind, std::vector<ArraySpec> arrays) {
  if (arrays.empty()) {
    throw Error("its plan gave no arrays");
  }
  for (const ArraySpec& array : arrays) {
    const auto element = static_cast<double>(array.dtype.bytes);
    const double bytes =
        std::accumulate(array.shape.begin(), array.shape.end(), element, std::multiplies<>());
    if (bytes == 0 || bytes > kMaxArrayBytes) {
      throw Error(
          fmt::format("array {} has {} bytes, expected 1 byte to 4 GiB", in_quotes(array.name), bytes));
    }
  }
  if (kind != kGrayImage && kind != kColorImage) {
    return {kind, std::move(arrays)};
  }
  const std::vector<std::size_t>& shape = arrays.front().shape;
  const auto side = [&](std::size_t axis) {
    return axis < shape.size() ? static_cast<int>(std::min<std::size_t>(shape[axis], INT_MAX)) : 1;
  };
  Port image = Port::image(kind, {side(1), side(0)});
  if (image.arrays() != arrays) {
    throw Error(fmt::format("a {} is one array, \"image\" uint8 {}", kind.name,
                            kind == kGrayImage ? "(H, W)" : "(H, W, 3)"));
  }
  return image;
}

/// Calls the caller's function for each frame of a batch. On a GPU it copies the frame's arrays to the host
/// and back, and so, unlike other stages, waits for the queue.
class HostCall {
 public:
  HostCall(std::shared_ptr<const CustomStage> stage, const PlanContext& context, Kind kind)
      : stage_(std::move(stage)),
        inputs_(describe(context.inputs)),
        port_(output_port(kind, stage_->plan(inputs_))),
        output_(tensors_of<void>(port_)) {
    if (!context.device.is_host()) {
      for (const Port& input : context.inputs) {
        staged_inputs_.push_back(context.device.allocate_staging(input.bytes()));
      }
      staged_output_ = context.device.allocate_staging(port_.bytes());
    }
  }

  [[nodiscard]] const Port& port() const { return port_; }

  void run(const Batch& batch, Queue& queue) {
    for (int frame = 0; frame < batch.frames; ++frame) {
      if (staged_output_) {
        run_staged(batch, frame, queue);
      } else {
        for (std::size_t input = 0; input < inputs_.size(); ++input) {
          bind(input, *batch.inputs[input].port, batch.inputs[input].memory[frame]);
        }
        compute(batch.output.memory[frame]);
      }
    }
  }

 private:
  static std::vector<InputTensors> describe(std::span<const Port> ports) {
    std::vector<InputTensors> inputs;
    std::ranges::transform(ports, std::back_inserter(inputs), tensors_of<const void>);
    return inputs;
  }

  void run_staged(const Batch& batch, int frame, Queue& queue) {
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const PortData& data = batch.inputs[input];
      queue.copy(staged_inputs_[input].get(), data.memory[frame], data.port->bytes());
    }
    queue.finish();
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      bind(input, *batch.inputs[input].port, staged_inputs_[input].get());
    }
    compute(staged_output_.get());
    queue.copy(batch.output.memory[frame], staged_output_.get(), port_.bytes());
    queue.finish();  // The next batch has another queue, and the same staging memory.
  }

  void bind(std::size_t input, const Port& port, const std::byte* memory) {
    int length = 0;
    if (port.length_offset()) {
      std::memcpy(&length, memory + *port.length_offset(), sizeof(length));
    }
    if (length < 0) {
      throw Error(fmt::format("an input of {} found more than it has room for", stage_->type));
    }
    for (std::size_t index = 0; index < port.arrays().size(); ++index) {
      Tensor<const void>& array = inputs_[input].arrays[index];
      array.data = memory + port.offset(index);
      if (port.is_list(index)) {
        array.spec.shape[0] = length;
      }
    }
  }

  void compute(std::byte* output) {
    std::memset(output, 0, port_.bytes());
    for (std::size_t index = 0; index < output_.arrays.size(); ++index) {
      output_.arrays[index].data = output + port_.offset(index);
    }
    stage_->run(inputs_, output_);
  }

  std::shared_ptr<const CustomStage> stage_;
  std::vector<InputTensors> inputs_;
  Port port_;
  OutputTensors output_;
  std::vector<Buffer> staged_inputs_;
  Buffer staged_output_;
};

bool is_taken_by(const StageType& type, Kind kind) {
  return std::ranges::any_of(type.inputs,
                             [&](const auto& kinds) { return std::ranges::count(kinds, kind) > 0; });
}

void check_description(const CustomStage& stage, std::span<const StageType> built_in) {
  const std::string owner = node_label("custom stage", stage.type);
  if (stage.type.empty() || stage.inputs.empty() || stage.output.empty() || !stage.plan || !stage.run) {
    refuse(owner, "it needs a type, inputs, an output, plan and run");
  }
  const Kind kind{stage.output};
  const auto reads_output = [&](const StageType& type) { return is_taken_by(type, kind); };
  if (kind != kGrayImage && kind != kColorImage && std::ranges::any_of(built_in, reads_output)) {
    refuse(owner, fmt::format("output is {}, expected gray image, colour image or a name of its own",
                              in_quotes(stage.output)));
  }
}

StageType describe_host_stage(const CustomStage& custom) {
  // The kinds point into this copy, which `plan` keeps alive.
  const auto stage = std::make_shared<const CustomStage>(custom);
  StageType type;
  type.name = stage->type;
  for (const std::string& kind : stage->inputs) {
    type.inputs.push_back({Kind{kind}});
  }
  type.output = Kind{stage->output};
  type.plan = [stage](const PlanContext& context) {
    const auto call = std::make_shared<HostCall>(stage, context, Kind{stage->output});
    return StagePlan{.output = call->port(),
                     .enqueue = [call](const Batch& batch, Queue& queue) { call->run(batch, queue); }};
  };
  return type;
}

}  // namespace

StageCatalog with_host_stages(StageCatalog catalog, std::span<const CustomStage> stages) {
  const std::size_t built_in = catalog.types.size();
  for (const CustomStage& stage : stages) {
    check_description(stage, std::span(catalog.types).first(built_in));
    if (std::ranges::count(catalog.types, stage.type, &StageType::name) > 0) {
      refuse(node_label("custom stage", stage.type), "the type's name is taken");
    }
    catalog.types.push_back(describe_host_stage(stage));
  }
  return catalog;
}

}  // namespace skysift
