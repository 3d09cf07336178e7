#include "pipeline/graph/wiring.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <string>

#include "pipeline/core/error.h"
#include "pipeline/graph/bits_option.h"
#include "pipeline/graph/kinds.h"
#include "pipeline/graph/node_checks.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

constexpr std::string_view kFrame = "frame";

template <class T>
bool contains(const std::vector<T>& items, const T& item) {
  return std::ranges::find(items, item) != items.end();
}

std::string label(const Graph::Stage& stage) {
  return node_label("stage", stage.name);
}

/// The NAME of `previous(NAME)`.
std::optional<std::string_view> inside_previous(std::string_view input) {
  constexpr std::string_view kPrevious = "previous";
  if (!input.starts_with(kPrevious)) {
    return std::nullopt;
  }
  const std::string_view rest = trim(input.substr(kPrevious.size()));
  if (!rest.starts_with('(') || !rest.ends_with(')')) {
    return std::nullopt;
  }
  return trim(rest.substr(1, rest.size() - 2));
}

Graph::Stage frame_stage(const StageType& type, Kind kind) {
  const Options defaults(type.options, {}, kFrame);
  return {.name = std::string(kFrame), .type = &type, .options = defaults, .inputs = {}, .kind = kind};
}

Graph::Stage deep_frame_stage(const StageType& luma) {
  Graph::Stage stage = frame_stage(luma, kGray16Image);
  const Setting bits{{bits_option().name, ""}, {"16", ""}};
  stage.options = Options(std::vector{bits_option()}, {{}, {}, {}, {bits}}, kFrame);
  return stage;
}

Kind frame_kind_for(const Graph::Stage& stage) {
  return stage.type->frame_as == kGrayImage && bits_of(stage.options) > 8 ? kGray16Image
                                                                          : stage.type->frame_as;
}

/// Checks what can be checked without looking at other stages.
Graph::Stage written_stage(const NodeSpec& node, const StageCatalog& catalog) {
  Graph::Stage stage;
  stage.name = node.name.value;
  if (stage.name == kFrame) {
    refuse(node.name.origin, label(stage), "the name is reserved for the decoded picture");
  }
  stage.type = &find_type<StageType>(catalog.types, node, "stage");
  stage.options = Options(stage.type->options, node, label(stage));

  const std::size_t most = stage.type->inputs.size();
  const std::size_t fewest = most - stage.type->optional_inputs;
  if (node.inputs.size() < fewest || node.inputs.size() > most) {
    const std::string expected =
        fewest == most ? fmt::format("{}", most) : fmt::format("{} to {}", fewest, most);
    const Text& place = node.inputs.empty() ? node.name : node.inputs.front();
    refuse(place.origin, label(stage),
           fmt::format("{} takes {} input{}, but has {}", stage.type->name, expected, most == 1 ? "" : "s",
                       node.inputs.size()));
  }
  if (stage.type->check) {
    try {
      stage.type->check(stage.options);
    } catch (const Error& error) {
      refuse(node.name.origin, label(stage), error.what());
    }
  }
  return stage;
}

/// A type of stage that turns `given` into one of the `wanted` kinds, or null.
const StageType* find_converter(const StageCatalog& catalog, const Graph::Stage& given,
                                const std::vector<Kind>& wanted) {
  for (const StageType& type : catalog.types) {
    const Kind kind = given.name == kFrame ? type.frame_as : given.kind;
    const bool takes_it = type.inputs.size() == 1 && contains(type.inputs.front(), kind);
    if (takes_it && type.output && contains(wanted, *type.output)) {
      return &type;
    }
  }
  return nullptr;
}

}  // namespace

std::string wrong_kind(const Graph::Stage& producer, std::string_view taker,
                       const std::vector<Kind>& wanted) {
  std::vector<std::string> wanted_names;
  wanted_names.reserve(wanted.size());
  for (const Kind& kind : wanted) {
    wanted_names.emplace_back(kind.name);
  }
  return fmt::format("input {} gives {}, but {} takes {}", in_quotes(producer.name), producer.kind.name,
                     taker, list_alternatives(wanted_names));
}

Wiring::Wiring(const std::vector<NodeSpec>& nodes, const StageCatalog& catalog)
    : nodes_(nodes),
      catalog_(catalog),
      stages_{frame_stage(catalog.frame_luma, kGrayImage), frame_stage(catalog.frame_color, kColorImage),
              deep_frame_stage(catalog.frame_luma)},
      order_{kFrameLuma, kFrameColor, kFrameDeepLuma} {
  check_names(nodes, "stage");
  for (const NodeSpec& node : nodes) {
    stages_.push_back(written_stage(node, catalog));
  }
  for (std::size_t index = kFirstWritten; index < stages_.size(); ++index) {
    connect(index);
  }
  for (std::size_t index = kFirstWritten; index < stages_.size(); ++index) {
    std::vector<std::size_t> path;
    place_after_inputs(index, path);
  }
}

