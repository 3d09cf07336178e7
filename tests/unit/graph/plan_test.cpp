#include "pipeline/graph/plan.h"

#include <gtest/gtest.h>

#include "pipeline/core/host_device.h"
#include "pipeline/graph/pass_on.h"
#include "tests/unit/graph/toy_graph.h"

namespace skysift {
namespace {

/// The arena of a graph in which `grayscale` passes its input on.
std::size_t images_in_arena(const ToyGraph& toy) {
  const Port image = Port::image(kGrayImage, {64, 4});
  Graph graph = toy.resolve();
  StageType making;
  making.plan = [&](const PlanContext&) {
    return StagePlan{.output = image, .enqueue = [](const Batch&, Queue&) {}};
  };
  StageType passing;
  passing.plan = [&](const PlanContext&) { return StagePlan{.output = image, .enqueue = PassOn{}}; };
  for (Graph::Stage& stage : graph.stages) {
    stage.type = stage.type->name == "grayscale" ? &passing : &making;
  }
  const Plan plan = make_plan(graph, {}, *make_host_device());
  return plan.arena_bytes / plan.passes.front().batch_frames / image.bytes();
}

TEST(Plan, GivesAStageThatPassesItsInputOnThatMemory) {
  EXPECT_EQ(images_in_arena(ToyGraph().stage("gray", "grayscale", {"frame"}).sink("out", "send", {"gray"})),
            1);
  // The frame, the one before it, and a copy of that.
  EXPECT_EQ(images_in_arena(
                ToyGraph().stage("gray", "grayscale", {"previous(frame)"}).sink("out", "send", {"gray"})),
            3);
}

}  // namespace
}  // namespace skysift
