#include "pipeline/media/demuxer.h"
#include "pipeline/sources/reader.h"
#include "pipeline/sources/video/decoder_choice.h"
#include "pipeline/sources/video/decoding_needs.h"
#include "pipeline/sources/video/frame_assembler.h"
#include "pipeline/sources/video/parallel_decoding.h"
#include "pipeline/sources/video/video_telemetry.h"

namespace skysift {
namespace {

/// On the CPU, the stages take most of the time, and memory is better spent on them.
bool gains_from_pieces(const AVCodecParameters& stream, const ReadContext& context) {
  return (stream.codec_id == AV_CODEC_ID_H264 || stream.codec_id == AV_CODEC_ID_HEVC) &&
         (context.hardware != nullptr || !context.store.device.is_host());
}

void decode_in_one(Demuxer& demuxer, const std::string& name, const ReadContext& context,
                   const DecodedHandler& handle) {
  // One thread more than cores, as FFmpeg takes, since each often waits for the picture before its own.
  const int cores = context.budget.share().cores;
  const DecoderChoice choice(name, demuxer.parameters(), context, Pace::kFile,
                             [&] { return cores > 1 ? cores + 1 : 1; });
  const std::unique_ptr<Decoder> decoder = choice.open_software();
  while (const av::Owned<AVPacket> packet = demuxer.read()) {
    decoder->send(*packet, handle);
  }
  decoder->drain(handle);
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
  (gains_from_pieces(stream, context) ? decode_in_pieces : decode_in_one)(demuxer, input.name, context,
                                                                          handle);
  assembler.finish();
  flight_data.finish();
}

}  // namespace skysift
