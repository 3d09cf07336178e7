#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/graph/graph.h"
#include "pipeline/intake/stamp.h"
#include "pipeline/sources/inputs.h"

// The state holds these digests, so those of a given graph must never change.

namespace skysift {

/// Whether any sink of the graph keeps results under the output folder.
bool stores(const Graph& graph);
/// Whether any sink of the graph sends results on.
bool publishes(const Graph& graph);

/// What the state calls a sink that stores. Sinks of different graphs that share it write the same files.
std::string sink_key(const Graph::Sink& sink);
/// Those of all sinks that store, or else "published".
std::vector<std::string> sink_keys(const Graph& graph);

/// A digest of all in the graph that affects what it stores or, if it stores nothing, what it publishes.
std::string recipe_of(const Graph& graph);

/// The same, for the part of a source that is selected.
std::string recipe_of(const std::string& graph_recipe, const Selection& selection);

/// For each of a sink's inputs, a digest of its name and of the types of stage that make it. Options do not
/// count.
std::vector<std::string> outlines_of(const Graph& graph, const Graph::Sink& sink);

/// "@" and a digest of the part that is selected. Empty for the whole.
std::string part_suffix(const Selection& selection);

/// What a video's recipe ends in, so that it is done again when its sidecar comes or changes: "+" and a
/// digest. Empty for an empty path.
std::string sidecar_suffix(const std::filesystem::path& sidecar);

/// To add to the recipe of a pair, which the state knows by its left side. Empty for null.
std::string pair_suffix(const RightInput* right, const Stamp& stamp);

}  // namespace skysift