Graph::Input Wiring::find_input(const Text& input, Kind frame_as, std::string_view owner) const {
  const std::optional<std::string_view> earlier = inside_previous(trim(input.value));
  const std::string_view name = earlier.value_or(trim(input.value));
  if (inside_previous(name)) {
    refuse(input.origin, owner, "previous() cannot be nested");
  }
  if (name == kFrame) {
    const std::size_t deep_or_color = frame_as == kGray16Image ? kFrameDeepLuma : kFrameColor;
    return {frame_as == kGrayImage ? kFrameLuma : deep_or_color, earlier.has_value()};
  }
  std::vector<std::string> known{std::string(kFrame)};
  for (std::size_t index = kFirstWritten; index < stages_.size(); ++index) {
    if (stages_[index].name == name) {
      return {index, earlier.has_value()};
    }
    known.push_back(stages_[index].name);
  }
  const std::string_view shown = input.unexpanded.empty() ? name : input.unexpanded;
  if (shown.find(',') != std::string_view::npos) {
    refuse(input.origin, owner, fmt::format("unknown input {}; a list goes in [brackets]", in_quotes(shown)));
  }
  if (shown.find_first_of("()") != std::string_view::npos) {
    refuse(input.origin, owner,
           fmt::format("unknown input {}; expected NAME or previous(NAME)", in_quotes(shown)));
  }
  refuse(input.origin, owner, unknown_name("input", shown, known));
}

std::size_t Wiring::add_in_front(const NodeSpec& sink, const StageInFront& wish, std::size_t input) {
  const auto text = [&](const std::string& value) { return Text{value, sink.name.origin}; };
  NodeSpec node{text(sink.name.value), text(wish.type), {text(stages_[input].name)}, {}};
  for (const auto& [key, value] : wish.settings) {
    node.settings.push_back({text(key), text(value)});
  }
  Graph::Stage stage;
  stage.name = stages_[input].name;
  stage.added_for = sink.name.value;
  stage.type = &find_type<StageType>(catalog_.types, node, "stage");
  stage.options = Options(stage.type->options, node, node_label("sink", sink.name.value));
  if (input != kFrameColor || stage.type->optional_inputs < stage.type->inputs.size()) {
    stage.inputs.push_back({input});
  }
  nodes_.push_back(std::move(node));
  stages_.push_back(std::move(stage));
  std::vector<std::size_t> path;
  place_after_inputs(stages_.size() - 1, path);
  return stages_.size() - 1;
}

void Wiring::connect(std::size_t index) {
  Graph::Stage& stage = stages_[index];
  for (const Text& input : node_of(index).inputs) {
    stage.inputs.push_back(find_input(input, frame_kind_for(stage), label(stage)));
  }
}

void Wiring::place_after_inputs(std::size_t index, std::vector<std::size_t>& path) {
  if (contains(order_, index)) {
    return;
  }
  path.push_back(index);
  const std::vector<Graph::Input>& inputs = stages_[index].inputs;
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (contains(path, inputs[slot].stage)) {
      refuse_cycle(path, slot);
    }
    place_after_inputs(inputs[slot].stage, path);
  }
  path.pop_back();
  derive_kind_and_history(index);
  order_.push_back(index);
}

void Wiring::refuse_cycle(const std::vector<std::size_t>& path, std::size_t slot) const {
  const Graph::Stage& stage = stages_[path.back()];
  std::string cycle = stage.name;
  for (auto step = std::ranges::find(path, stage.inputs[slot].stage); step != path.end(); ++step) {
    cycle += " <- " + stages_[*step].name;
  }
  refuse(node_of(path.back()).inputs[slot].origin, label(stage),
         fmt::format("the inputs form a cycle, {}; no stage can read its own output, even through previous()",
                     cycle));
}

void Wiring::derive_kind_and_history(std::size_t index) {
  Graph::Stage& stage = stages_[index];
  std::vector<Kind> kinds;
  for (std::size_t slot = 0; slot < stage.inputs.size(); ++slot) {
    const Graph::Input& input = stage.inputs[slot];
    const Graph::Stage& producer = stages_[input.stage];
    if (!contains(stage.type->inputs[slot], producer.kind)) {
      refuse_kind(index, slot);
    }
    stage.history = std::max(stage.history, producer.history + (input.previous ? 1 : 0));
    kinds.push_back(producer.kind);
  }
  const StageType& type = *stage.type;
  try {
    if (type.output_for) {
      stage.kind = type.output_for(stage.options, kinds);
    } else {
      stage.kind = type.output ? *type.output : kinds.at(0);
    }
  } catch (const Error& error) {
    std::vector<std::string> names;
    for (const Graph::Input& input : stage.inputs) {
      names.push_back(in_quotes(stages_[input.stage].name));
    }
    refuse(node_of(index).name.origin, label(stage),
           fmt::format("{} (it reads {})", error.what(), fmt::join(names, " and ")));
  }
}

void Wiring::refuse_kind(std::size_t index, std::size_t slot) const {
  const Graph::Stage& stage = stages_[index];
  const Graph::Stage& producer = stages_[stage.inputs[slot].stage];
  const std::vector<Kind>& wanted = stage.type->inputs[slot];

  const auto fits = [&](std::size_t input, std::size_t other_slot) {
    return contains(stage.type->inputs[other_slot], stages_[stage.inputs[input].stage].kind);
  };

  std::string cause = wrong_kind(producer, stage.type->name, wanted);
  if (stage.inputs.size() == 2 && fits(0, 1) && fits(1, 0)) {
    cause += "; swap the two inputs";
  } else if (const StageType* converter = find_converter(catalog_, producer, wanted)) {
    cause += fmt::format("; put a stage of type {} between them", converter->name);
  }
  refuse(node_of(index).inputs[slot].origin, label(stage), cause);
}

}  // namespace skysift
