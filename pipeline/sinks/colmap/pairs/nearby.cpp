#include "pipeline/sinks/colmap/pairs/nearby.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

namespace skysift::mapping {
namespace {

/// A keyframe on a sphere, in metres. That has no seam at the date line or the poles.
struct Place {
  std::array<double, 3> at;
  int keyframe;
  int axis = 0;  ///< On which it splits its part of the tree.
};

Place place_of(const Position& position, int keyframe) {
  constexpr double kEarthRadius = 6'371'000;
  constexpr double kRadians = std::numbers::pi / 180;
  const double from_axis = kEarthRadius * std::cos(position.latitude * kRadians);
  Place place{{from_axis * std::cos(position.longitude * kRadians),
               from_axis * std::sin(position.longitude * kRadians),
               kEarthRadius * std::sin(position.latitude * kRadians)},
              keyframe};
  for (double& coordinate : place.at) {  // Libraries differ in the last bits of a sine.
    coordinate = std::round(coordinate * 1024) / 1024;
  }
  return place;
}

int widest_axis(std::span<const Place> places) {
  std::array<double, 3> extents{};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const auto [low, high] =
        std::ranges::minmax(places, {}, [&](const Place& place) { return place.at[axis]; });
    extents[axis] = high.at[axis] - low.at[axis];
  }
  return static_cast<int>(std::ranges::max_element(extents) - extents.begin());
}

/// Makes a k-d tree in place: the middle of each part splits it.
void arrange(std::span<Place> places) {
  if (places.size() > 1) {
    const int axis = widest_axis(places);
    const std::size_t middle = places.size() / 2;
    std::ranges::nth_element(places, places.begin() + static_cast<std::ptrdiff_t>(middle), {},
                             [&](const Place& place) { return std::tuple(place.at[axis], place.keyframe); });
    places[middle].axis = axis;
    arrange(places.first(middle));
    arrange(places.subspan(middle + 1));
  }
}

/// `nearest` is a heap, with the farthest on top. A promise is minus the squared distance.
void search(std::span<const Place> tree, const Place& from, std::vector<Candidate>& nearest) {
  if (tree.empty()) {
    return;
  }
  const auto could_take = [&](double squared_distance) {
    return nearest.size() < kMostCandidates ||
           static_cast<float>(-squared_distance) > nearest.front().promise;
  };
  const std::size_t middle = tree.size() / 2;
  const Place& place = tree[middle];
  const double beyond = from.at[place.axis] - place.at[place.axis];
  const bool is_below = std::tuple(beyond, from.keyframe) < std::tuple(0.0, place.keyframe);
  search(is_below ? tree.first(middle) : tree.subspan(middle + 1), from, nearest);

  double squared_distance = 0;
  for (std::size_t axis = 0; axis < from.at.size(); ++axis) {
    squared_distance += (from.at[axis] - place.at[axis]) * (from.at[axis] - place.at[axis]);
  }
  if (place.keyframe != from.keyframe && could_take(squared_distance)) {
    nearest.push_back({place.keyframe, static_cast<float>(-squared_distance)});
    std::ranges::push_heap(nearest, is_more_promising);
    if (nearest.size() > kMostCandidates) {
      std::ranges::pop_heap(nearest, is_more_promising);
      nearest.pop_back();
    }
  }
  if (could_take(beyond * beyond)) {
    search(is_below ? tree.subspan(middle + 1) : tree.first(middle), from, nearest);
  }
}

}  // namespace

Candidates find_nearby(std::span<const Keyframe> keyframes) {
  std::vector<Place> places;
  for (int index = 0; index < std::ssize(keyframes); ++index) {
    if (keyframes[index].position.is_known()) {
      places.push_back(place_of(keyframes[index].position, index));
    }
  }
  arrange(places);
  Candidates candidates(keyframes.size());
  for (const Place& place : places) {
    std::vector<Candidate>& nearest = candidates[place.keyframe];
    nearest.reserve(kMostCandidates + 1);
    search(places, place, nearest);
    std::ranges::sort_heap(nearest, is_more_promising);
  }
  return candidates;
}

}  // namespace skysift::mapping
