#pragma once

#include "pipeline/storage/atomic_file.h"
#include "pipeline/wire/encode.h"

namespace skysift {

inline void append_record(AtomicFile& file, const Message& message) {
  file.append(RecordPieces(encode_message(message)).pieces());
}

inline void append_record(AtomicFile& file, const SourceEnd& end) {
  for (const WireMessage& message : encode_end(end)) {
    file.append(RecordPieces(message).pieces());
  }
}

}  // namespace skysift
