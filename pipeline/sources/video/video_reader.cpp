#include <spdlog/spdlog.h>

#include "pipeline/sources/libav/demuxer.h"
#include "pipeline/sources/libav/software_decoder.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/video/frame_assembler.h"
#include "pipeline/sources/video/parallel_decoding.h"
#include "pipeline/telemetry/video_telemetry.h"

namespace skysift {
namespace {

bool takes_hardware(const Input& input, const AVCodecParameters& stream, const ReadContext& context) {
  if (context.hardware == nullptr) {
    return false;
  }
  const std::optional<std::string> objection = context.hardware->objection(stream);
  if (objection) {
    spdlog::info("{}: decoding in software: {}", input.name, *objection);
  }
  return !objection;
}

}  // namespace

void read_video(const Input& input, const ReadContext& context, FrameReceiver& receiver) {
  Demuxer demuxer(input.path, [&](const std::string& cause) { receiver.damaged(input.path, cause); });
  receiver.expect(demuxer.estimated_frames());
  const AVCodecParameters& stream = demuxer.parameters();
  const DecodeBudget::Admission admission(context.budget,
                                          session_bytes(stream) + held_bytes(demuxer, context));

  telemetry::VideoTelemetry flight_data(input, demuxer, receiver);
  FrameAssembler assembler(demuxer.traits(), demuxer.screen(), input.path, receiver);
  assembler.set_file(input);
  assembler.take_telemetry_from(std::bind_front(&telemetry::VideoTelemetry::of_frame, &flight_data));
  assembler.start_after(demuxer.skip_towards(input.selection.start));
  const DecodedHandler handle = [&](Decoded decoded) { assembler.add(std::move(decoded)); };
  if (takes_hardware(input, stream, context)) {
    decode_in_pieces(demuxer, input.name, context, handle);
  } else {
    // One thread more than cores, as FFmpeg takes, since each often waits for the picture before its own.
    const int cores = context.budget.share().cores;
    SoftwareDecoder decoder(stream, context.store, cores > 1 ? cores + 1 : 1);
    while (const av::Owned<AVPacket> packet = demuxer.read()) {
      decoder.send(*packet, handle);
    }
    decoder.drain(handle);
  }
  assembler.finish();
  flight_data.finish();
}

}  // namespace skysift
