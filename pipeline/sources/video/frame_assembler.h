#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "pipeline/media/packet_screen.h"
#include "pipeline/media/stream_traits.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/video/frame_clock.h"

namespace skysift {

/// Makes numbered, timed frames of a decoder's pictures, and leaves out those that are built on a damaged
/// one: all until the picture is whole again, and the B-frames shown just before it.
class FrameAssembler {
 public:
  /// `file` is what damage is reported against.
  FrameAssembler(const StreamTraits& traits, PacketScreen& screen, std::filesystem::path file,
                 FrameReceiver& receiver);

  /// For the frames' Provenance, which is otherwise a camera's.
  void set_file(const Input& input);
  /// Is asked for each frame in turn, with its time and its packet's timestamp.
  using TelemetryLookup =
      std::function<std::shared_ptr<const Telemetry>(double, std::optional<std::int64_t>)>;

  void take_telemetry_from(TelemetryLookup lookup) { telemetry_of_ = std::move(lookup); }
  void start_after(const SkippedStart& skipped);
  /// `received` is for FrameInfo.
  void add(Decoded decoded, std::optional<std::chrono::system_clock::time_point> received = {});
  /// Throws Error if there was no frame at all.
  void finish();

 private:
  void note_damage(const Decoded& word);
  bool is_trusted(const Decoded& decoded, const PictureNotes& notes);
  void release_held();
  std::shared_ptr<const Provenance> provenance_of(const Decoded& decoded);

  StreamTraits traits_;
  PacketScreen& screen_;
  std::filesystem::path file_;
  FrameReceiver& receiver_;
  FrameClock clock_;
  TelemetryLookup telemetry_of_;
  Provenance provenance_;
  std::shared_ptr<const Provenance> shared_provenance_;
  std::vector<Frame> held_;  ///< Until the later picture that they may be built on has come out intact.
  std::int64_t frames_ = 0;
  double time_ = 0;  ///< Of the last frame given out.

  bool distrust_ = false;
  std::optional<int> frames_to_recovery_;
  std::optional<std::int64_t> damaged_timestamp_;  ///< A key frame from before it mends nothing.
  std::size_t since_damage_ = 0;
};

}  // namespace skysift
