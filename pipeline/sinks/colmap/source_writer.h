#pragma once

#include <future>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/sinks/colmap/framing.h"
#include "pipeline/sinks/colmap/project.h"
#include "pipeline/threads/work_limit.h"

namespace skysift::mapping {

/// Turns one source's messages into images and stored keyframes, on several threads. Throws Error.
class SourceWriter {
 public:
  /// What all sources share. It must outlive them.
  struct Context {
    Project& project;
    const Settings& settings;
    const Graph& graph;
    Inputs inputs;
    Device& device;
    WorkLimit& limit;
  };

  /// Takes the source's earlier keyframes out of the map, unless it `extends` them.
  SourceWriter(const Context& context, std::string source, bool extends);

  /// A frame's image and features come one after the other, in either order.
  void write(const Message& message);
  /// Without this call, the source stays unfinished.
  void finish();

 private:
  /// A keyframe on its way to the disk.
  struct Job {
    Message image;
    Message features;
    Framing framing;
    bool is_copy;  ///< Of a photo.
    ImageFolder::Place place;
    std::shared_ptr<void> room;
  };

  Job prepare(Message image, Message features);
  void add_keyframe(Job job) const;

  const Context& context_;
  const std::string source_;
  std::unique_ptr<ImageFolder> images_;
  std::optional<Message> waiting_;
  Size frame_size_;
  std::optional<Framing> framing_;
  std::list<std::future<void>> jobs_;  ///< Last, since its end waits for the jobs, which use the above.
};

}  // namespace skysift::mapping
