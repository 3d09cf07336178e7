#pragma once

#include <string>

#include "stages/common/kernels.h"

namespace skysift {

/// The CPU's kernels for the best vector instructions that it has. They use all cores, and are done on
/// return.
Kernels make_cpu_kernels();

/// The name of those instructions, such as "AVX2".
std::string cpu_instruction_set();

// The kernels that are written for the CPU; each picks its instructions when it is called.
struct Octaves;
struct Resize;
struct Sift;
struct TraceKeypoints;
void run_on_cpu(const Octaves& op, int frames);
void run_on_cpu(const Resize& op, int frames);
void run_on_cpu(const Sift& op, int frames);
void run_on_cpu(const TraceKeypoints& op, int frames);

}  // namespace skysift
