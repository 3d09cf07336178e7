#pragma once

#include <string>

#include "pipeline/media/demuxer.h"
#include "pipeline/sources/reader.h"

namespace skysift {

/// Decodes H.264 or HEVC in as many sessions at once as the budget allows, on `context.hardware` or else in
/// software. `handle` is called from this thread, with the same pictures in the same order as from one
/// session. Those that had to wait may be condensed.
void decode_in_pieces(Demuxer& demuxer, const std::string& name, const ReadContext& context,
                      const DecodedHandler& handle);

}  // namespace skysift
